#include "hub/sign_in/flows.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/kube/status.h"
#include "common/system/log.h"
#include "hub/sign_in/cookies.h"

namespace berth::sign_in {
namespace {

using access::Call;
using kube::failure;

constexpr Duration flow_life = std::chrono::minutes(15);
/// Strangers must not keep the provider from confirming sessions.
constexpr long most_under_way = 64;

/// None of the three tells anything of the others.
Challenge challenge_of(const std::string& seed) {
  const auto part = [&](std::string_view name) { return net::to_base64url(net::hmac_sha256(seed, name)); };
  return {part("state"), part("nonce"), part("verifier")};
}

net::Response redirect(const std::string& address, net::Headers headers) {
  headers.insert(headers.end(), {{"Location", address}, {"Referrer-Policy", "no-referrer"}});
  return {303, std::move(headers), ""};
}

int status_of(const Refusal& refusal) { return refusal.is_final ? 401 : 503; }

/// A stranger can cause any number of these, and is told the reason anyway.
void note(const Refusal& refusal) { log::debug("a sign-in has failed", {{"reason", refusal.message}}); }

net::Response failure_of(const Refusal& refusal) {
  note(refusal);
  return failure(status_of(refusal), refusal.message);
}

}  // namespace

bool Flows::has_route(std::string_view path) {
  return path == start_path || path == callback_path || path == device_path || path == device_token_path;
}

void Flows::serve(const Call& call) {
  const bool is_for_browser = call->path == start_path || call->path == callback_path;
  const std::optional<Json> body = access::body_of(call, is_for_browser ? "GET" : "POST");
  if (!body) return;
  if (turns_.use_count() > most_under_way) return call->respond(failure(429, "too many sign-ins are under way"));
  if (call->path == start_path) return start(call, turns_);
  if (call->path == callback_path) return come_back(call, turns_);
  if (call->path == device_path) return start_device(call, turns_);
  poll_device(call, turns_, string_at(*body, {"deviceCode"}));
}

net::Response Flows::page_of(const Refusal& refusal) const {
  note(refusal);
  return {status_of(refusal),
          {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}},
          fmt::format("You are not signed in: {}\n\nTry again at {}/\n", refusal.message, origin_)};
}

void Flows::start(const Call& call, const Turn& turn) {
  const std::string seed = net::to_base64url(net::random_bytes(32));
  provider_.begin_code_flow(challenge_of(seed), [this, call, turn, seed](const Answer<std::string>& address) {
    call->respond(address ? redirect(*address, {flow_cookie.set_to(seed, flow_life)}) : page_of(address.error()));
  });
}

void Flows::come_back(const Call& call, const Turn& turn) {
  const auto refuse = [&](std::string why) { call->respond(page_of({true, std::move(why)})); };
  const std::string seed = flow_cookie.value_in(call->request.headers);
  const Challenge challenge = challenge_of(seed);
  if (seed.empty() || !net::equal_in_constant_time(call->parameter("state"), challenge.state))
    return refuse("this is not the sign-in that this browser has begun last, or it has taken too long");
  if (const std::string issuer = call->parameter("iss"); !issuer.empty() && issuer != issuer_)
    return refuse("the answer is from another provider");
  if (const std::string error = call->parameter("error"); !error.empty())
    return refuse(fmt::format("the provider says {:.100}: {:.300}", error, call->parameter("error_description")));
  if (call->parameter("code").empty()) return refuse("the provider has sent no code");

  provider_.redeem_code(call->parameter("code"), challenge, [this, call, turn](const Answer<Proof>& proof) {
    if (!proof) return call->respond(page_of(proof.error()));
    const std::string secret = access::new_secret();
    sessions_.begin(secret, Medium::browser, *proof, [this, call, secret] {
      const Session* session = sessions_.find(secret, Medium::browser);
      const Duration life = session != nullptr ? session->expires_at - system::now() : Duration();
      call->respond(redirect(origin_ + '/', {session_cookie.set_to(secret, life), flow_cookie.set_to("", {})}));
    });
  });
}

void Flows::start_device(const Call& call, const Turn& turn) {
  provider_.begin_device_flow([call, turn](const Answer<Json>& given) {
    if (!given) return call->respond(failure_of(given.error()));
    std::string address;
    // The last is Google's name for it.
    for (const std::string_view field : {"verification_uri_complete", "verification_uri", "verification_url"}) {
      if (address.empty()) address = string_at(*given, {field});
    }
    if (address.empty() || string_at(*given, {"device_code"}).empty())
      return call->respond(failure_of({false, "the provider's answer lacks a device code or an address"}));
    const auto seconds = [&](std::string_view field, std::int64_t fallback, std::int64_t most) {
      return std::clamp<std::int64_t>(int_at(*given, {field}).value_or(fallback), 1, most);
    };
    call->respond(access::response_with({{"deviceCode", string_at(*given, {"device_code"})},
                                         {"userCode", string_at(*given, {"user_code"})},
                                         {"url", address},
                                         {"expiresInSeconds", seconds("expires_in", 600, 3600)},
                                         {"intervalSeconds", seconds("interval", 5, 60)}}));
  });
}

void Flows::poll_device(const Call& call, const Turn& turn, const std::string& code) {
  if (code.empty()) return call->respond(failure(400, "deviceCode: is required"));
  provider_.redeem_device_code(code, [this, call, turn](const Answer<Proof>& proof) {
    if (!proof && proof.error().code == "authorization_pending")
      return call->respond(access::response_with({{"state", "Pending"}}));
    if (!proof && proof.error().code == "slow_down")
      return call->respond(access::response_with({{"state", "SlowDown"}}));
    if (!proof) return call->respond(failure_of(proof.error()));
    const std::string secret = access::new_secret();
    sessions_.begin(secret, Medium::terminal, *proof, [this, call, secret] {
      const Session* session = sessions_.find(secret, Medium::terminal);
      if (session == nullptr) return call->respond(failure(401, "the session has ended already"));
      call->respond(access::response_with({{"state", "SignedIn"},
                                           {"token", secret},
                                           {"user", session->person.name},
                                           {"expiresAt", format_time(session->expires_at)}}));
    });
  });
}

}  // namespace berth::sign_in
