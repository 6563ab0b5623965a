#include "hub/delivery/webhook.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <sstream>

#include "common/net/tls/crypto.h"

namespace berth::notifications {
namespace {

constexpr std::string_view key_prefix = "whsec_";
constexpr std::size_t shortest_key = 24;

Result<std::vector<std::string>> keys_in(const Secret& secret) {
  std::vector<std::string> keys;
  std::istringstream words(secret.signing_key);
  for (std::string word; words >> word;) {
    Result<std::string> key = net::from_base64(word.substr(word.starts_with(key_prefix) ? key_prefix.size() : 0));
    if (!key || key->size() < shortest_key)
      return fail(fmt::format("The signingKey in {} must be {} and at least {} random bytes in base64", secret.origin,
                              key_prefix, shortest_key));
    keys.push_back(std::move(*key));
  }
  return keys;
}

/// The header has a number of seconds or a date.
Duration retry_after(const net::Response& response, Time now) {
  const std::string text(net::header(response.headers, "Retry-After"));
  std::uint32_t seconds = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ec == std::errc())
    return std::chrono::seconds(seconds);
  std::tm date{};
  if (strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) return {};
  return std::max(Duration{}, Time(std::chrono::seconds(timegm(&date))) - now);
}

}  // namespace

Result<Webhook> Webhook::of(const api::NotificationDestinationSpec& spec, const Secret& secret) {
  const bool is_url_secret = spec.url.empty();
  const std::string& text = is_url_secret ? secret.url : spec.url;
  if (text.empty()) return fail("There is no url in " + secret.origin);
  Result<net::Url> url = net::parse_url(text);
  if (!url || !text.starts_with("http"))
    return fail(fmt::format("The url in {} must be like https://HOST/PATH, without spaces, a user name or a password",
                            is_url_secret ? secret.origin : "its spec"));
  Result<std::vector<std::string>> keys = keys_in(secret);
  if (!keys) return std::unexpected(keys.error());
  if (keys->empty() && spec.format == api::NotificationFormat::json)
    return fail("There is no signingKey in " + secret.origin);
  return Webhook{std::move(*url), is_url_secret, std::move(*keys)};
}

net::Request Webhook::request(const std::string& id, std::string body, Time now) const {
  const std::string timestamp = std::to_string(now.time_since_epoch() / std::chrono::seconds(1));
  net::Headers headers = {{"Content-Type", "application/json"},
                          {"User-Agent", "berth-hub"},
                          {"webhook-id", id},
                          {"webhook-timestamp", timestamp}};
  std::string signatures;
  for (const std::string& key : keys) {
    signatures += signatures.empty() ? "v1," : " v1,";
    signatures += net::to_base64(net::hmac_sha256(key, fmt::format("{}.{}.{}", id, timestamp, body)));
  }
  if (!signatures.empty()) headers.emplace_back("webhook-signature", std::move(signatures));
  return {"POST", url.target.empty() ? "/" : url.target, std::move(headers), std::move(body)};
}

Outcome Webhook::outcome_of(const Result<net::Response>& answer, Time now) const {
  if (!answer) {
    std::string cause = answer.error().message;
    // The client begins with the address, and names it nowhere else.
    if (const std::string address = url.address.str() + ": "; is_url_secret && cause.starts_with(address))
      cause.erase(0, address.size());
    return {Outcome::Kind::failed, "The receiver gave no answer: " + cause};
  }
  if (answer->is_ok()) return {};
  const int status = answer->status;
  const bool is_rejection = status == 400 || status == 413 || status == 422;
  return {is_rejection ? Outcome::Kind::rejected : Outcome::Kind::failed,
          fmt::format("The receiver answered with HTTP {}{}", status,
                      status / 100 == 3 ? ", and redirects are not followed" : ""),
          retry_after(*answer, now)};
}

}  // namespace berth::notifications
