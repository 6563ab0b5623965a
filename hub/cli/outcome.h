#pragma once

#include <expected>
#include <string>

#include "common/base/error.h"

namespace berth::cli {

/// berthctl's exit codes. Scripts go by them, so they never change.
enum class Exit {
  ok = 0,
  failed = 1,
  usage = 2,
  not_found = 3,
  forbidden = 4,
  unreachable = 5,
  job_failed = 6,
  timeout = 7
};

struct Failure {
  Exit code = Exit::failed;
  std::string message;
};

template <class T = void>
using Outcome = std::expected<T, Failure>;

[[nodiscard]] inline std::unexpected<Failure> fail_with(Exit code, std::string message) {
  return std::unexpected(Failure{code, std::move(message)});
}

template <class T>
[[nodiscard]] Outcome<> without_value(const Outcome<T>& outcome) {
  return outcome ? Outcome<>() : std::unexpected(outcome.error());
}

/// What `next` makes of the value, or else the failure.
template <class T, class Next>
[[nodiscard]] auto then(const Outcome<T>& outcome, const Next& next) -> decltype(next(*outcome)) {
  if (!outcome) return std::unexpected(outcome.error());
  return next(*outcome);
}

[[nodiscard]] inline Outcome<> outcome_of(const Result<>& result) {
  return result ? Outcome<>() : fail_with(Exit::failed, result.error().message);
}

}  // namespace berth::cli
