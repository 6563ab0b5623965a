#include "common/runtime/logic_clock.h"

#include "common/system/event_loop.h"

namespace berth::runtime {
namespace {

LogicClock process_clock;

}  // namespace

Time logic_time() {
  // In this order, a delay between the readings cannot pass for a step forward.
  const Time wall = system::now();
  return process_clock.read(wall, system::uptime());
}

void reset_logic_time() { process_clock = {}; }

}  // namespace berth::runtime
