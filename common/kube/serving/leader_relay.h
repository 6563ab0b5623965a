#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/net/http_client.h"
#include "common/net/http_server.h"

namespace berth::kube {

/// Takes to the leader those admission reviews that only it can answer.
class LeaderRelay {
 public:
  /// The status of a replica's own answer to such a review.
  static constexpr int misdirected = 421;
  using OwnAnswer = std::function<net::Response()>;
  /// Gives nothing unless another replica is known to lead.
  using FindLeader = std::function<std::optional<net::Address>()>;

  explicit LeaderRelay(system::EventLoop& loop) : loop_(loop) {}

  void follow(FindLeader find_leader) { find_leader_ = std::move(find_leader); }
  /// The replicas share a certificate. Both are PEM.
  void trust(const std::string& certificate, const std::string& authorities);

  /// Responds with this replica's own answer, or if that is `misdirected` with the leader's. It tries both for a few
  /// seconds, which outlasts a handover, and then fails the call with 503.
  void answer(const std::shared_ptr<net::Exchange>& exchange, const OwnAnswer& own);

 private:
  void try_until(Duration deadline, const std::shared_ptr<net::Exchange>& exchange, const OwnAnswer& own);
  /// Null while there is no other that leads.
  [[nodiscard]] net::HttpClient* leader();

  system::EventLoop& loop_;
  FindLeader find_leader_ = [] { return std::nullopt; };
  net::Tls tls_;
  std::string address_;
  std::unique_ptr<net::HttpClient> client_;
  /// Kept, so that calls to the leader before come to an end and are tried again.
  std::unique_ptr<net::HttpClient> earlier_client_;
  system::Lifetime lifetime_;
};

}  // namespace berth::kube
