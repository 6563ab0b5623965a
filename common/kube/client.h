#pragma once

#include <deque>
#include <memory>
#include <string>

#include "common/json/json.h"
#include "common/kube/credentials.h"
#include "common/net/http_client.h"
#include "common/net/websocket.h"
#include "common/system/leader_lease.h"

namespace berth::kube {

struct ClientOptions {
  std::string user_agent = "berth";
  /// Zero or less for no limit. Watches and requests on behalf of others are not counted.
  double qps = 300;
  int burst = 500;
  /// The timeout is longer than the API server's own minute, so that it is the server that reports one.
  net::ClientLimits limits = {.max_connections = 64, .request_timeout = std::chrono::seconds(70)};
  /// While it has lapsed, requests that could change something fail unsent. May be null.
  const system::LeaderLease* leader_lease = nullptr;
};

/// Requests to one API server. Targets are paths such as `api::path_of` gives, and JSON is the default content type.
/// A request that is refused with 401 is sent once more if a fresh credential can be had. Callbacks keep the contract
/// of `net::HttpClient`.
class Client {
 public:
  using Done = net::HttpClient::Done;
  using OnLine = net::HttpClient::OnLine;
  using OnOpen = net::HttpClient::OnOpen;

  [[nodiscard]] static Result<std::unique_ptr<Client>> create(system::EventLoop& loop, Config config,
                                                              ClientOptions options = {});
  ~Client();

  void send(net::Request request, Done done);
  [[nodiscard]] system::Subscription stream(net::Request request, Duration silence_limit, OnLine on_line, Done done,
                                            OnOpen on_open = nullptr, std::shared_ptr<net::Valve> valve = nullptr);

  /// Opens a websocket, over a connection of its own. A refusal's message is the server's.
  [[nodiscard]] system::Subscription dial(net::Request request, net::ChannelLimits limits,
                                          std::function<void(net::Dialled)> done);

  /// With a caller's bearer token, over connections that carry no credential of ours.
  void send_as(const std::string& token, net::Request request, Done done);
  [[nodiscard]] system::Subscription stream_as(const std::string& token, net::Request request, Duration silence_limit,
                                               OnLine on_line, Done done, OnOpen on_open = nullptr);

  [[nodiscard]] system::EventLoop& loop() const { return loop_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const std::string& user_agent() const { return options_.user_agent; }

 private:
  struct Call;
  struct Dialling;

  Client(system::EventLoop& loop, Config config, ClientOptions options, net::Tls own, net::Tls anonymous);
  void release_throttled();
  void authenticate(const std::shared_ptr<Call>& call);
  void transmit(const std::shared_ptr<Call>& call, const std::string& token);
  void dial(const std::shared_ptr<Dialling>& dialling);
  [[nodiscard]] Result<> use_identity(const net::Identity& identity);
  [[nodiscard]] net::Request dress(net::Request request, const std::string& token) const;

  system::EventLoop& loop_;
  Config config_;
  ClientOptions options_;
  Credentials credentials_;
  net::Tls own_tls_;
  net::HttpClient own_;
  net::HttpClient anonymous_;

  std::deque<std::shared_ptr<Call>> throttled_;
  double allowance_;
  Duration allowance_at_;
  system::Timer throttle_timer_;
  system::Lifetime lifetime_;
};

/// What went wrong, in the server's words if it sent a Status.
[[nodiscard]] std::string failure_message(const Result<net::Response>& response);
/// A confused proxy must not silence us for hours. Kubernetes itself asks for 32 seconds at most.
inline constexpr std::chrono::seconds longest_retry_after{300};
/// Zero if the response does not ask for a pause.
[[nodiscard]] Duration retry_after(const net::Response& response);
/// The body of a successful response; anything else is an error.
[[nodiscard]] Result<Json> json_of(const Result<net::Response>& response);
[[nodiscard]] net::Request merge_patch_request(std::string target, std::string patch);

}  // namespace berth::kube
