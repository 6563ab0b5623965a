#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/net/address/url.h"
#include "common/net/http.h"
#include "common/net/proxy.h"
#include "common/net/tls/tls.h"
#include "common/net/valve.h"
#include "common/system/event_loop.h"

namespace berth::net {

struct ClientLimits {
  /// Further requests wait their turn. A stream's connection does not count while it lasts.
  std::size_t max_connections = 16;
  /// For a whole response, or for one line of a stream.
  std::size_t max_body_bytes = std::size_t{256} << 20;
  Duration connect_timeout = std::chrono::seconds(10);
  /// From when a request has its connection to the end of the response.
  Duration request_timeout = std::chrono::seconds(30);
  /// Shorter than servers' own, so that it is rarely they who close a pooled connection.
  Duration idle_timeout = std::chrono::seconds(30);
};

/// HTTP/1.1 to one server, over a pool of kept-alive connections that grows by a few at a time.
///
/// An error means that no complete answer came, so the request may or may not have taken effect. Only a GET or HEAD
/// is ever sent twice, and only if a pooled connection proved dead before any of the answer. Callbacks never run
/// inside the call that registered them, nor after the client is destroyed, which they may do.
class HttpClient {
 public:
  using Done = std::move_only_function<void(Result<Response>)>;
  using OnLine = std::function<void(std::string_view)>;
  using OnOpen = std::function<void()>;

  HttpClient(system::EventLoop& loop, Address server, Tls tls, ClientLimits limits = {},
             std::optional<Proxy> proxy = {});
  ~HttpClient();

  /// A request may accept gzip, and then gets the body decompressed.
  void send(Request request, Done done);
  /// Hands over a 2xx response's body line by line as it comes, without newlines; `done` then gets no body. Any other
  /// response comes whole. Fails if the server is silent for `silence_limit`. `on_open` is called when a 2xx response
  /// begins. Nothing is read while the valve is shut, and that time is no silence.
  [[nodiscard]] system::Subscription stream(Request request, Duration silence_limit, OnLine on_line, Done done,
                                            OnOpen on_open = nullptr, std::shared_ptr<Valve> valve = nullptr);

  /// Requests from now on use new connections with these settings.
  void set_tls(Tls tls);

 private:
  struct Call;
  class Connection;

  void dispatch();
  /// For a connection whose call is over, or that was closed while idle. A reusable one is in `pool_`.
  void take_back(Connection& connection, bool is_reusable);
  /// Closes a connection, and gives its place to a request that waits.
  void release(Connection& connection);

  system::EventLoop& loop_;
  Address server_;
  Tls tls_;
  ClientLimits limits_;
  std::optional<Proxy> proxy_;
  std::deque<std::unique_ptr<Call>> waiting_;
  std::map<Connection*, std::shared_ptr<Connection>> pool_;
  std::vector<Connection*> idle_;
  /// Those of the pool that are not connected yet.
  std::vector<Connection*> dialling_;
  /// The last new connection came to nothing. Requests then do not wait their turn, only to fail one after another.
  bool is_unreachable_ = false;
  system::Lifetime lifetime_;
};

}  // namespace berth::net
