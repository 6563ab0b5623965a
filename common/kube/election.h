#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/api/configuration.h"
#include "common/kube/watcher.h"
#include "common/system/leader_lease.h"

namespace berth::kube {

/// By the name of a port, where a replica serves it, as `host:port`.
using ReplicaPorts = std::map<std::string, std::string>;

struct Candidacy {
  std::string namespace_;
  std::string lease;
  /// No two running processes may share it. One that finds its own in the Lease follows itself after a crash, and so
  /// need not wait.
  std::string identity;
  ReplicaPorts ports;
  api::LeaderElection timing;
  bool awaits_fitness = false;
};

/// Elects one leader among the replicas that share a Lease.
///
/// The leader's leader lease ends `renewDeadline` after it sent the last renewal that succeeded, and the others wait
/// for `leaseDuration` after they saw one. No clock of one machine is compared with another's. A leader whose leader
/// lease has lapsed carries on if it can renew before anybody else has taken the Lease.
class Election {
 public:
  /// It goes down this list, except that `lapsed` may return to `leading`.
  enum class Standing { following, leading, lapsed, deposed };

  /// `on_change` is called when the standing or the leader changes, never inside this call. The client should be the
  /// election's own, so that no renewal waits behind other requests.
  Election(std::unique_ptr<Client> client, Candidacy candidacy, system::LeaderLease& leader_lease,
           std::function<void()> on_change);

  [[nodiscard]] Standing standing() const { return standing_; }
  /// Those of another replica that leads; empty if none is known to.
  [[nodiscard]] const ReplicaPorts& leaders_ports() const { return leaders_ports_; }
  /// Why neither this replica nor another is known to lead; empty if one is.
  [[nodiscard]] std::string trouble() const;

  /// No replica holds the Lease, as far as this one has seen.
  [[nodiscard]] bool is_vacant() const { return is_listed_ && standing_ == Standing::following && leader_.empty(); }

  /// Until this is called, a candidacy that `awaits_fitness` only follows.
  void declare_fit();
  /// Runs for the Lease no more, though it keeps one that it has.
  void withdraw() { is_withdrawn_ = true; }
  /// Ends the leader lease, and frees the Lease if it has it, so that another replica need not wait.
  void resign(system::Task done);

 private:
  void see(const control::Change& change);
  void consider();
  void renew();
  void verify();
  void on_renewed(Json lease, Duration sent_at);
  void write(const Json& lease, std::function<void(Result<Json>)> done);
  void send(net::Request request, std::function<void(const Result<net::Response>&)> done);
  void note_failure(const Error& error);
  void become(Standing standing);
  [[nodiscard]] bool is_ours(const Json& lease) const;

  std::unique_ptr<Client> client_;
  Candidacy candidacy_;
  system::LeaderLease& leader_lease_;
  std::function<void()> on_change_;
  Standing standing_ = Standing::following;
  /// As last seen; null if there is none.
  Json lease_;
  /// By `uptime`, when the holder's term will be over.
  Duration free_at_{};
  std::string leader_;
  ReplicaPorts leaders_ports_;
  std::string failure_;
  bool is_listed_ = false;
  bool is_asking_ = false;
  bool is_withdrawn_ = false;
  system::Task on_resigned_;
  system::Timer timer_;
  system::Timer lapse_timer_;
  Watcher watcher_;
};

}  // namespace berth::kube
