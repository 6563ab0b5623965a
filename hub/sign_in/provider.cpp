#include "hub/sign_in/provider.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "common/net/tls/crypto.h"
#include "common/runtime/joining.h"
#include "common/system/files.h"
#include "hub/sign_in/jose.h"

namespace berth::sign_in {
namespace {

using namespace std::chrono_literals;

/// For so long a key that the provider has withdrawn is still trusted.
constexpr Duration metadata_life = 5min;
constexpr net::ClientLimits limits{.max_body_bytes = std::size_t{1} << 20, .request_timeout = 10s};
/// The errors that are about the user or the code, and not about the hub or the provider.
constexpr std::string_view final_errors[] = {"invalid_grant",         "access_denied", "expired_token",
                                             "authorization_pending", "slow_down",     "invalid_request"};

std::unexpected<Refusal> trouble(std::string message) { return std::unexpected(Refusal{false, std::move(message)}); }

std::unexpected<Refusal> unfit(const Error& error) {
  return std::unexpected(Refusal{true, "the provider's ID token is not accepted: " + error.message});
}

bool has(const Json& list, std::string_view word) { return std::ranges::count(list, Json(word)) > 0; }

Result<std::string> client_secret(const Options& options) {
  if (options.client_secret_file.empty()) return "";
  const Result<std::string> text = system::read_file(options.client_secret_file);
  std::string secret = runtime::trimmed(text.value_or(""));
  if (!secret.empty()) return secret;
  return fail("--oidc-client-secret-file: " + (text ? options.client_secret_file + " is empty" : text.error().message));
}

Answer<Json> answer_of(const std::string& address, const Result<net::Response>& response) {
  if (!response)
    return trouble(fmt::format("the provider does not answer at {}: {}", address, response.error().message));
  Json body = parse_json(response->body).value_or(Json());
  if (const std::string& code = string_at(body, {"error"}); !code.empty()) {
    const std::string& detail = string_at(body, {"error_description"});
    return std::unexpected(
        Refusal{response->status < 500 && std::ranges::count(final_errors, code) > 0,
                fmt::format("the provider says {:.100}{}{:.300}", code, detail.empty() ? "" : ": ", detail), code});
  }
  if (response->is_ok() && body.is_object()) return body;
  return trouble(fmt::format("the provider answers at {} with HTTP {}{}", address, response->status,
                             response->is_ok() ? ", but not with a JSON object" : ""));
}

Result<> check_metadata(const Json& metadata, const std::string& issuer) {
  if (const std::string& named = string_at(metadata, {"issuer"}); named != issuer)
    return fail(fmt::format(R"(the provider calls itself "{:.200}", and --oidc-issuer is "{}")", named, issuer));
  for (const std::string_view field : {"authorization_endpoint", "token_endpoint", "jwks_uri"}) {
    if (!string_at(metadata, {field}).starts_with("https://"))
      return fail(fmt::format("the provider's {} is not an https:// address", field));
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Provider>> Provider::create(system::EventLoop& loop, const Options& options,
                                                   std::string redirect_uri) {
  if (const Result<std::string> secret = client_secret(options); !secret) return std::unexpected(secret.error());
  const Result<std::string> authorities = options.ca_file.empty() ? "" : system::read_file(options.ca_file);
  if (!authorities) return fail("--oidc-ca-file: " + authorities.error().message);
  if (authorities->empty() && !options.ca_file.empty()) return fail("--oidc-ca-file: " + options.ca_file + " is empty");
  Result<net::Tls> tls = net::TlsContext::for_client({.authorities = *authorities});
  if (!tls) return fail("--oidc-ca-file: " + tls.error().message);
  return std::unique_ptr<Provider>(new Provider(loop, options, std::move(redirect_uri), std::move(*tls)));
}

void Provider::send(const std::string& address, net::Request request, Done<Json> done) {
  const Result<net::Url> url = net::parse_url(address);
  if (!url || !url->is_secure) return done(trouble(fmt::format(R"("{:.200}" is not an https:// address)", address)));
  Result<std::optional<net::Proxy>> proxy = net::proxy_from_environment(url->address);
  if (!proxy) return done(trouble(proxy.error().message));
  net::HttpClient& client =
      clients_.try_emplace(url->address.str(), loop_, url->address, tls_, limits, std::move(*proxy)).first->second;
  request.target = url->target.empty() ? "/" : url->target;
  request.headers.emplace_back("Accept", "application/json");
  request.headers.emplace_back("User-Agent", "berth-hub");
  client.send(std::move(request), [address, done = std::move(done)](const Result<net::Response>& response) {
    done(answer_of(address, response));
  });
}

void Provider::post(const std::string& address, net::Query form, Done<Json> done) {
  // It is read each time, so that it can be changed while the hub runs.
  const Result<std::string> secret = client_secret(options_);
  if (!secret) return done(trouble(secret.error().message));
  net::Headers headers = {{"Content-Type", "application/x-www-form-urlencoded"}};
  const Json& methods = array_at(metadata_, {"token_endpoint_auth_methods_supported"});
  form["client_id"] = options_.client_id;
  if (has(methods, "client_secret_post") && !has(methods, "client_secret_basic")) {
    form["client_secret"] = *secret;
  } else if (!secret->empty()) {
    headers.emplace_back("Authorization",
                         "Basic " + net::to_base64(net::escape(options_.client_id) + ':' + net::escape(*secret)));
  }
  send(address, {.method = "POST", .headers = std::move(headers), .body = net::with_query("", form).substr(1)},
       std::move(done));
}

template <class T>
void Provider::when_discovered(Done<T> done, std::function<void(Done<T>)> next) {
  if (system::uptime() < fresh_until_) return next(std::move(done));
  awaiting_discovery_.emplace_back([done = std::move(done), next = std::move(next)](const Answer<void>& found) {
    found ? next(done) : done(trouble(found.error().message));
  });
  if (awaiting_discovery_.size() == 1) discover();
}

void Provider::discover() {
  const auto finish = [this](const Answer<void>& found) {
    if (found) fresh_until_ = system::uptime() + metadata_life;
    for (const Done<void>& done : std::exchange(awaiting_discovery_, {})) done(found);
  };
  const std::string& issuer = options_.issuer;
  send(fmt::format("{}{}.well-known/openid-configuration", issuer, issuer.ends_with('/') ? "" : "/"), {},
       [this, finish](const Answer<Json>& metadata) {
         if (!metadata) return finish(std::unexpected(metadata.error()));
         if (const Result<> fit = check_metadata(*metadata, options_.issuer); !fit)
           return finish(trouble(fit.error().message));
         metadata_ = *metadata;
         fetch_keys(finish);
       });
}

void Provider::fetch_keys(Done<void> done) {
  send(string_at(metadata_, {"jwks_uri"}), {}, [this, done = std::move(done)](const Answer<Json>& keys) {
    if (!keys) return done(trouble(keys.error().message));
    keys_ = *keys;
    done({});
  });
}

std::string Provider::scopes(bool is_offline) const {
  std::vector<std::string> words = {"openid"};
  const Json& supported = array_at(metadata_, {"scopes_supported"});
  const std::string wanted = options_.scopes.empty() ? "email,profile,groups,offline_access" : options_.scopes;
  for (const auto part : std::views::split(wanted, ',')) {
    const std::string word = runtime::trimmed({part.begin(), part.end()});
    // Some providers keep one offline token for each user, which a browser must not take from a terminal.
    if (word.empty() || word == "openid" || (word == "offline_access" && !is_offline)) continue;
    const bool is_known = supported.empty() ? word != "groups" : has(supported, word);
    if (is_known || !options_.scopes.empty()) words.push_back(word);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

void Provider::begin_code_flow(const Challenge& challenge, Done<std::string> done) {
  when_discovered<std::string>(std::move(done), [this, challenge](const Done<std::string>& answer) {
    answer(net::with_query(string_at(metadata_, {"authorization_endpoint"}),
                           {{"response_type", "code"},
                            {"client_id", options_.client_id},
                            {"redirect_uri", redirect_uri_},
                            {"scope", scopes(false)},
                            {"state", challenge.state},
                            {"nonce", challenge.nonce},
                            {"code_challenge", net::to_base64url(net::sha256(challenge.verifier))},
                            {"code_challenge_method", "S256"}}));
  });
}

void Provider::redeem_code(const std::string& code, const Challenge& challenge, Done<Proof> done) {
  redeem({{"grant_type", "authorization_code"},
          {"code", code},
          {"redirect_uri", redirect_uri_},
          {"code_verifier", challenge.verifier}},
         challenge.nonce, std::move(done));
}

void Provider::begin_device_flow(Done<Json> done) {
  when_discovered<Json>(std::move(done), [this](Done<Json> answer) {
    const std::string& address = string_at(metadata_, {"device_authorization_endpoint"});
    if (address.empty())
      return answer(std::unexpected(Refusal{true, "the provider has no device flow, by which a terminal signs in"}));
    post(address, {{"scope", scopes(true)}}, std::move(answer));
  });
}

void Provider::redeem_device_code(const std::string& code, Done<Proof> done) {
  redeem({{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"}, {"device_code", code}}, "", std::move(done));
}

void Provider::refresh(const std::string& refresh_token, Done<Proof> done) {
  redeem({{"grant_type", "refresh_token"}, {"refresh_token", refresh_token}}, "", std::move(done));
}

void Provider::redeem(net::Query form, const std::string& nonce, Done<Proof> done) {
  when_discovered<Proof>(std::move(done), [this, form = std::move(form), nonce](const Done<Proof>& answer) {
    const bool is_refresh = form.contains("refresh_token");
    post(string_at(metadata_, {"token_endpoint"}), form, [=, this](const Answer<Json>& tokens) {
      if (!tokens) return answer(std::unexpected(tokens.error()));
      if (string_at(*tokens, {"id_token"}).empty()) {
        if (is_refresh) return answer(Proof{.refresh_token = string_at(*tokens, {"refresh_token"})});
        return answer(std::unexpected(Refusal{true, "the provider has given no ID token"}));
      }
      if (verified_payload(string_at(*tokens, {"id_token"}), keys_)) return answer(proof_of(*tokens, nonce));
      // The provider may have new keys.
      fetch_keys([=, this](const Answer<void>& fetched) {
        answer(fetched ? proof_of(*tokens, nonce) : std::unexpected(fetched.error()));
      });
    });
  });
}

Answer<Proof> Provider::proof_of(const Json& tokens, const std::string& nonce) const {
  const Result<Json> claims = verified_payload(string_at(tokens, {"id_token"}), keys_);
  if (!claims) return unfit(claims.error());
  Result<Person> person = person_of(*claims, options_, nonce, system::now());
  if (!person) return unfit(person.error());
  return Proof{std::move(*person), string_at(tokens, {"refresh_token"})};
}

}  // namespace berth::sign_in
