#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/control/site.h"
#include "worker-agent/offers/copies.h"
#include "worker-agent/offers/node_quota.h"
#include "worker-agent/offers/offers.h"
#include "worker-agent/offers/settings.h"
#include "worker-agent/offers/uplink.h"

namespace berth::agent {

/// The Lease, in the agent's namespace, that says when the hub last heard it. Kept only while a fenced job runs.
inline constexpr std::string_view heartbeat_lease = "berth-agent-heartbeat";

struct Effects : control::Effects {
  /// For the link that is open.
  std::vector<std::string> frames;
  /// The link is to be closed for this reason. The agent has forgotten it already.
  std::optional<std::string> closing;
  /// The UIDs of copies whose pods are ending. Each is to be answered with `take_evidence`.
  std::vector<std::string> inquests;
  std::vector<protocol::Tail> tails;
};

/// The agent's state machine: the worker's site, and the hub's offers and jobs among its own. It stores nothing:
/// after a restart it finds its copies on the cluster. Does no I/O and reads no clock. Feed it events, then call
/// `step`; several events may share one step. `now` must not go backwards. Not thread-safe.
class Agent final : control::Partner {
 public:
  explicit Agent(Settings settings);

  [[nodiscard]] const std::vector<control::Watch>& watches() const { return site_.watches(); }
  void request_dump() { site_.request_dump(); }
  void on(const control::Change& change) { site_.on(change); }
  void on(const control::Listed& listed) { site_.on(listed); }
  void on(const control::WriteResult& result, Time now) { site_.on(result, now); }

  /// Only once `site().has_begun()`, so that the hello tells all that the cluster holds, and with no link open.
  void connected(Time now);
  void received(std::string_view frame, Time now);
  void disconnected();
  /// The hub has accepted the current link.
  [[nodiscard]] bool is_welcome() const { return uplink_.is_welcome(); }

  /// Null unless that job has a copy here. Lasts until the next step.
  [[nodiscard]] const Guest* holder_of(const std::string& uid) const;
  void take_evidence(const std::string& uid, const protocol::Attempt& attempt, Json evidence);

  [[nodiscard]] Effects step(Time now);

  /// For admission reviews, and for whether the first lists are in (`has_begun`).
  [[nodiscard]] const control::Site& site() const { return site_; }
  [[nodiscard]] control::Site& site() { return site_; }

 private:
  control::Role role() const override { return control::Role::guest; }
  void notice(const api::ObjectKey& key) override;
  void notice(const control::CatalogChanges& changes) override;
  bool may_begin(std::span<const api::ObjectKey> objects) override;
  void begin() override;
  void drive(control::Subject& subject) override;
  void after_scheduling() override;

  void obey(protocol::ToAgent message);
  Guest& guest_for(const protocol::JobRef& job);
  [[nodiscard]] Guest* holder_of(const std::string& uid, const protocol::Attempt& attempt);
  void take_up_copy(const api::ObjectKey& key);
  void drop_offers();
  [[nodiscard]] protocol::Capacity capacity_of(const std::string& cluster_queue);
  void report_capacity(Time now);
  void renew_lease();
  [[nodiscard]] api::ObjectKey lease_key() const;

  Settings settings_;
  control::Site site_;
  Uplink uplink_;
  Supplies supplies_{site_, settings_};
  Offers offers_;
  Copies copies_;
  NodeQuota node_quota_{site_, settings_};

  /// By the UID of the job on the manager.
  std::map<std::string, Guest> guests_;
  std::map<const control::Entry*, Guest*> by_entry_;
  /// By the name that their copies have or would have.
  std::multimap<api::ObjectKey, Guest*> by_job_;
  std::vector<protocol::ToAgent> inbox_;
  std::vector<protocol::Tail> tails_;
  std::vector<api::ObjectKey> jobs_found_at_start_;
  std::set<std::string> unanswered_;
  std::set<std::string> fenced_;
  bool has_offers_ = false;
  /// From the Lease, as an earlier run left it.
  Time lease_heard_at_;

  std::set<std::string> unreported_queues_;
  std::set<control::LocalQueueName> unreported_routes_;
  Time capacity_due_;
};

}  // namespace berth::agent
