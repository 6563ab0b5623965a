#include "hub/delivery/courier.h"

#include "hub/delivery/payload.h"

namespace berth::notifications {
namespace {

constexpr net::ClientLimits limits{.max_connections = 1,
                                   .max_body_bytes = std::size_t{1} << 20,
                                   .connect_timeout = std::chrono::seconds(10),
                                   .request_timeout = std::chrono::seconds(15)};

}  // namespace

void Courier::run(Errand errand, Done done) {
  loop_.post(lifetime_.guard([this, errand = std::move(errand), done = std::move(done)] {
    read_secret_(errand.spec.secret_name,
                 lifetime_.guard([this, errand, done](const Result<Secret>& secret) { post(errand, secret, done); }));
  }));
}

void Courier::post(const Errand& errand, const Result<Secret>& secret, Done done) {
  const Result<Webhook> webhook = secret ? Webhook::of(errand.spec, *secret) : std::unexpected(secret.error());
  auto client = webhook ? client_for(*webhook, errand.spec.certificate_authorities) : std::unexpected(webhook.error());
  if (!client) return done({Outcome::Kind::misconfigured, client.error().message});
  if (!errand.message) return done({});
  if (leader_lease_.has_lapsed()) return done({Outcome::Kind::failed, system::lapsed_lease});
  net::Request request = webhook->request(
      errand.message->id, payload_of(*errand.message, errand.spec.format, dashboard_url_), system::now());
  auto on_answer = [this, name = errand.destination, webhook = *webhook,
                    done = std::move(done)](const Result<net::Response>& answer) {
    const auto finished = clients_.extract(name);
    done(webhook.outcome_of(answer, system::now()));
  };
  (clients_[errand.destination] = std::move(*client))->send(std::move(request), std::move(on_answer));
}

Result<std::unique_ptr<net::HttpClient>> Courier::client_for(const Webhook& webhook, const std::string& authorities) {
  const net::Address& address = webhook.url.address;
  if (!webhook.url.is_secure) return std::make_unique<net::HttpClient>(loop_, address, nullptr, limits);
  const Result<net::Tls> tls =
      authorities.empty() && usual_tls_ ? usual_tls_ : net::TlsContext::for_client({.authorities = authorities});
  if (!tls) return fail("The certificate authorities cannot be used: " + tls.error().message);
  if (authorities.empty()) usual_tls_ = *tls;
  Result<std::optional<net::Proxy>> proxy = net::proxy_from_environment(address);
  if (!proxy) return std::unexpected(proxy.error());
  return std::make_unique<net::HttpClient>(loop_, address, *tls, limits, std::move(*proxy));
}

}  // namespace berth::notifications
