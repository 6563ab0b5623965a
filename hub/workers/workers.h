#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/multikueue.h"
#include "common/control/catalog/catalog.h"
#include "common/objects/effects.h"
#include "common/protocol/conversation.h"

namespace berth::hub {

/// Names one connection. Never zero, and never used twice.
using LinkId = std::uint64_t;

/// Who is at the other end of a link, by its verified certificate.
struct Identity {
  ClusterName cluster;
  std::string key_fingerprint;
  /// The certificate comes from an issuer that the admin trusts, not from joining, so no key is on record.
  bool is_external = false;
  /// The hub runs this agent itself, so there is no certificate.
  bool is_hosted = false;
};

struct Frame {
  LinkId link = 0;
  std::string text;
};

/// The link is to be closed, with a reason that reaches the agent.
struct Closing {
  LinkId link = 0;
  std::string reason;
};

struct Worker {
  ClusterName name;
  /// The link of an agent that has said all it holds; zero if there is none.
  LinkId link = 0;
  std::string release;
  bool accepts_carried = false;
  /// Its agent begins a copy with the work that earlier attempts have finished.
  bool resumes = false;
  /// Its agent takes surveys and holds, and lists its nodes.
  bool plans = false;
  /// Its agent takes a Reach.
  bool allows_exec = false;
  /// Its agent reports usage.
  bool meters = false;
  /// Present if its agent takes planned holds, a Calendar and Inquiries: how far its clock is ahead of the hub's.
  std::optional<Duration> skew;
  std::vector<admission::WindowState> windows;
  /// The present or the next maintenance of the whole cluster.
  std::optional<admission::Window> closure;
  /// By their numbers, until they have been shown.
  std::map<std::int64_t, protocol::Prognosis> prognoses;
  /// The answer to the latest ListNodes, until it has been shown.
  protocol::NodeList node_list;
  std::vector<protocol::AvoidedNode> avoided_nodes;
  protocol::NodeSorts node_sorts;
  /// Why its latest link ended or was refused.
  std::string trouble;
  /// When it was last heard, on the loss clock, which runs only while some worker is connected.
  Duration heard_at{};
  /// By the hub's clock: when it was last heard on its link, and on the link that it lost last.
  Time link_heard_at;
  Time lost_link_heard_at;
  /// Which cluster has this name now, and when the one that had it before was last heard.
  std::string cluster_uid;
  Duration predecessor_heard_at{};
  /// Since the hub started.
  int connections = 0;
  boost::unordered_flat_map<control::LocalQueueName, std::string> routes;
  /// By ClusterQueue.
  std::map<std::string, protocol::Capacity> capacity;
  /// Copies of jobs that the hub has never heard of, as namespace/name by UID. They are reported, never deleted.
  std::map<JobUid, std::string> strangers;

  /// Of its MultiKueueCluster.
  api::StringMap labels;
  api::MultiKueueClusterSpec spec;

  [[nodiscard]] bool is_connected() const { return link != 0; }
  /// From the hub's clock to its own, and back. The epoch and `never` stay as they are.
  [[nodiscard]] Time to_its_clock(Time time) const {
    return time == Time{} || time == never ? time : time + skew.value_or(Duration{});
  }
  [[nodiscard]] Time from_its_clock(Time time) const {
    return time == Time{} || time == never ? time : time - skew.value_or(Duration{});
  }
  [[nodiscard]] bool is_cordoned() const { return spec.cordoned || spec.drain_deadline || spec.forgotten; }
  /// The ClusterQueue that a LocalQueue there leads to, or will once the agent has made it. Null if there is none.
  [[nodiscard]] const protocol::Capacity* capacity_behind(const control::LocalQueueName& queue) const;
  [[nodiscard]] protocol::Capacity* capacity_behind(const control::LocalQueueName& queue) {
    const protocol::Capacity* found = std::as_const(*this).capacity_behind(queue);
    return found != nullptr ? &capacity.at(found->cluster_queue) : nullptr;
  }
  /// Whether that ClusterQueue admits a job only if each pod has a node.
  [[nodiscard]] bool fits_nodes(const control::LocalQueueName& queue) const {
    const protocol::Capacity* found = capacity_behind(queue);
    return found != nullptr && !found->flavors.empty();
  }
  /// Another cluster has joined under this name since `earlier_cluster_uid` had it.
  [[nodiscard]] bool has_replaced(const std::string& earlier_cluster_uid) const {
    return !earlier_cluster_uid.empty() && !cluster_uid.empty() && cluster_uid != earlier_cluster_uid;
  }
};

/// The sum over its queues.
[[nodiscard]] api::ClusterLoad load_of(const Worker& worker);

/// The links to agents: greeting, heartbeats, silence, and holding messages back until what they depend on is
/// committed.
class Workers {
 public:
  /// Hears what agents say about jobs.
  class Listener {
   public:
    virtual ~Listener() = default;
    /// The worker has connected or lost its link. After a connection, `report` has been called for all it holds.
    virtual void link_changed(Worker& worker) = 0;
    virtual void load_changed(Worker& worker) = 0;
    virtual void answer(Worker& worker, protocol::Answer answer) = 0;
    /// A failure closes the link.
    [[nodiscard]] virtual Result<> report(Worker& worker, protocol::Report report) = 0;
  };

