#include "common/kube/serving/leader_relay.h"

#include "common/net/tls/crypto.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

/// With one more call to the leader, this stays under the 10 s for which an API server waits.
constexpr Duration patience = 5s;
constexpr Duration pause = 200ms;
constexpr net::ClientLimits limits{.connect_timeout = 1s, .request_timeout = 3s};
const std::string relayed_header = "Berth-Relayed";

}  // namespace

void LeaderRelay::trust(const std::string& certificate, const std::string& authorities) {
  const Result<net::CertificateInfo> own = net::read_certificate(certificate);
  if (!own || own->names.empty()) return;
  tls_ = net::TlsContext::for_client({.authorities = authorities, .server_name = own->names.front()}).value_or(tls_);
  if (client_) client_->set_tls(tls_);
}

net::HttpClient* LeaderRelay::leader() {
  const std::optional<net::Address> address = tls_ ? find_leader_() : std::nullopt;
  if (!address) return nullptr;
  if (std::exchange(address_, address->str()) != address->str())
    earlier_client_ = std::exchange(client_, std::make_unique<net::HttpClient>(loop_, *address, tls_, limits));
  return client_.get();
}

void LeaderRelay::answer(const std::shared_ptr<net::Exchange>& exchange, const OwnAnswer& own) {
  // The replica that has passed it on is the one to try again.
  const bool is_relayed = !net::header(exchange->request.headers, relayed_header).empty();
  try_until(system::uptime() + (is_relayed ? 0s : patience), exchange, own);
}

void LeaderRelay::try_until(Duration deadline, const std::shared_ptr<net::Exchange>& exchange, const OwnAnswer& own) {
  net::Response response = own();
  if (response.status != misdirected || system::uptime() >= deadline) {
    if (response.status == misdirected) response.status = 503;
    return exchange->respond(response);
  }
  const auto try_later = [=, this] {
    loop_.after(pause, lifetime_.guard([=, this] { try_until(deadline, exchange, own); }));
  };
  net::HttpClient* client = leader();
  if (client == nullptr) return try_later();
  client->send({"POST",
                exchange->path,
                {{"Content-Type", "application/json"}, {relayed_header, "true"}},
                exchange->request.body},
               lifetime_.guard([exchange, try_later](const Result<net::Response>& answer) {
                 answer && answer->is_ok() ? exchange->respond(net::json_response(200, answer->body)) : try_later();
               }));
}

}  // namespace berth::kube
