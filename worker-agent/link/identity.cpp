#include "worker-agent/link/identity.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/net/http_client.h"
#include "common/net/tls/crypto.h"
#include "common/runtime/complaint.h"
#include "common/runtime/joining.h"
#include "common/system/backoff.h"
#include "common/system/files.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using runtime::secret_of;
using runtime::Secrets;

class IssuedIdentity final : public Identity {
 public:
  IssuedIdentity(system::EventLoop& loop, std::string directory, OnTls on_tls)
      : directory_(std::move(directory)), on_tls_(std::move(on_tls)), timer_(loop) {
    timer_.start({}, [this] { refresh(); });
  }

 private:
  void refresh() {
    timer_.start(2s, [this] { refresh(); });
    const Result<> read = read_files();
    if (read) return complaint_.withdraw();
    complaint_.raise("the agent's certificate cannot be used", read.error().message);
  }

  Result<> read_files() {
    net::ClientTls settings;
    for (const auto& [name, target] :
         {std::pair("ca.crt", &settings.authorities), std::pair("tls.crt", &settings.identity.certificate),
          std::pair("tls.key", &settings.identity.key)}) {
      Result<std::string> text = system::read_file(fmt::format("{}/{}", directory_, name));
      if (!text) return std::unexpected(text.error());
      if (text->empty()) return fail(fmt::format("{}/{} is empty", directory_, name));
      *target = std::move(*text);
    }
    if (settings.authorities == current_.authorities && settings.identity == current_.identity) return {};
    Result<net::Tls> tls = net::TlsContext::for_client(settings);
    if (!tls) return fail(fmt::format("{}: {}", directory_, tls.error().message));
    current_ = std::move(settings);
    on_tls_(std::move(*tls));
    return {};
  }

  std::string directory_;
  OnTls on_tls_;
  net::ClientTls current_;
  runtime::Complaint complaint_;
  system::Timer timer_;
};

/// The names of what is stored.
namespace entries {
constexpr const char* key = "tls.key";
constexpr const char* certificate = "tls.crt";
constexpr const char* authorities = "ca.crt";
/// Present if the authorities certify other servers too.
constexpr const char* is_shared = "shared-ca";
constexpr const char* home = "home-uid";
/// The digest of the token that the identity came from.
constexpr const char* token = "token.sha256";
/// The key of a joining under way, and the digest of its token and home.
constexpr const char* next_key = "next.key";
constexpr const char* next_token = "next.sha256";
}  // namespace entries

constexpr Duration tick_interval = 500ms;
/// A refusal rarely mends by itself, and a new token is tried at once anyway.
constexpr Duration pause_after_refusal = 20s;

std::string digest_of(std::string_view text) { return net::to_hex(net::sha256(text)); }

/// Joining or renewing: one request at a time, tried until it succeeds.
struct IdentityRequest {
  std::string_view failure;
  bool is_under_way = false;
  /// By `uptime`.
  Duration due{};
  system::Backoff backoff{500ms, 3s};
  runtime::Complaint complaint;
  std::unique_ptr<net::HttpClient> client;

  [[nodiscard]] bool may_begin() const { return !is_under_way && system::uptime() >= due; }
  void give_up(const std::string& cause, Duration at_least = {}) {
    complaint.raise(failure, cause);
    is_under_way = false;
    due = system::uptime() + std::max(at_least, backoff.next());
  }
  void succeed() {
    complaint.withdraw();
    backoff.reset();
    is_under_way = false;
  }
};

class JoinedIdentity final : public Identity {
 public:
  JoinedIdentity(system::EventLoop& loop, control::Home& home, std::unique_ptr<runtime::Vault> vault,
                 JoinSettings settings, OnTls on_tls)
      : loop_(loop),
        home_(home),
        vault_(std::move(vault)),
        settings_(std::move(settings)),
        on_tls_(std::move(on_tls)),
        timer_(loop) {
    load();
  }

