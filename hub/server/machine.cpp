#include "hub/server/machine.h"

#include <unordered_map>

#include "common/net/tls/crypto.h"
#include "common/runtime/driver.h"
#include "hub/delivery/courier.h"
#include "hub/federation/hub.h"
#include "hub/joining/authority.h"
#include "hub/notifications/notifier.h"
#include "hub/overview/warnings.h"
#include "hub/server/history_recorder.h"

namespace berth::hub {
namespace {

/// News comes in proportion to the jobs that run, and much of a step's cost is its commit, however little that holds.
/// So steps are this far apart for each such job, which a small fleet does not notice.
constexpr Duration step_spacing = std::chrono::microseconds(15);
constexpr Duration longest_step_spacing = std::chrono::milliseconds(25);
constexpr net::ChannelLimits link_limits{.max_message_bytes = protocol::largest_frame,
                                         .max_queued_bytes = std::size_t{64} << 20};

}  // namespace

class Machine::State {
 public:
  State(system::EventLoop& loop, const api::Configuration& configuration, const system::LeaderLease& leader_lease,
        storage::Committer& committer, HistoryLimits history_limits)
      : loop_(loop),
        leader_lease_(leader_lease),
        store_(committer),
        hub_(configuration, net::to_hex(net::random_bytes(5))),
        history_recorder_(loop, hub_, committer, history_limits),
        notifier_(hub_.model(), history_recorder_.views().meter(), net::to_hex(net::random_bytes(8)),
                  std::bind_front(overview::why_no_cluster_holds, std::ref(hub_))) {
    hub_.model().startup.set_leading(false);
    history_recorder_.also_measure([this] { notifier_.measure(); });
  }

  void watch(control::Home& home, runtime::PodReader* pods) {
    history_recorder_.keep_evidence_with(pods);
    driver_.emplace(loop_, home, leader_lease_, *this, [this](Time now) { return step(now); });
  }

  // For the driver.
  [[nodiscard]] const std::vector<control::Watch>& watches() const { return hub_.watches(); }
  void request_dump() { hub_.request_dump(); }
  void on(const control::Listed& listed) { hub_.on(listed); }
  void on(const control::WriteResult& result, Time now) { hub_.on(result, now); }
  void on(const control::Change& change) {
    hub_.on(change);
    notifier_.notice(change.key);
  }

  void notify_with(notifications::SecretReader read_secret, std::string dashboard_url) {
    courier_.emplace(loop_, leader_lease_, std::move(read_secret), std::move(dashboard_url));
  }

  void lead(const std::vector<storage::QueueRow>& rows, const RestoreWatch::Values& values) {
    hub_.load(values);
    for (const storage::QueueRow& row : rows) {
      // The Workload and the worker know the placement too, as they do when the whole database is lost.
      if (const Result<> loaded = hub_.load(row); !loaded) store_.set_aside(row, loaded.error().message);
    }
    notifier_.load(values);
    history_recorder_.load_trends(values);
    hub_.model().startup.set_leading(true);
    history_recorder_.start();
    driver_->wake();
  }

  void drop_links() {
    for (const auto& [link, channel] : std::exchange(links_, {})) {
      channel->close(system::lapsed_lease);
      hub_.disconnected(link, system::lapsed_lease, runtime::logic_time());
    }
  }

  void accept_agent(net::Exchange& exchange) {
    const std::optional<net::CertificateInfo>& certificate = exchange.peer.certificate;
    if (!certificate) return exchange.respond(net::text_response(401, "an agent needs a client certificate\n"));
    if (const std::string why = refusal(); !why.empty()) return exchange.respond(net::text_response(503, why + '\n'));
    Identity identity{ClusterName(certificate->subject.common_name), certificate->key_fingerprint,
                      !is_from_joining(*certificate)};
    if (exchange.path == protocol::ping_path) {
      const Result<> heard = hub_.receive_ping(identity, runtime::logic_time());
      driver_->wake();
      return exchange.respond(heard ? net::text_response(200, "ok\n")
                                    : net::text_response(403, heard.error().message + '\n'));
    }
    if (const std::shared_ptr<net::Channel> channel = exchange.upgrade(link_limits))
      accept(channel, std::move(identity));
  }

