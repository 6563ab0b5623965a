#include "common/kube/client.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

namespace berth::kube {
namespace {

using Seconds = std::chrono::duration<double>;

Result<net::Tls> tls_for(const Config& config, const net::Identity& identity) {
  if (!config.server.is_secure) return nullptr;
  net::ClientTls settings = config.tls;
  settings.identity = identity;
  return net::TlsContext::for_client(settings);
}

/// Reviews of tokens and of access are posted, but store nothing.
bool could_change_something(const net::Request& request) {
  return request.method != "GET" && !request.target.starts_with("/apis/authentication.k8s.io/") &&
         !request.target.starts_with("/apis/authorization.k8s.io/");
}

}  // namespace

struct Client::Call {
  net::Request request;
  Done done;
  bool is_second_try = false;
  /// Set for a stream, whose caller is then this call's only owner.
  OnLine on_line;
  OnOpen on_open;
  Duration silence_limit{};
  std::shared_ptr<net::Valve> valve;
  system::Subscription stream;
};

struct Client::Dialling {
  net::Request request;
  net::ChannelLimits limits;
  std::function<void(net::Dialled)> done;
  bool is_second_try = false;
  system::Subscription attempt;
};

Result<std::unique_ptr<Client>> Client::create(system::EventLoop& loop, Config config, ClientOptions options) {
  Result<net::Tls> own = tls_for(config, config.tls.identity);
  if (!own) return std::unexpected(own.error());
  Result<net::Tls> anonymous = config.tls.identity == net::Identity{} ? own : tls_for(config, {});
  if (!anonymous) return std::unexpected(anonymous.error());
  options.burst = std::max(options.burst, 1);
  return std::unique_ptr<Client>(
      new Client(loop, std::move(config), std::move(options), std::move(*own), std::move(*anonymous)));
}

Client::Client(system::EventLoop& loop, Config config, ClientOptions options, net::Tls own, net::Tls anonymous)
    : loop_(loop),
      config_(std::move(config)),
      options_(std::move(options)),
      credentials_(loop, config_),
      own_tls_(std::move(own)),
      own_(loop, config_.server.address, own_tls_, options_.limits, config_.proxy),
      anonymous_(loop, config_.server.address, std::move(anonymous), options_.limits, config_.proxy),
      allowance_(options_.burst),
      allowance_at_(system::uptime()),
      throttle_timer_(loop) {}

Client::~Client() = default;

void Client::send(net::Request request, Done done) {
  auto call = std::make_shared<Call>(Call{std::move(request), std::move(done)});
  if (options_.qps <= 0) return authenticate(call);
  throttled_.push_back(std::move(call));
  if (!throttle_timer_.is_pending()) release_throttled();
}

void Client::release_throttled() {
  const Duration now = system::uptime();
  const double earned = Seconds(now - std::exchange(allowance_at_, now)).count() * options_.qps;
  allowance_ = std::min<double>(options_.burst, allowance_ + earned);
  for (; !throttled_.empty() && allowance_ >= 1; throttled_.pop_front()) {
    allowance_ -= 1;
    authenticate(throttled_.front());
  }
  if (throttled_.empty()) return;
  throttle_timer_.start(std::chrono::ceil<Duration>(Seconds((1 - allowance_) / options_.qps)),
                        [this] { release_throttled(); });
}

system::Subscription Client::stream(net::Request request, Duration silence_limit, OnLine on_line, Done done,
                                    OnOpen on_open, std::shared_ptr<net::Valve> valve) {
  auto call = std::make_shared<Call>(Call{std::move(request), std::move(done), false, std::move(on_line),
                                          std::move(on_open), silence_limit, std::move(valve)});
  authenticate(call);
  return call;
}

void Client::authenticate(const std::shared_ptr<Call>& call) {
  const std::shared_ptr<Call> keep = call->on_line ? nullptr : call;
  credentials_.get([this, keep, weak = std::weak_ptr(call)](const Result<Credential>& credential) {
    Result<> ready = credential ? use_identity(credential->identity) : std::unexpected(credential.error());
    if (keep && options_.leader_lease != nullptr && options_.leader_lease->has_lapsed() &&
        could_change_something(keep->request))
      ready = fail(system::lapsed_lease);
    if (const auto wanted = weak.lock(); wanted && ready) return transmit(wanted, credential->token);
    loop_.post(lifetime_.guard([keep, weak, ready] {
      if (const auto wanted = weak.lock()) wanted->done(std::unexpected(ready.error()));
    }));
  });
}

void Client::transmit(const std::shared_ptr<Call>& call, const std::string& token) {
  const std::shared_ptr<Call> keep = call->on_line ? nullptr : call;
  auto answered = [this, keep, weak = std::weak_ptr(call), token](Result<net::Response> response) {
    const std::shared_ptr<Call> wanted = weak.lock();
    if (response && response->status == 401 && !std::exchange(wanted->is_second_try, true) &&
        credentials_.reject(token)) {
      return authenticate(wanted);
    }
    wanted->done(std::move(response));
  };
  if (keep) return own_.send(dress(call->request, token), std::move(answered));
  call->stream = own_.stream(dress(call->request, token), call->silence_limit, call->on_line, std::move(answered),
                             call->on_open, call->valve);
}

system::Subscription Client::dial(net::Request request, net::ChannelLimits limits,
                                  std::function<void(net::Dialled)> done) {
  auto dialling = std::make_shared<Dialling>(Dialling{std::move(request), limits, std::move(done)});
  dial(dialling);
  return dialling;
}

void Client::dial(const std::shared_ptr<Dialling>& dialling) {
  credentials_.get([this, weak = std::weak_ptr(dialling)](const Result<Credential>& credential) {
    const Result<> ready = credential ? use_identity(credential->identity) : std::unexpected(credential.error());
    const std::shared_ptr<Dialling> wanted = weak.lock();
    if (!wanted || !ready) {
      return loop_.post(lifetime_.guard([weak, ready] {
        if (const auto still = weak.lock()) still->done(std::unexpected(net::DialError{0, ready.error().message}));
      }));
    }
    auto on_dialled = [this, weak, token = credential->token](net::Dialled dialled) {
      const std::shared_ptr<Dialling> still = weak.lock();
      if (dialled || dialled.error().status == 0) return still->done(std::move(dialled));
      net::DialError& error = dialled.error();
      if (error.status == 401 && !std::exchange(still->is_second_try, true) && credentials_.reject(token))
        return dial(still);
      error.message = failure_message(net::Response{error.status, {}, error.body});
      still->done(std::move(dialled));
    };
    net::Request request = dress(wanted->request, credential->token);
    wanted->attempt = net::dial_channel(loop_, {config_.server.is_secure, config_.server.address, request.target},
                                        own_tls_, std::move(request.headers), wanted->limits,
                                        lifetime_.guard(std::move(on_dialled)), config_.proxy);
  });
}

Result<> Client::use_identity(const net::Identity& identity) {
  if (identity == config_.tls.identity) return {};
  Result<net::Tls> tls = tls_for(config_, identity);
  if (!tls) return std::unexpected(tls.error());
  own_.set_tls(own_tls_ = std::move(*tls));
  config_.tls.identity = identity;
  return {};
}

void Client::send_as(const std::string& token, net::Request request, Done done) {
  anonymous_.send(dress(std::move(request), token), std::move(done));
}

system::Subscription Client::stream_as(const std::string& token, net::Request request, Duration silence_limit,
                                       OnLine on_line, Done done, OnOpen on_open) {
  return anonymous_.stream(dress(std::move(request), token), silence_limit, std::move(on_line), std::move(done),
                           std::move(on_open));
}

net::Request Client::dress(net::Request request, const std::string& token) const {
  net::Headers& headers = request.headers;
  const auto default_to = [&](const char* name, const std::string& value) {
    if (net::header(headers, name).empty()) headers.emplace_back(name, value);
  };
  std::erase_if(headers, [](const auto& one) { return net::equal_ignoring_case(one.first, "Authorization"); });
  if (!token.empty()) headers.emplace_back("Authorization", "Bearer " + token);
  default_to("User-Agent", options_.user_agent);
  default_to("Accept", "application/json");
  if (!request.body.empty()) default_to("Content-Type", "application/json");
  request.target.insert(0, config_.server.target);
  return request;
}

std::string failure_message(const Result<net::Response>& response) {
  if (!response) return response.error().message;
  const Json status = parse_json(response->body).value_or(Json());
  const std::string& message = string_at(status, {"message"});
  const std::string_view body = response->body;
  return message.empty() ? fmt::format("HTTP {}: {:.300}", response->status, body.substr(0, body.find('\n'))) : message;
}

Duration retry_after(const net::Response& response) {
  const std::string_view text = net::header(response.headers, "Retry-After");
  int seconds = response.status == 429 ? 1 : 0;
  std::from_chars(text.begin(), text.end(), seconds);
  return std::clamp(std::chrono::seconds(seconds), {}, longest_retry_after);
}

Result<Json> json_of(const Result<net::Response>& response) {
  if (!response || !response->is_ok()) return fail(failure_message(response));
  return parse_json(response->body);
}

net::Request merge_patch_request(std::string target, std::string patch) {
  return {"PATCH", std::move(target), {{"Content-Type", "application/merge-patch+json"}}, std::move(patch)};
}

}  // namespace berth::kube
