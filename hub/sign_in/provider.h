#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "common/net/http_client.h"
#include "hub/sign_in/claims.h"

namespace berth::sign_in {

struct Refusal {
  /// The provider, or what it gave, says no. Otherwise there was no answer to go by, and another try may get one.
  bool is_final = false;
  std::string message;
  /// The provider's OAuth error, such as `authorization_pending`, if it gave one.
  std::string code;
};

template <class T>
using Answer = std::expected<T, Refusal>;

/// What the provider gives for a code or a refresh token.
struct Proof {
  /// Only a refresh may come without.
  std::optional<Person> person;
  /// May be empty.
  std::string refresh_token;
};

/// What ties one code flow to one browser.
struct Challenge {
  std::string state;
  std::string nonce;
  std::string verifier;
};

/// The hub as a client of the provider. It takes ID tokens only from the provider's own answers, and checks each.
class Provider {
 public:
  template <class T>
  using Done = std::function<void(const Answer<T>&)>;

  /// It does not call the provider yet, so the hub starts while that is down.
  [[nodiscard]] static Result<std::unique_ptr<Provider>> create(system::EventLoop& loop, const Options& options,
                                                                std::string redirect_uri);

  /// Gives the address to which the browser is sent.
  void begin_code_flow(const Challenge& challenge, Done<std::string> done);
  void redeem_code(const std::string& code, const Challenge& challenge, Done<Proof> done);
  /// Gives the provider's device authorization response.
  void begin_device_flow(Done<Json> done);
  void redeem_device_code(const std::string& code, Done<Proof> done);
  void refresh(const std::string& refresh_token, Done<Proof> done);

 private:
  Provider(system::EventLoop& loop, Options options, std::string redirect_uri, net::Tls tls)
      : loop_(loop), options_(std::move(options)), redirect_uri_(std::move(redirect_uri)), tls_(std::move(tls)) {}

  /// Runs `next` once the metadata and the keys are fresh, or else gives `done` the reason.
  template <class T>
  void when_discovered(Done<T> done, std::function<void(Done<T>)> next);
  void discover();
  void fetch_keys(Done<void> done);
  void redeem(net::Query form, const std::string& nonce, Done<Proof> done);
  [[nodiscard]] Answer<Proof> proof_of(const Json& tokens, const std::string& nonce) const;
  /// With the client's credentials.
  void post(const std::string& address, net::Query form, Done<Json> done);
  void send(const std::string& address, net::Request request, Done<Json> done);
  [[nodiscard]] std::string scopes(bool is_offline) const;

  system::EventLoop& loop_;
  Options options_;
  std::string redirect_uri_;
  net::Tls tls_;
  /// By `host:port`.
  std::map<std::string, net::HttpClient> clients_;
  Json metadata_;
  Json keys_;
  /// By `uptime`.
  Duration fresh_until_ = Duration::min();
  std::vector<Done<void>> awaiting_discovery_;
};

}  // namespace berth::sign_in
