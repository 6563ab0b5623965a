#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/control/model/quota_ledger.h"
#include "hub/federation/dispatch/dispatch.h"

namespace berth::hub {

/// What the engine can tell of the workers for a job under backfill. On a full fleet most workers have free quota that
/// is of no use to a job, as it is scattered or kept for plans, so their quota alone would have it offered to them all.
class Guide {
 public:
  Guide(const control::QuotaLedger& ledger, const Dispatch& dispatch) : ledger_(ledger), dispatch_(dispatch) {}

  [[nodiscard]] bool has_opening(const Worker& worker);
  /// How much of its main resource those have there whom the job may evict.
  [[nodiscard]] std::int64_t evictable_on(const Worker& worker);

 private:
  const control::QuotaLedger& ledger_;
  const Dispatch& dispatch_;
  // Each is worked out when it is first asked for.
  std::optional<std::set<std::string>> open_;
  std::optional<std::map<std::string, std::int64_t>> evictable_;
};

}  // namespace berth::hub
