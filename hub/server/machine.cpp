#include "hub/server/machine.h"

#include <unordered_map>

#include "common/net/crypto.h"
#include "common/runtime/driver.h"
#include "hub/federation/hub.h"
#include "hub/joining/authority.h"
#include "hub/server/chronicle.h"

namespace berth::hub {
namespace {

constexpr net::ChannelLimits link_limits{.max_message_bytes = protocol::largest_frame,
                                         .max_queued_bytes = std::size_t{64} << 20};

}  // namespace

class Machine::State {
 public:
  State(system::EventLoop& loop, const api::Configuration& configuration, storage::Committer& committer,
        Duration history_retention)
      : loop_(loop),
        store_(committer),
        hub_(configuration, net::to_hex(net::random_bytes(5))),
        chronicle_(loop, hub_, committer, history_retention) {}

  Result<> start(control::Home& home) {
    Result<> loaded;
    Result<> read = store_.load_rows([&](const storage::QueueRow& row) {
      if (loaded) loaded = hub_.load(row);
    });
    if (!read || !loaded) return read ? loaded : read;
    driver_.emplace(loop_, home, hub_, [this](Time now) { return step(now); });
    chronicle_.start();
    return {};
  }

  void accept_agent(net::Exchange& exchange) {
    const std::optional<net::CertificateInfo>& certificate = exchange.peer.certificate;
    if (!certificate) return exchange.respond(net::text_response(401, "an agent needs a client certificate\n"));
    if (is_closed_ || !hub_.site().has_begun()) {
      return exchange.respond(net::text_response(503, is_closed_ ? "the hub is stopping\n" : "the hub is starting\n"));
    }
    const std::shared_ptr<net::Channel> channel = exchange.upgrade(link_limits);
    if (channel)
      accept(channel, {certificate->subject.common_name, certificate->key_fingerprint, !is_from_joining(*certificate)});
  }

  void accept(const std::shared_ptr<net::Channel>& channel, Identity identity) {
    if (is_closed_) return channel->close("the hub is stopping");
    const LinkId link = ++last_link_;
    links_.emplace(link, channel);
    chronicle_.note_link(identity.cluster);
    auto on_frame = [this, link](const std::string& frame) {
      hub_.received(link, frame, runtime::logic_time());
      driver_->wake();
    };
    auto on_close = [this, link](const net::Closure& closure) {
      if (links_.erase(link) == 0) return;
      hub_.disconnected(link, closure.reason, runtime::logic_time());
      driver_->wake();
    };
    channel->start(lifetime_.guard(on_frame), lifetime_.guard(on_close));
    hub_.connected(link, std::move(identity), runtime::logic_time());
    driver_->wake();
  }

  /// The logic is not told: clusters that still show as active are the ones that the next start waits for.
  void close_links() {
    is_closed_ = true;
    for (const auto& [link, channel] : std::exchange(links_, {})) channel->close("the hub is stopping");
  }

  [[nodiscard]] const control::Site& site() const { return hub_.site(); }
  [[nodiscard]] rest::Fleet fleet() {
    return {hub_, store_, chronicle_.run_times(), chronicle_.trends(), chronicle_.views(), [this] { driver_->wake(); }};
  }

 private:
  control::Effects step(Time now) {
    const Duration began = system::uptime();
    Effects effects = hub_.step(now);
    chronicle_.note_step(effects, began);
    if (effects.commit) {
      store_.commit(std::move(effects.commit->changes), lifetime_.guard([this, began, number = effects.commit->number] {
        chronicle_.note_commit(began);
        hub_.committed(number);
        driver_->wake();
      }));
    }
    for (const Frame& frame : effects.frames) {
      if (const auto it = links_.find(frame.link); it != links_.end()) it->second->send(frame.text);
    }
    for (Closing& closing : effects.closings) {
      if (const auto link = links_.extract(closing.link)) link.mapped()->close(std::move(closing.reason));
    }
    return std::move(static_cast<control::Effects&>(effects));
  }

  system::EventLoop& loop_;
  storage::QueueStore store_;
  Hub hub_;
  Chronicle chronicle_;
  std::optional<runtime::Driver> driver_;
  std::unordered_map<LinkId, std::shared_ptr<net::Channel>> links_;
  LinkId last_link_ = 0;
  bool is_closed_ = false;

  system::Lifetime lifetime_;
};

Machine::Machine(system::EventLoop& loop, const api::Configuration& configuration, storage::Committer& committer,
                 Duration history_retention)
    : state_(std::make_unique<State>(loop, configuration, committer, history_retention)) {}

Machine::~Machine() = default;

Result<> Machine::start(control::Home& home) { return state_->start(home); }

void Machine::accept_agent(net::Exchange& exchange) { state_->accept_agent(exchange); }

void Machine::accept_hosted(const std::string& cluster, const std::shared_ptr<net::Channel>& channel) {
  state_->accept(channel, {.cluster = cluster, .is_hosted = true});
}

void Machine::close_links() { state_->close_links(); }

rest::Fleet Machine::fleet() { return state_->fleet(); }

bool Machine::has_begun() const { return site().has_begun(); }

const control::Site& Machine::site() const { return state_->site(); }

}  // namespace berth::hub
