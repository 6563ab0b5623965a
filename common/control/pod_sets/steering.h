#pragma once

#include "common/control/model/quota_ledger.h"
#include "common/jobs/adapter.h"

/// In the queue of the `NodeFit`, the engine chooses a node for every pod. Some pods have needs that it does not model,
/// and could wait for ever on a node of its choosing. Such pod sets are *loose*: the scheduler places them.
namespace berth::control {

/// The admission without nodes for the job's loose pod sets. The volumes of a hub's job are modelled, and others' not.
[[nodiscard]] api::Admission steered_part(const Catalog& catalog, api::Admission admission,
                                          const jobs::Adapter& adapter, const Json& job, Role role);

/// Gives up the nodes that were kept for loose pod sets, once the scheduler has dealt with their pods. From then on
/// those count where they are.
void release_loose_seats(QuotaLedger& ledger, const Catalog& catalog, WorkloadEntry& entry,
                         const jobs::Adapter& adapter, const Json& job);

}  // namespace berth::control
