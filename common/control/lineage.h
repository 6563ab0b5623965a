#pragma once

#include <cstdint>

#include "common/api/json.h"
#include "common/api/kinds.h"

namespace berth::control {

class Site;

/// Whether an object runs on the quota of one that made it, as the Jobs of a JobSet do.
struct Lineage {
  enum class Verdict : std::uint8_t {
    /// No owner is queued: there is none, or it is a CronJob, of a kind that Berth cannot read, or a namesake.
    own,
    child,
    /// An owner that could be queued has not been seen, which may be only for a lagging watch.
    unknown,
  };

  Verdict verdict = Verdict::own;
  /// The queued owner, or the one that is missing.
  api::ObjectKey owner;
};

[[nodiscard]] Lineage lineage_of(const Site& site, const Json& object);
/// Whether its controller is of a kind that is queued, by Berth or by someone else. Such an object gets no default
/// queue.
[[nodiscard]] bool has_queueable_owner(const Site& site, const Json& object);

}  // namespace berth::control
