#include "hub/notifications/notifier.h"

#include <gmock/gmock.h>

#include "common/control/cluster_controller.h"
#include "common/control/testing.h"

// The notifier beside a real controller. Whole stories through the programs are in e2e.
namespace berth::notifications {
namespace {

using namespace std::chrono_literals;
using control::fixtures::created;

class NotifierTest : public testing::Test {
 protected:
  NotifierTest() {
    for (const control::Change& change : control::fixtures::queue_with(1)) put(change);
    for (const control::Watch& watch : std::vector(model.watches.all())) controller.on(control::Listed{watch.kind});
  }

  void put(const control::Change& change) {
    controller.on(change);
    notifier.notice(change.key);
  }
  void subscribe(const std::string& event) {
    put(created(api::kinds::notification_destination, "hook",
                R"({"spec": {"secretName": "hook", "namespaces": ["team"]}})"_json));
    put(created(api::kinds::notification_rule, "rule",
                {{"spec", {{"destination", "hook"}, {"events", Json::array({event})}, {"stuckAfter", "20s"}}}}));
  }
  void submit(const std::string& name, const Json& spec = Json::object()) {
    Json workload = control::fixtures::small_workload();
    workload["spec"].update(spec);
    put(created(api::kinds::workload, name, workload));
  }

  /// Stands in for the home. Events are taken, and not kept.
  void answer(const control::Write& write) {
    const control::Document* document = model.cache.find(write.key);
    if (document == nullptr) return controller.on(control::WriteResult{write.id, 201}, now);
    Json object = document->json();
    object.merge_patch(Json::parse(write.body));
    const control::Change change = created(*write.key.kind, write.key.name, object);
    controller.on(control::WriteResult{write.id, 200, change.object}, now);
    put(change);
  }

  void run_for(Duration length) {
    for (const Time end = now + length; now < end; now += 100ms) {
      controller.step(now);
      control::ControllerEffects hub;
      controller.drain(hub);
      const Effects effects = notifier.step(hub);
      for (const auto& [name, text] : effects.values) stored[name] = text;
      last_commit = std::max(last_commit, effects.commit);
      if (is_disk_working) notifier.committed(last_commit);
      std::ranges::for_each(hub.writes, [this](const control::Write& write) { answer(write); });
      for (const Errand& errand : effects.errands) {
        if (errand.message) told += errand.message->count;
        notifier.on(errand.destination, {}, now);
      }
    }
  }

  bool is_active(const std::string& name) const {
    return bool_at(model.cache.find({&api::kinds::workload, "team", name})->json(), {"spec", "active"}) != false;
  }
  bool keeps_anything() const {
    return std::ranges::any_of(stored, [](const auto& pair) { return !pair.second.empty(); });
  }

  control::ClusterModel model{{}, "test", control::Role::on_worker};
  control::ClusterController controller{model};
  observe::Meter meter;
  Notifier notifier{model, meter, "epoch"};
  Time now{24h};
  bool is_disk_working = true;
  std::uint64_t last_commit = 0;
  Values stored;
  std::int64_t told = 0;
};

TEST_F(NotifierTest, WithoutADestinationNothingIsStored) {
  submit("a", {{"maximumExecutionTimeSeconds", 2}});
  run_for(5s);
  EXPECT_FALSE(is_active("a"));
  EXPECT_TRUE(stored.empty());
}

TEST_F(NotifierTest, AWorkloadShowsAnEventOnlyOnceItIsStoredOrTheDiskIsLate) {
  subscribe("Failed");
  is_disk_working = false;
  submit("a", {{"maximumExecutionTimeSeconds", 2}});
  run_for(2500ms);
  EXPECT_TRUE(keeps_anything());
  EXPECT_TRUE(is_active("a"));
  run_for(Notifier::longest_hold);
  EXPECT_FALSE(is_active("a"));
  run_for(10s);
  EXPECT_EQ(told, 0);
  is_disk_working = true;
  run_for(1s);
  EXPECT_EQ(told, 1);
}

TEST_F(NotifierTest, ANewRuleFindsEachStuckJobOfABacklogOnceAndForgetsItWithTheRule) {
  for (int i = 0; i < 300; ++i) submit(fmt::format("astray-{}", i), {{"queueName", "nowhere"}});
  run_for(5s);
  subscribe("Stuck");
  run_for(19s);
  EXPECT_EQ(told, 0);
  run_for(1min);
  EXPECT_EQ(told, 300);
  EXPECT_TRUE(keeps_anything());
  control::Change removal = created(api::kinds::notification_rule, "rule");
  removal.is_removal = true;
  put(removal);
  run_for(1s);
  EXPECT_FALSE(keeps_anything());
}

TEST_F(NotifierTest, AJobIsStuckOnceItsQueueHasBecomeTooSmall) {
  subscribe("Stuck");
  submit("runs");
  submit("waits");
  run_for(1min);
  EXPECT_EQ(told, 0);
  put(control::fixtures::queue_with(0).at(2));
  run_for(1min);
  EXPECT_EQ(told, 1);
}

TEST_F(NotifierTest, WhatWaitsIsKeptWhileTheDestinationsCannotBeListed) {
  const std::string name = "notifications/outbox/hook/message/m";
  notifier.load({{name, encode(Message{"m", "hook", "team", api::JobEvent::failed, now, 1, {{.name = "a"}}})}});
  controller.on(control::Listed{&api::kinds::notification_destination, true});
  run_for(5s);
  subscribe("Failed");
  controller.on(control::Listed{&api::kinds::notification_destination});
  run_for(1s);
  EXPECT_EQ(told, 1);
  EXPECT_EQ(stored, (Values{{name, ""}}));
}

}  // namespace
}  // namespace berth::notifications
