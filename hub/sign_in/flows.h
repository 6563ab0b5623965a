#pragma once

#include "hub/access/request.h"
#include "hub/sign_in/sessions.h"

namespace berth::sign_in {

inline constexpr std::string_view start_path = "/berth/v1/sign-in/start";
inline constexpr std::string_view callback_path = "/berth/v1/sign-in/callback";
inline constexpr std::string_view device_path = "/berth/v1/sign-in/device";
inline constexpr std::string_view device_token_path = "/berth/v1/sign-in/device/token";

/// The routes that lead from a stranger to a session: the code flow for a browser, and the device flow for a terminal.
/// The hub keeps nothing of a flow that is under way, so strangers cannot fill its memory, and a restart breaks none.
class Flows {
 public:
  /// Both must outlive it.
  Flows(Provider& provider, Sessions& sessions, std::string issuer, std::string origin)
      : provider_(provider), sessions_(sessions), issuer_(std::move(issuer)), origin_(std::move(origin)) {}

  [[nodiscard]] static bool has_route(std::string_view path);
  /// At a path that it has.
  void serve(const access::Call& call);

 private:
  /// A call counts as under way for as long as this is kept.
  using Turn = std::shared_ptr<void>;

  void start(const access::Call& call, const Turn& turn);
  void come_back(const access::Call& call, const Turn& turn);
  void start_device(const access::Call& call, const Turn& turn);
  void poll_device(const access::Call& call, const Turn& turn, const std::string& code);
  [[nodiscard]] net::Response page_of(const Refusal& refusal) const;

  Provider& provider_;
  Sessions& sessions_;
  std::string issuer_;
  std::string origin_;
  Turn turns_ = std::make_shared<char>();
};

}  // namespace berth::sign_in
