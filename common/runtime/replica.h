#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/kube/election.h"
#include "common/kube/kube_home.h"
#include "common/net/forwarder.h"
#include "common/net/http_server.h"

namespace berth::runtime {

/// A program's place among its replicas. Until it leads, its shared ports lead to the replica that does.
class Replica {
 public:
  struct Events {
    /// Called once, when the replica leads and its lists hold all that the leader before it wrote.
    std::function<void()> lead = [] {};
    /// The leader lease has lapsed, or holds again.
    std::function<void(bool has_lapsed)> pause = [](bool) {};
  };

  explicit Replica(system::EventLoop& loop) : loop_(loop) {}

  void set_events(Events events) { events_ = std::move(events); }
  /// Runs after `Events::lead`.
  void when_leading(std::function<void()> task) { when_leading_ = std::move(task); }
  /// Call before the replica starts. `host` is what the server was bound to.
  void share_port(const std::string& name, const std::string& host, net::HttpServer& server);
  /// The same for a port whose connections every replica serves itself.
  void publish_port(const std::string& name, const net::Address& address) { ports_[name] = {address}; }
  /// Nothing unless another replica leads.
  [[nodiscard]] std::optional<net::Address> leaders_port(const std::string& name) const;

  /// Call before the replica starts. It then runs for the Lease only after `declare_fit`.
  void await_fitness() { awaits_fitness_ = true; }
  void declare_fit();
  /// It could not lead, and another does: a rollout must not take it for that one's successor.
  [[nodiscard]] bool is_unfit_successor() const { return awaits_fitness_ && !(election_ && election_->is_vacant()); }

  /// Without an election, `lead` is called inside this call.
  void lead_alone();
  /// `seat` is a port that this process holds for as long as it runs. Other replicas reach it at `own_host`, or if that
  /// is empty where each port is bound. The client and the home must outlive the replica.
  [[nodiscard]] Result<> run_for_lease(const kube::Client& client, kube::KubeHome& home, kube::Candidacy candidacy,
                                       const net::Address& seat, const std::string& own_host,
                                       std::function<void()> on_deposed);

  [[nodiscard]] const system::LeaderLease& leader_lease() const { return leader_lease_; }
  [[nodiscard]] bool is_leading() const { return is_leading_; }
  /// For a replica that runs for the Lease: why neither it nor another is known to lead.
  [[nodiscard]] std::string trouble() const;

  /// The first step of stopping: nothing more is decided.
  void retire();
  /// The last: the Lease is freed once the writes under way are answered. If that takes long, it is left to run out.
  void resign(system::Task done);

 private:
  struct SharedPort {
    net::Address address;
    /// Both are null for a port that is only published.
    net::HttpServer* server = nullptr;
    std::unique_ptr<net::Forwarder> forwarder;
  };

  void on_change();
  void lead();
  void resign_when_idle();

  system::EventLoop& loop_;
  Events events_;
  std::function<void()> when_leading_ = [] {};
  system::LeaderLease leader_lease_;
  std::map<std::string, SharedPort> ports_;
  kube::KubeHome* home_ = nullptr;
  std::function<void()> on_deposed_;
  std::unique_ptr<kube::Election> election_;
  bool awaits_fitness_ = false;
  bool is_elected_ = false;
  bool is_leading_ = false;
  system::Task on_resigned_;
  system::Timer idle_timer_{loop_};
  system::Timer patience_{loop_};
};

}  // namespace berth::runtime
