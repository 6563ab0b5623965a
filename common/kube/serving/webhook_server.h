#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/kube/serving/access_reviews.h"
#include "common/kube/serving/leader_relay.h"
#include "common/kube/serving/webhook_certificates.h"
#include "common/net/http_server.h"

namespace berth::kube {

struct WebhookLogic {
  /// Takes an AdmissionReview's `request` and gives its `response`, or null if nothing is served at `path`.
  /// The `uid` is filled in afterwards. Give a `patch` as a JSON Patch array: it is encoded, or dropped if empty.
  /// A refusal with the code 421 has the leader asked.
  std::function<Json(const std::string& path, const Json& request)> review;
  /// Called for each object of a ConversionReview at `/convert`.
  std::function<Result<Json>(Json object, std::string_view api_version)> convert;
  /// What the user who made the request must also be allowed to do, or it is refused. May be null.
  std::function<std::vector<Access>(const std::string& path, const Json& request)> rights;
};

/// The HTTP answer to one call from the API server, whose user has all `rights`.
[[nodiscard]] net::Response answer_webhook(const WebhookLogic& logic, const std::string& path, std::string_view body);

/// Serves admission and conversion webhooks over TLS. The client must outlive it.
class WebhookServer {
 public:
  [[nodiscard]] static Result<std::unique_ptr<WebhookServer>> listen(Client& client, const net::Address& address,
                                                                     CertificateSettings certificates,
                                                                     WebhookLogic logic);

  [[nodiscard]] std::uint16_t port() const { return server_->port(); }
  void follow_leader(LeaderRelay::FindLeader find_leader) { relay_->follow(std::move(find_leader)); }
  /// For `/readyz`: why the API server cannot be expected to reach us yet; empty if it can.
  [[nodiscard]] std::string trouble() const { return certificates_.trouble(); }
  /// These are as in `net::HttpServer`.
  void drain() { server_->drain(); }
  void stop(Duration grace, system::Task done) { server_->stop(grace, std::move(done)); }

 private:
  WebhookServer(Client& client, std::shared_ptr<LeaderRelay> relay, std::unique_ptr<net::HttpServer> server,
                CertificateSettings certificates);

  std::shared_ptr<LeaderRelay> relay_;
  std::unique_ptr<net::HttpServer> server_;
  WebhookCertificates certificates_;
};

}  // namespace berth::kube
