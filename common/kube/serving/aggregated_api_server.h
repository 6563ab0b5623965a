#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/kube/serving/access_reviews.h"
#include "common/kube/serving/rate_limit.h"
#include "common/kube/watcher.h"
#include "common/net/http_server.h"

namespace berth::kube {

/// The TLS port of an aggregated API. It finds out who calls: the user that the API server names, if the caller has
/// the front proxy's certificate, and otherwise the owner of the bearer token. Anyone else is refused, and
/// so is a user who calls too often.
///
/// Needs to read the ConfigMap kube-system/extension-apiserver-authentication. The client must outlive it.
class AggregatedApiServer {
 public:
  using Call = std::shared_ptr<net::Exchange>;
  using Handler = std::function<void(const Call&, const User&)>;

  [[nodiscard]] static Result<std::unique_ptr<AggregatedApiServer>> listen(
      Client& client, const net::Address& address, Handler handler,
      std::size_t requests_per_second = usual_request_rate);

  [[nodiscard]] net::HttpServer& server() { return *server_; }
  /// Nobody can trust it before the first call.
  void set_identity(const net::Identity& identity);
  /// Runs `allowed`, or else answers the call.
  void require(const Call& call, const User& user, const Access& access, system::Task allowed);

 private:
  /// How the API server proves itself and names its user.
  struct FrontProxy {
    std::string authorities;
    /// Empty for any.
    std::vector<std::string> common_names;
    std::vector<std::string> user_headers;
    std::vector<std::string> uid_headers;
    std::vector<std::string> group_headers;
    std::vector<std::string> extra_prefixes;
  };

  AggregatedApiServer(Client& client, Handler handler, std::size_t requests_per_second);
  void notice(const control::Change& change);
  void serve(const Call& call);
  void serve_as(const Call& call, const User& user);
  [[nodiscard]] User proxied_user(const net::Headers& headers) const;
  void renew_tls();

  Handler handler_;
  AccessReviews reviews_;
  RateLimit rate_;
  FrontProxy proxy_;
  net::Identity identity_;
  std::unique_ptr<net::HttpServer> server_;
  Watcher watcher_;
};

/// Such as `user "ada" may not list workloads in namespace "vision"`.
[[nodiscard]] std::string refusal_of(const User& user, const Access& access);

}  // namespace berth::kube
