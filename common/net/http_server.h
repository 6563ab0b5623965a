#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/net/http.h"
#include "common/net/stream.h"
#include "common/net/websocket.h"

namespace berth::net {

struct ServerLimits {
  /// Further clients get 503. Websockets are their owner's to count.
  std::size_t max_connections = 4096;
  std::uint32_t max_header_bytes = 65536;
  std::size_t max_body_bytes = std::size_t{8} << 20;
  /// For the bodies of all requests that are being read or answered. Past it, all but small ones get 503.
  std::size_t max_held_bytes = std::size_t{256} << 20;
  /// The client of a streamed response is dropped when it is further behind than this.
  std::size_t max_unsent_bytes = std::size_t{64} << 20;
  /// For the TLS handshake, for a request from its first byte to its last, and for a client that reads nothing.
  Duration client_timeout = std::chrono::seconds(30);
  /// Longer than the 90 seconds of Go's clients, so that the API server never sends into a closing connection.
  Duration idle_timeout = std::chrono::seconds(120);
};

class ServerConnection;

/// One request and its answer. Keep it for as long as answering takes, and answer in one of three ways: `respond`,
/// `begin_stream` or `upgrade`. Dropping it unanswered sends 500, and dropping it ends a stream. Once the client has
/// gone, every call is harmless.
class Exchange {
 public:
  Exchange(std::weak_ptr<ServerConnection> connection, Request request, std::string path, Query query, Peer peer);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  const Request request;
  /// Unescaped, and without the query.
  const std::string path;
  const Query query;
  const Peer peer;

  /// Empty if the query has no such parameter.
  [[nodiscard]] std::string parameter(std::string_view name) const;

  /// False once the client has gone or the answer is complete.
  [[nodiscard]] bool is_open() const { return !connection_.expired(); }

  /// The answer will say so, unless it has a `Cache-Control` of its own.
  void forbid_caching() { is_private_ = true; }

  void respond(const Response& response);

  /// Begins a response of unknown length. `on_gone` is called if the client leaves, falls too far behind or the server
  /// stops before `end_stream`; it is dropped at the end, so it may hold this exchange and what feeds it.
  void begin_stream(int status, const Headers& headers, system::Task on_gone = nullptr);
  /// Always queues. False asks the writer to hold back until `when_drained`, or means that the stream is over.
  bool write(std::string_view bytes);
  /// Called once nothing is unsent, unless the stream is over first. A later call replaces an earlier one's task.
  void when_drained(system::Task task);
  void end_stream();

  /// Null if the client has gone, or if this is no websocket request, which is then answered with 426.
  [[nodiscard]] std::shared_ptr<Channel> upgrade(ChannelLimits limits = {});
  /// `observer` is shown the channel if `upgrade` makes one.
  void on_upgrade(std::function<void(const std::shared_ptr<Channel>&)> observer) { observer_ = std::move(observer); }

  /// Breaks a stream off, as if its client had gone. Does nothing unless one has begun.
  void cut_stream();

 private:
  /// Empty once the answer is complete, since the connection goes on to other requests.
  std::weak_ptr<ServerConnection> connection_;
  bool is_streaming_ = false;
  bool is_private_ = false;
  std::function<void(const std::shared_ptr<Channel>&)> observer_;
};

/// An HTTP/1.1 server. Destroying it cuts its connections, except those that became channels.
class HttpServer {
 public:
  using Handler = std::function<void(const std::shared_ptr<Exchange>&)>;

  /// An empty host means every interface, and port 0 any free port.
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> listen(system::EventLoop& loop, const Address& address,
                                                                  Tls tls, Handler handler, ServerLimits limits = {});
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  /// For connections from now on.
  void set_tls(Tls tls) { tls_ = std::move(tls); }
  /// While this is set, it gets each new connection in the server's place, before anything is read.
  void divert(std::function<void(std::unique_ptr<Stream>)> taker) { taker_ = std::move(taker); }
  /// Closes each connection after its next answer, so that clients move to another server before this one stops.
  void drain() { is_draining_ = true; }
  /// Stops listening and ends streams. `done` is called when requests under way are answered, or after `grace`.
  void stop(Duration grace, system::Task done);

 private:
  friend class ServerConnection;
  HttpServer(system::EventLoop& loop, Tls tls, Handler handler, ServerLimits limits);
  void adopt(std::unique_ptr<Stream> stream);
  void forget(ServerConnection& connection);
  void finish_stopping_in(Duration delay);

  system::EventLoop& loop_;
  Tls tls_;
  Handler handler_;
  std::function<void(std::unique_ptr<Stream>)> taker_;
  ServerLimits limits_;
  std::uint16_t port_ = 0;
  std::size_t held_bytes_ = 0;
  bool is_draining_ = false;
  std::unique_ptr<Listener> listener_;
  std::map<ServerConnection*, std::shared_ptr<ServerConnection>> connections_;
  system::Timer grace_;
  system::Task on_stopped_;
};

}  // namespace berth::net