 private:
  void load() {
    const auto retry = [this](const std::string& cause) {
      complaint_.raise("the agent's identity cannot be loaded", cause);
      timer_.start(1s, [this] { load(); });
    };
    auto on_stored = [this, retry](Result<Secrets> secrets) {
      if (!secrets) return retry(secrets.error().message);
      complaint_.withdraw();
      adopt(std::move(*secrets));
      tick();
    };
    auto on_landmark = [this, retry, on_stored](const control::WriteResult& result) {
      if (!result.object) return retry(fmt::format("namespace {}: {}", settings_.landmark_namespace, result.message));
      home_uid_ = string_at(*result.object, {"metadata", "uid"});
      vault_->update([](const Secrets& stored) { return stored; }, on_stored);
    };
    home_.write({.verb = control::Verb::get, .key = {&api::kinds::namespace_, "", settings_.landmark_namespace}},
                lifetime_.guard(std::move(on_landmark)));
  }

  [[nodiscard]] net::ClientTls trust() const {
    return {.authorities = secret_of(secrets_, entries::authorities),
            .verifies_host = secrets_.contains(entries::is_shared)};
  }

  /// Puts the stored identity to use, if there is one that may be.
  void adopt(Secrets secrets) {
    secrets_ = std::move(secrets);
    certificate_.reset();
    if (!secrets_.contains(entries::certificate)) return;
    const auto refuse = [](const std::string& why) {
      log::error("the stored identity is not used; join with a new token", {{"reason", why}});
    };
    if (secret_of(secrets_, entries::home) != home_uid_) return refuse("it was made for another cluster");
    net::ClientTls settings = trust();
    if (settings.authorities.empty()) return refuse("it has no ca.crt");
    settings.identity = {secret_of(secrets_, entries::certificate), secret_of(secrets_, entries::key)};
    Result<net::Tls> tls = net::TlsContext::for_client(settings);
    if (!tls) return refuse(tls.error().message);
    certificate_ = net::read_certificate(settings.identity.certificate).value();
    on_tls_(std::move(*tls));
  }

  void tick() {
    timer_.start(tick_interval, [this] { tick(); });
    const Result<std::string> text =
        settings_.token_file.empty() ? settings_.token : system::read_file(settings_.token_file);
    if (std::string token = runtime::trimmed(text.value_or("")); token != token_) {
      token_ = std::move(token);
      joining_.due = {};
    }
    if (token_.empty() && !certificate_) {
      complaint_.raise("waiting for a join token", !text ? text.error().message
                                                   : settings_.token_file.empty()
                                                       ? "neither --join-token-file nor BERTH_JOIN_TOKEN is set"
                                                       : settings_.token_file + " is empty");
    }
    // One at a time, so that neither stores over the other's outcome.
    if (joining_.is_under_way || renewal_.is_under_way) return;
    if (certificate_ && system::now() >= certificate_->renewal_time() && renewal_.may_begin()) return renew();
    if (!token_.empty() && digest_of(token_) != secret_of(secrets_, entries::token) && joining_.may_begin()) join();
  }

  void join() {
    joining_.is_under_way = true;
    const Result<runtime::JoinToken> claims = runtime::read_token(token_);
    if (!claims) return joining_.give_up(claims.error().message, pause_after_refusal);
    // The token is spent on this key, so the key must outlive a crash before the hub hears of it.
    auto with_next_key = [digest = digest_of(token_ + home_uid_)](Secrets stored) {
      if (stored[entries::next_token] != digest || stored[entries::next_key].empty()) {
        stored[entries::next_key] = net::generate_key();
        stored[entries::next_token] = digest;
      }
      return stored;
    };
    vault_->update(with_next_key, [this, token = token_, claims = *claims](const Result<Secrets>& stored) {
      if (!stored) return joining_.give_up(stored.error().message);
      const net::ClientTls pinned{.pinned_authority = claims.pin,
                                  .server_name = claims.is_authority_shared ? settings_.hub.host : ""};
      const Secrets identity = {{entries::key, secret_of(*stored, entries::next_key)},
                                {entries::token, digest_of(token)}};
      ask(joining_, runtime::join_path, pinned, {{"token", token}, {"cluster", claims.cluster}}, identity);
    });
  }