  Workers(Duration heartbeat_interval, Listener& listener);

  /// The caller has checked the identity.
  void open(LinkId link, Identity identity, Time now);
  void receive(LinkId link, std::string_view frame, Time now);
  /// Ends a link, also one that was never opened. Unless `is_closed` already, the reason is sent to the agent.
  void close(LinkId link, const std::string& reason, bool is_closed = false);
  /// Its agent has no link, but lives. The caller has checked the identity.
  void note_ping(Worker& worker);
  [[nodiscard]] std::vector<std::pair<LinkId, Identity>> links_of(const ClusterName& cluster) const;

  /// References last as long as this object.
  [[nodiscard]] Worker& at(const ClusterName& name);
  /// The worker must be connected.
  void send(const Worker& worker, const protocol::ToAgent& message);
  /// To be asked before a large message is made. If the link has too much on its way, `take_unblocked` names the job
  /// once that has drained, and sooner if it `is_urgent`. The worker must be connected.
  [[nodiscard]] bool has_room(const Worker& worker, const JobUid& job, bool is_urgent = false);
  /// A few at a time, as each may fill its link again.
  [[nodiscard]] std::vector<JobUid> take_unblocked();

  /// Advances the loss clock, which runs only while some worker is connected: when all are gone at once, the fault
  /// is more likely the hub's own. Closes links that have fallen silent.
  void tick(Time now);
  /// For how long the cluster `cluster_uid` has not been heard under the worker's name, on the loss clock.
  [[nodiscard]] Duration silence_of(const Worker& worker, const std::string& cluster_uid) const {
    return loss_clock_ - (worker.has_replaced(cluster_uid) ? worker.predecessor_heard_at : worker.heard_at);
  }
  [[nodiscard]] bool is_anyone_connected() const { return connected_ > 0; }
  [[nodiscard]] Duration silence_limit() const { return silence_limit_; }

  /// All messages sent since the last call wait for commit number `latest`. Lets go of those that wait for no more
  /// than `committed`.
  void drain(std::uint64_t latest, std::uint64_t committed, std::vector<Frame>& frames, std::vector<Closing>& closings,
             control::Effects& effects);

 private:
  struct Link {
    Identity identity;
    protocol::HubConversation conversation;
    /// Empty until the hello.
    std::string instance;
    std::string release;
    bool accepts_carried = false;
    bool resumes = false;
    bool plans = false;
    std::optional<Duration> skew;
    bool allows_exec = false;
    bool meters = false;
    std::vector<protocol::Report> held_copies;
    /// Of its messages that wait for a commit.
    std::size_t held_bytes = 0;
    /// The jobs that wait for it to drain, in order and as a set.
    std::deque<JobUid> blocked;
    std::set<JobUid> blocked_set;

    [[nodiscard]] bool is_congested() const;
  };
  struct Held {
    /// Absent until the next `drain`.
    std::optional<std::uint64_t> commit;
    LinkId link = 0;
    protocol::HubConversation::Spelled message;
  };

  [[nodiscard]] Result<> receive(LinkId id, Link& link, protocol::ToHub message);
  [[nodiscard]] Result<> greet(LinkId id, Link& link, protocol::Hello hello);
  [[nodiscard]] Result<> admit(LinkId id, Link& link);
  void send(LinkId id, Link& link, const protocol::ToAgent& message);

  Listener& listener_;
  Duration heartbeat_interval_;
  Duration silence_limit_;
  std::map<ClusterName, Worker> workers_;
  std::map<LinkId, Link> links_;
  std::multimap<ClusterName, LinkId> links_by_cluster_;
  std::size_t connected_ = 0;
  Duration loss_clock_{};
  std::optional<Time> ticked_at_;
  Time next_sweep_;
  std::deque<Held> held_;
  std::set<LinkId> talking_;
  std::set<LinkId> blocking_;
  std::vector<Closing> closings_;
  std::vector<control::LogLine> logs_;
};

}  // namespace berth::hub