  void accept(const std::shared_ptr<net::Channel>& channel, Identity identity) {
    if (std::string why = refusal(); !why.empty()) return channel->close(std::move(why));
    const LinkId link = ++last_link_;
    links_.emplace(link, channel);
    history_recorder_.note_link(identity.cluster);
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

  [[nodiscard]] const control::ClusterModel& model() const { return hub_.model(); }
  [[nodiscard]] rest::Fleet fleet() {
    return {hub_, store_, history_recorder_.usage(), history_recorder_.trends(), history_recorder_.views(), [this] {
              driver_->wake();
            }};
  }

 private:
  /// Why no link is taken; empty if one is.
  [[nodiscard]] std::string refusal() const {
    if (is_closed_) return "the hub is stopping";
    if (leader_lease_.has_lapsed()) return system::lapsed_lease;
    return hub_.model().startup.has_begun() ? "" : "the hub is starting";
  }

  /// Adds what the notifier stores to the step's commit, and gives its own number for that, or zero.
  std::uint64_t notify(Effects& effects) {
    notifications::Effects wanted = notifier_.step(effects);
    for (notifications::Errand& errand : wanted.errands) {
      auto done = [this, destination = errand.destination](const notifications::Outcome& outcome) {
        notifier_.on(destination, outcome, runtime::logic_time());
        driver_->wake();
      };
      courier_->run(std::move(errand), std::move(done));
    }
    if (wanted.values.empty()) return 0;
    if (!effects.commit) effects.commit = Commit{};
    effects.commit->changes.values.merge(wanted.values);
    return wanted.commit;
  }

  void recount(const storage::Period& period, Time now) {
    billing::Budgets& budgets = hub_.books().budgets();
    auto done = [this, &budgets, period](const Result<storage::UsageCoverage>& read) {
      budgets.end_recount(period, read.has_value());
      driver_->wake();
    };
    history_recorder_.usage().read_sums({period, now, [&budgets, period] { budgets.begin_recount(period); },
                                         std::bind_front(&billing::Budgets::recount, &budgets, period), done});
  }

  control::Effects step(Time now) {
    const Duration began = system::uptime();
    Effects effects = hub_.step(now);
    driver_->space_steps(std::min(std::ssize(hub_.model().summaries.holders()) * step_spacing, longest_step_spacing));
    const std::uint64_t notified = notify(effects);
    history_recorder_.note_step(effects, began);
    if (effects.commit) {
      store_.commit(std::move(effects.commit->changes),
                    lifetime_.guard([this, began, notified, number = effects.commit->number] {
                      history_recorder_.note_commit(began);
                      hub_.committed(number);
                      notifier_.committed(notified);
                      driver_->wake();
                    }));
    }
    for (const storage::Period& period : effects.recounts) recount(period, now);
    if (leader_lease_.has_lapsed()) drop_links();
    for (const Frame& frame : effects.frames) {
      if (const auto it = links_.find(frame.link); it != links_.end()) it->second->send(frame.text);
    }
    for (Closing& closing : effects.closings) {
      if (const auto link = links_.extract(closing.link)) link.mapped()->close(std::move(closing.reason));
    }
    return std::move(static_cast<control::Effects&>(effects));
  }

  system::EventLoop& loop_;
  const system::LeaderLease& leader_lease_;
  storage::QueueStore store_;
  Hub hub_;
  HistoryRecorder history_recorder_;
  notifications::Notifier notifier_;
  std::optional<notifications::Courier> courier_;
  std::optional<runtime::Driver> driver_;
  std::unordered_map<LinkId, std::shared_ptr<net::Channel>> links_;
  LinkId last_link_ = 0;
  bool is_closed_ = false;

  system::Lifetime lifetime_;
};

Machine::Machine(system::EventLoop& loop, const api::Configuration& configuration,
                 const system::LeaderLease& leader_lease, storage::Committer& committer, HistoryLimits history_limits)
    : state_(std::make_unique<State>(loop, configuration, leader_lease, committer, history_limits)) {}

Machine::~Machine() = default;

void Machine::watch(control::Home& home, runtime::PodReader* pods) { state_->watch(home, pods); }

void Machine::notify_with(notifications::SecretReader read_secret, std::string dashboard_url) {
  state_->notify_with(std::move(read_secret), std::move(dashboard_url));
}

void Machine::lead(const std::vector<storage::QueueRow>& rows, const RestoreWatch::Values& values) {
  state_->lead(rows, values);
}

void Machine::drop_links() { state_->drop_links(); }

void Machine::accept_agent(net::Exchange& exchange) { state_->accept_agent(exchange); }

void Machine::accept_hosted(const std::string& cluster, const std::shared_ptr<net::Channel>& channel) {
  state_->accept(channel, {.cluster = ClusterName(cluster), .is_hosted = true});
}

void Machine::close_links() { state_->close_links(); }

rest::Fleet Machine::fleet() { return state_->fleet(); }

bool Machine::has_begun() const { return model().startup.has_begun(); }

const control::ClusterModel& Machine::model() const { return state_->model(); }

}  // namespace berth::hub
