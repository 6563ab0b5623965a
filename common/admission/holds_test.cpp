// Room that is kept for waiting workloads, and quota that is lent meanwhile.

#include <gtest/gtest.h>

#include "common/admission/testing.h"

namespace berth::admission::fixtures {
namespace {

using namespace std::chrono_literals;

TEST(Credit, DoesNotShrinkIntoTheQuotaThatAPreemptorCountsOn) {
  World world({queue("team").cpu("7").preempts()});
  const api::ResourceList none_free = {{"cpu", quantity("0")}};
  world.submit(workload("victim", "team").cpu("1"), {.place = std::string("east")});
  world.submit(workload("debtor", "team").cpu("4").priority(9));
  ASSERT_TRUE(world.engine.set_credit(world.ids["debtor"], "east", none_free));
  EXPECT_EQ(world.submit(workload("urgent", "team").cpu("4").priority(9)), "evict victim for urgent (InClusterQueue)");
  // Its pods have left that cluster, so the debtor waits for nobody there.
  world.set_hints("victim", {});
  EXPECT_TRUE(world.engine.set_credit(world.ids["debtor"], "east", none_free));
  EXPECT_FALSE(world.engine.set_credit(world.ids["debtor"], "", {}));
  EXPECT_EQ(world.release("victim"), "admit urgent");
}

TEST(Credit, IsRepaidAsFarAsQuotaIsFree) {
  World world({queue("team").cpu("8")});
  world.submit(workload("there", "team").cpu("4"), {.place = std::string("east")});
  world.submit(workload("debtor", "team").cpu("4"));
  ASSERT_TRUE(world.engine.set_credit(world.ids["debtor"], "east", {{"cpu", quantity("1")}}));
  EXPECT_EQ(world.submit(workload("guest", "team").cpu("2")), "admit guest");
  world.engine.repay(world.ids["debtor"]);
  EXPECT_EQ(world.used("team"), "8");
  EXPECT_FALSE(world.engine.has_room(world.ids["debtor"], world.admissions["debtor"]));
  world.finish("guest");
  world.engine.repay(world.ids["debtor"]);
  EXPECT_EQ(world.used("team"), "8");
  EXPECT_TRUE(world.engine.has_room(world.ids["debtor"], world.admissions["debtor"]));
}

TEST(Plans, DoNotTakeTheQuotaOfAVictimThatWouldHaveEndedBeforeThem) {
  QueueBuilder team = queue("team").cpu("8").preempts();
  team.object.spec.backfill.emplace();
  World world({team});
  const auto limited_to = [](Duration limit) { return SchedulingHints{.timing = Timing{.limit = limit}}; };
  world.submit(workload("long", "team").cpu("6").priority(9), limited_to(2h));
  world.submit(workload("victim", "team").cpu("2"), limited_to(1h));
  EXPECT_EQ(world.submit(workload("gang", "team").cpu("8").priority(9), limited_to(1h)), "");
  ASSERT_TRUE(world.engine.plan_of(world.ids["gang"]));
  // It would run past the gang's start, so it can have no more than the gang will leave, whoever is evicted.
  EXPECT_EQ(world.submit(workload("middle", "team").cpu("2").priority(5), limited_to(3h)), "");
  EXPECT_EQ(world.submit(workload("brief", "team").cpu("2").priority(5), limited_to(30min)),
            "evict victim for brief (InClusterQueue)");
  EXPECT_EQ(world.release("victim"), "admit brief");
}

}  // namespace
}  // namespace berth::admission::fixtures
