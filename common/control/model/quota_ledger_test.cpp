#include "common/control/model/quota_ledger.h"

#include <gtest/gtest.h>

#include "common/api/schema/codec.h"
#include "common/control/testing.h"

namespace berth::control {
namespace {

/// A queue with room for one workload, which `first` holds while `second` waits.
class Ledger : public testing::Test {
 protected:
  Ledger() {
    for (const Change& change : fixtures::queue_with(1)) EXPECT_TRUE(model.catalog.apply(change.key, &*change.object));
    for (WorkloadEntry* entry : {&first, &second}) {
      EXPECT_EQ(entry->phase(), Phase::unqueued);
      EXPECT_TRUE(ledger.follow_spec(snapshot_of(*entry)));
      ledger.tell_hints(snapshot_of(*entry), false);
      ledger.schedule();
    }
  }

  WorkloadSnapshot snapshot_of(WorkloadEntry& entry) {
    const Change change = fixtures::created(api::kinds::workload, entry.key().name, fixtures::small_workload());
    return {.entry = entry,
            .placements = model.placements,
            .workload = std::make_shared<const api::Workload>(api::decode<api::Workload>(*change.object).value())};
  }
  void try_release(WorkloadEntry& entry) {
    std::ignore = ledger.release_if_vacated(snapshot_of(entry));
    ledger.schedule();
  }

  ClusterModel model{{}, "test", Role::on_worker};
  QuotaLedger& ledger = model.ledger;
  WorkloadEntry& first = model.workloads.entry_at({&api::kinds::workload, "team", "first"});
  WorkloadEntry& second = model.workloads.entry_at({&api::kinds::workload, "team", "second"});
};

TEST_F(Ledger, AFinishedWorkloadKeepsItsQuotaUntilItsPodsAreGone) {
  EXPECT_EQ(first.phase(), Phase::reserved);
  ledger.admit(first, model.now);
  EXPECT_EQ(first.phase(), Phase::admitted);
  ledger.set_occupying(first, true);
  ledger.finish(first, {"Succeeded", ""});
  try_release(first);
  EXPECT_EQ(first.phase(), Phase::finishing);
  EXPECT_EQ(second.phase(), Phase::waiting);

  ledger.set_occupying(first, false);
  try_release(first);
  EXPECT_EQ(first.phase(), Phase::finished);
  EXPECT_EQ(second.phase(), Phase::reserved);
}

TEST_F(Ledger, AnEvictedWorkloadKeepsItsQuotaUntilItsPodsAreGone) {
  ledger.set_occupying(first, true);
  ledger.evict(first, {.why = {ReasonCode::preempted, ""}});
  try_release(first);
  EXPECT_EQ(first.phase(), Phase::evicting);
  EXPECT_EQ(second.phase(), Phase::waiting);

  ledger.set_occupying(first, false);
  EXPECT_TRUE(ledger.release_if_vacated(snapshot_of(first)));
  EXPECT_EQ(first.phase(), Phase::waiting);
}

TEST_F(Ledger, NewQuotaIsBookedOnlyWhereThereIsRoom) {
  const api::Admission admission = first.reservation()->admission;
  EXPECT_DEATH(ledger.book(second, admission, model.now, Grounds::has_room), "only where there is room");
  ledger.book(second, admission, model.now, Grounds::already_given);
  EXPECT_EQ(second.phase(), Phase::reserved);
}

TEST_F(Ledger, AReservationNeverGrows) {
  api::Admission larger = first.reservation()->admission;
  larger.pod_set_assignments.push_back(larger.pod_set_assignments.front());
  EXPECT_DEATH(ledger.amend(first, larger), "never grows");
}

TEST_F(Ledger, AJobThatNeedsItsReclaimedPodsAgainIsEvictedUnlessThereIsRoom) {
  const auto reclaim = [&](std::int32_t count) {
    ledger.set_reclaimable(first, {{.name = "main", .count = count}});
    EXPECT_TRUE(ledger.follow_spec(snapshot_of(first)));
  };
  reclaim(1);
  reclaim(0);
  ledger.schedule();
  EXPECT_EQ(first.phase(), Phase::reserved);
  EXPECT_EQ(second.phase(), Phase::waiting);

  reclaim(1);
  ledger.schedule();
  EXPECT_EQ(second.phase(), Phase::reserved);
  reclaim(0);
  EXPECT_EQ(first.phase(), Phase::evicting);
  EXPECT_EQ(second.phase(), Phase::reserved);
}

TEST_F(Ledger, AWorkloadWithoutQuotaIsNeitherAdmittedNorEvicted) {
  EXPECT_DEATH(ledger.admit(second, model.now), "only a workload that holds quota");
  ledger.evict(second, {});
  EXPECT_EQ(second.phase(), Phase::waiting);
}

}  // namespace
}  // namespace berth::control
