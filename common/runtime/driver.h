#pragma once

#include <csignal>
#include <functional>

#include "common/objects/effects.h"
#include "common/runtime/logic_clock.h"
#include "common/system/leader_lease.h"

namespace berth::runtime {

/// Connects a state machine to its home and to the clock. All events of one turn of the loop share one step.
class Driver {
 public:
  /// Steps the machine, carries out the effects that are peculiar to it, and returns the others.
  using Step = std::function<control::Effects(Time)>;

  /// Begins the machine's watches, now and as it adds more. The machine is stepped only while the leader lease lets it
  /// decide.
  /// The machine, the home and the leader lease must outlive the driver.
  template <class Machine>
  Driver(system::EventLoop& loop, control::Home& home, const system::LeaderLease& leader_lease, Machine& machine,
         Step step)
      : loop_(loop),
        home_(home),
        leader_lease_(leader_lease),
        step_(std::move(step)),
        on_result_([&machine](const control::WriteResult& result) { machine.on(result, logic_time()); }),
        alarm_(loop) {
    const auto feed = lifetime_.guard([this, &machine](const auto& event) {
      machine.on(event);
      wake();
    });
    begin_watches_ = [&home, &machine, feed, begun = std::size_t{0}]() mutable {
      for (; begun < machine.watches().size(); ++begun) home.watch(machine.watches()[begun], feed, feed);
    };
    begin_watches_();
    if constexpr (requires { machine.request_dump(); }) {
      loop.on_signal(SIGUSR2, lifetime_.guard([this, &machine] {
        machine.request_dump();
        wake();
      }));
    }
    wake();
  }

  /// Call after giving the machine an event.
  void wake();
  /// From now on a step begins no sooner than this after the one before, unless that has left work.
  void space_steps(Duration spacing) { spacing_ = spacing; }

 private:
  void post_step();
  void step();

  system::EventLoop& loop_;
  control::Home& home_;
  const system::LeaderLease& leader_lease_;
  Step step_;
  std::function<void(const control::WriteResult&)> on_result_;
  std::function<void()> begin_watches_;
  bool is_step_posted_ = false;
  system::Timer alarm_;
  Duration spacing_{};
  /// By `uptime`.
  Duration stepped_at_{};
  /// The alarm is for a step that waits for its spacing.
  bool is_step_put_off_ = false;
  system::Lifetime lifetime_;
};

}  // namespace berth::runtime
