#pragma once

#include <expected>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

/// Bad input or failed I/O. The message names the place and the cause, and is fit to show to a user.
struct Error {
  std::string message;
};

template <class T = void>
using Result = std::expected<T, Error>;

[[nodiscard]] inline std::unexpected<Error> fail(std::string message) {
  return std::unexpected(Error{std::move(message)});
}

[[noreturn]] void abort_on_broken_invariant(std::string_view what, std::source_location where);

/// Aborts, in every build, unless `holds`. For faults of the program, never for bad input.
inline void require(bool holds, std::string_view what, std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    abort_on_broken_invariant(what, where);
  }
}

}  // namespace berth