  void renew() {
    renewal_.is_under_way = true;
    // If this clock is far ahead of the hub's, every certificate looks due.
    renewal_.due = system::uptime() + (certificate_->not_after - certificate_->not_before) / 10;
    const Secrets identity = {{entries::key, secret_of(secrets_, entries::key)},
                              {entries::token, secret_of(secrets_, entries::token)}};
    ask(renewal_, runtime::renew_path, trust(), {{"cluster", certificate_->subject.common_name}}, identity);
  }

  /// Has the key of `identity` certified.
  void ask(IdentityRequest& call, std::string_view path, const net::ClientTls& settings, Json request,
           Secrets identity) {
    const auto signing_request = net::create_signing_request(identity[entries::key], {string_at(request, {"cluster"})});
    if (!signing_request) return call.give_up(signing_request.error().message);
    Result<net::Tls> tls = net::TlsContext::for_client(settings);
    if (!tls) return call.give_up(tls.error().message);
    request["signingRequest"] = *signing_request;
    call.client = std::make_unique<net::HttpClient>(
        loop_, settings_.hub, std::move(*tls),
        net::ClientLimits{.max_body_bytes = std::size_t{1} << 20, .connect_timeout = 5s, .request_timeout = 15s},
        settings_.proxy);
    call.client->send({"POST", std::string(path), {{"Content-Type", "application/json"}}, dump(request)},
                      [this, &call, identity = std::move(identity)](const Result<net::Response>& response) {
                        keep(call, response, identity);
                        call.client.reset();
                      });
  }

  void keep(IdentityRequest& call, const Result<net::Response>& response, Secrets identity) {
    const Result<Json> answer = kube::json_of(response);
    if (!answer) {
      const bool is_refusal = response && response->status < 500 && response->status != 429;
      return call.give_up(answer.error().message, is_refusal ? pause_after_refusal : Duration());
    }
    const std::string& certificate = identity[entries::certificate] = string_at(*answer, {"certificate"});
    const std::string& authorities = identity[entries::authorities] = string_at(*answer, {"authorities"});
    identity[entries::home] = home_uid_;
    if (bool_at(*answer, {"isAuthorityShared"}) == true) identity[entries::is_shared] = "true";
    const auto usable =
        net::TlsContext::for_client({.authorities = authorities, .identity = {certificate, identity[entries::key]}});
    if (!usable || authorities.empty()) return call.give_up("the hub's answer holds no usable certificate");

    auto replace = [identity = std::move(identity)](const Secrets& stored) {
      Secrets wanted = identity;
      // A joining that is still being tried keeps its key through a renewal.
      if (stored.contains(entries::next_key) && stored.at(entries::next_key) != identity.at(entries::key)) {
        for (const char* name : {entries::next_key, entries::next_token}) wanted[name] = secret_of(stored, name);
      }
      return wanted;
    };
    vault_->update(std::move(replace), [this, &call](Result<Secrets> stored) {
      if (!stored) return call.give_up(stored.error().message);
      call.succeed();
      adopt(std::move(*stored));
      if (!certificate_) return;
      log::info(&call == &joining_ ? "joined the hub" : "the certificate was renewed",
                {{"cluster", certificate_->subject.common_name}, {"expires", format_time(certificate_->not_after)}});
    });
  }

  system::EventLoop& loop_;
  control::Home& home_;
  std::unique_ptr<runtime::Vault> vault_;
  JoinSettings settings_;
  OnTls on_tls_;

  std::string home_uid_;
  Secrets secrets_;
  /// Of the identity in use.
  std::optional<net::CertificateInfo> certificate_;
  std::string token_;
  IdentityRequest joining_{"the agent cannot join the hub"};
  IdentityRequest renewal_{"the certificate cannot be renewed"};
  runtime::Complaint complaint_;
  system::Timer timer_;
  system::Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Identity> issued_identity(system::EventLoop& loop, std::string directory, Identity::OnTls on_tls) {
  return std::make_unique<IssuedIdentity>(loop, std::move(directory), std::move(on_tls));
}

std::unique_ptr<Identity> joined_identity(system::EventLoop& loop, control::Home& home,
                                          std::unique_ptr<runtime::Vault> vault, JoinSettings settings,
                                          Identity::OnTls on_tls) {
  return std::make_unique<JoinedIdentity>(loop, home, std::move(vault), std::move(settings), std::move(on_tls));
}

}  // namespace berth::agent
