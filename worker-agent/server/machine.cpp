#include "worker-agent/server/machine.h"

#include "common/runtime/driver.h"
#include "worker-agent/link/dialler.h"
#include "worker-agent/offers/agent.h"

namespace berth::agent {
namespace {

constexpr net::ChannelLimits link_limits{.max_message_bytes = protocol::largest_frame,
                                         .max_queued_bytes = std::size_t{64} << 20,
                                         .connect_timeout = std::chrono::seconds(5)};

}  // namespace

struct Machine::State {
  State(system::EventLoop& loop, control::Home& home, Settings settings, const net::Address& hub)
      : agent(std::move(settings)),
        driver(loop, home, agent, [this](Time now) { return step(now); }),
        dialler(loop, {true, hub, std::string(protocol::agent_path)}, link_limits, link_events()) {}

  Dialler::Events link_events() {
    return {.connected =
                [this] {
                  agent.connected(runtime::logic_time());
                  driver.wake();
                },
            .received =
                [this](const std::string& frame) {
                  agent.received(frame, runtime::logic_time());
                  driver.wake();
                },
            .disconnected =
                [this] {
                  agent.disconnected();
                  driver.wake();
                }};
  }

  control::Effects step(Time now) {
    Effects effects = agent.step(now);
    for (const std::string& frame : effects.frames) dialler.send(frame);
    if (effects.closing) dialler.close(*effects.closing);
    if (agent.is_welcome()) dialler.note_welcome();
    if (agent.site().has_begun()) dialler.start();
    return std::move(static_cast<control::Effects&>(effects));
  }

  Agent agent;
  runtime::Driver driver;
  Dialler dialler;
};

Machine::Machine(system::EventLoop& loop, control::Home& home, Settings settings, const net::Address& hub)
    : state_(std::make_unique<State>(loop, home, std::move(settings), hub)) {}

Machine::~Machine() = default;

void Machine::set_tls(net::Tls tls) { state_->dialler.set_tls(std::move(tls)); }

void Machine::close_link() {
  state_->dialler.stop("the agent is stopping");
  state_->agent.disconnected();
}

bool Machine::has_begun() const { return site().has_begun(); }

const control::Site& Machine::site() const { return state_->agent.site(); }

}  // namespace berth::agent
