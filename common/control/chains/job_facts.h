#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/api/kinds.h"
#include "common/api/meta.h"

namespace berth::control {

/// What has become of a job. It is `deleted` if it was removed before it had a result, and its pods are gone.
enum class Fate : std::uint8_t { open, succeeded, failed, deleted };

/// All that the jobs which depend on a job need to know of it.
struct JobFacts {
  api::ObjectKey key;
  std::string uid;
  api::StringMap labels;
  Fate fate = Fate::open;
  /// Its fate is open only because somebody could resume it: Berth has stopped it, as at its run limit.
  bool is_halted = false;
  /// The epoch while its fate is open.
  Time ended_at;
  /// Where it last ran: a worker, or empty for this cluster. Absent if it has not run.
  std::optional<std::string> cluster;
  /// Present if it has a result and a time to live. Only such a job counts for jobs that come after its removal.
  std::optional<Time> expires_at;
  bool is_removed = false;

  bool operator==(const JobFacts&) const = default;
  /// It counts only for the jobs that waited for it when it was removed.
  [[nodiscard]] bool is_fading() const { return is_removed && !expires_at; }
};

}  // namespace berth::control
