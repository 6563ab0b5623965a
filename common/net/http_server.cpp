#include "common/net/http_server.h"

#include <fmt/format.h>

#include <optional>

#include "common/net/http_parser.h"
#include "common/system/log.h"

namespace berth::net {
namespace {

/// Above this many unsent bytes, the writer of a stream is asked to hold back.
constexpr std::size_t high_water_bytes = 262144;
/// Connections beyond the limit that are kept long enough to be told so.
constexpr std::size_t max_refusals = 64;
/// Such a body is taken however much others hold, so that they cannot shut out ordinary requests.
constexpr std::size_t small_body_bytes = 65536;
/// How long a finished connection waits for its client to close it.
constexpr Duration linger_limit = std::chrono::seconds(2);

}  // namespace

/// Serves the requests of one client in turn. The server owns it.
class ServerConnection : public std::enable_shared_from_this<ServerConnection> {
 public:
  ServerConnection(HttpServer& server, std::unique_ptr<Stream> stream)
      : server_(server), stream_(std::move(stream)), timer_(server.loop_) {}

  void start(bool is_one_too_many) {
    stream_->set_stall_limit(limits().client_timeout);
    drop_after(limits().client_timeout);
    stream_->accept(server_.tls_, [this, is_one_too_many](const Result<>& accepted) {
      if (!accepted) {
        // Port probes connect and leave, which is not worth a warning.
        log::write(stream_->is_at_end() ? log::Level::debug : log::Level::warning, "refused a connection",
                   {{"client", stream_->peer().address.str()}, {"error", accepted.error()}});
        return drop();
      }
      if (is_one_too_many)
        return refuse(503, fmt::format("over the limit of {} connections", limits().max_connections));
      await_request();
    });
  }

  void respond(const Response& response, bool is_private = false) {
    if (!stream_) return;
    const bool has_body = response.status != 204 && response.status != 304;
    write_head(response.status, response.headers, is_private,
               has_body ? fmt::format("Content-Length: {}\r\n", response.body.size()) : "");
    if (has_body && !is_head_) stream_->write(response.body);
    finish_response();
  }

  void begin_stream(int status, const Headers& headers, bool is_private, system::Task on_gone) {
    on_gone_ = std::move(on_gone);
    if (!stream_) return;
    phase_ = Phase::streaming;
    // Without chunks, only closing can tell where the body ends.
    keeps_alive_ = keeps_alive_ && knows_chunks_;
    write_head(status, headers, is_private, knows_chunks_ ? "Transfer-Encoding: chunked\r\n" : "");
    if (is_stopping_ || is_head_) return timer_.start({}, [this] { abandon_stream(); });
    discard_input();
  }

  bool write_chunk(std::string_view bytes) {
    if (!stream_ || phase_ != Phase::streaming || is_head_) return false;
    if (stream_->unsent() > limits().max_unsent_bytes) {
      // Not at once, because the writer may be going through the very list that `on_gone` changes.
      phase_ = Phase::closing;
      drop_after({});
      return false;
    }
    if (!knows_chunks_) {
      stream_->write(bytes);
    } else if (!bytes.empty()) {
      stream_->write(fmt::format("{:x}\r\n", bytes.size()));
      stream_->write(bytes);
      stream_->write("\r\n");
    }
    return stream_->unsent() < high_water_bytes;
  }

  void when_drained(system::Task task) {
    if (!stream_ || phase_ != Phase::streaming) return;
    stream_->flush([this, task = std::move(task)](const Result<>& flushed) mutable {
      if (!flushed) return drop();
      if (phase_ == Phase::streaming) task();
    });
  }

  void end_stream() {
    const system::Task unused = std::exchange(on_gone_, nullptr);
    if (!stream_ || phase_ != Phase::streaming) return;
    if (!is_head_ && knows_chunks_) stream_->write("0\r\n\r\n");
    finish_response();
  }

  std::shared_ptr<Channel> upgrade(const Request& request, ChannelLimits channel_limits) {
    if (!stream_) return nullptr;
    auto channel = accept_channel(server_.loop_, std::move(stream_), request, channel_limits);
    drop();
    return channel;
  }

  void stop() {
    is_stopping_ = true;
    if (phase_ == Phase::idle) drop();
    if (phase_ == Phase::streaming) timer_.start({}, [this] { abandon_stream(); });
  }

  /// Cuts the connection and says nothing to anybody.
  void cut() {
    timer_.cancel();
    stream_.reset();
    hold(0);
  }

  void drop() {
    const auto self = shared_from_this();
    cut();
    server_.forget(*this);
    if (on_gone_) std::exchange(on_gone_, nullptr)();
  }

 private:
  enum class Phase { idle, reading, answering, streaming, closing };

  [[nodiscard]] const ServerLimits& limits() const { return server_.limits_; }

  void hold(std::size_t bytes) {
    // A connection that was cut may outlive its server.
    if (bytes != held_bytes_) server_.held_bytes_ += bytes - std::exchange(held_bytes_, bytes);
  }

  void drop_after(Duration delay) {
    timer_.start(delay, [this] { drop(); });
  }

  void await_request() {
    if (is_stopping_) return close();
    phase_ = Phase::idle;
    is_head_ = false;
    has_sent_continue_ = false;
    parser_.emplace(HttpParser::Expect::request, limits().max_header_bytes);
    drop_after(limits().idle_timeout);
    if (stream_->input().empty()) return read_request();
    on_request_input();
  }

  void read_request() {
    stream_->read([this](const Result<>& result) { result ? on_request_input() : drop(); });
  }

  void on_request_input() {
    if (std::exchange(phase_, Phase::reading) == Phase::idle) {
      timer_.start(limits().client_timeout,
                   [this] { refuse(408, "the request took over " + format_duration(limits().client_timeout)); });
    }
    const Result<std::size_t> used = parser_->feed(stream_->input());
    HttpParser::Message& message = parser_->message();
    if (!used) return refuse(message.is_head_too_large ? 431 : 400, used.error().message);
    stream_->consume(*used);
    if (message.content_length.value_or(message.body.size()) > limits().max_body_bytes) {
      return refuse(413, fmt::format("the request's body is over {} bytes", limits().max_body_bytes));
    }
    hold(message.body.size());
    if (held_bytes_ > small_body_bytes && server_.held_bytes_ > limits().max_held_bytes) {
      return refuse(503, fmt::format("the requests under way are over {} bytes together", limits().max_held_bytes));
    }
    if (message.is_complete) return hand_over(message);
    if (message.has_head && !std::exchange(has_sent_continue_, true) &&
        equal_ignoring_case(header(message.headers, "Expect"), "100-continue")) {
      stream_->write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    read_request();
  }

  void hand_over(HttpParser::Message& message) {
    const std::string_view target = message.target;
    const std::size_t mark = target.find('?');
    Result<std::string> path = unescape(target.substr(0, mark));
    Result<Query> query = parse_query(mark == std::string_view::npos ? "" : target.substr(mark + 1));
    if (!path || !query) return refuse(400, (path ? query.error() : path.error()).message);
    timer_.cancel();
    phase_ = Phase::answering;
    is_head_ = message.method == "HEAD";
    knows_chunks_ = message.knows_chunks;
    keeps_alive_ = message.keeps_alive && !server_.is_draining_;
    Request request{std::move(message.method), std::move(message.target), std::move(message.headers),
                    std::move(message.body)};
    const auto self = shared_from_this();
    server_.handler_(
        std::make_shared<Exchange>(self, std::move(request), std::move(*path), std::move(*query), stream_->peer()));
  }

  void refuse(int status, const std::string& why) {
    keeps_alive_ = false;
    drop_after(limits().client_timeout);
    discard_input();
    parser_.reset();
    Response response = text_response(status, why + '\n');
    if (status == 503) response.headers.emplace_back("Retry-After", "1");
    respond(response);
  }

  void write_head(int status, const Headers& headers, bool is_private, std::string_view framing) {
    const bool adds_no_store = is_private && header(headers, "Cache-Control").empty();
    stream_->write(fmt::format("HTTP/1.1 {} {}\r\n{}{}{}Connection: {}\r\n\r\n", status, reason_phrase(status),
                               format_headers(headers), adds_no_store ? "Cache-Control: no-store\r\n" : "", framing,
                               keeps_alive_ && !is_stopping_ ? "keep-alive" : "close"));
  }

  /// The next request is read only when this answer has left, so a client that never reads cannot pile answers up.
  void finish_response() {
    hold(0);
    phase_ = Phase::answering;
    stream_->flush([this](const Result<>& flushed) {
      if (!flushed) return drop();
      keeps_alive_ ? await_request() : close();
    });
  }

  void abandon_stream() {
    const auto self = shared_from_this();
    system::Task on_gone = std::exchange(on_gone_, nullptr);
    keeps_alive_ = false;
    end_stream();
    if (on_gone) on_gone();
  }

  /// Closing with input unread would reset the connection, and the client could lose the answer.
  void close() {
    phase_ = Phase::closing;
    stream_->shut_down_output();
    drop_after(linger_limit);
    discard_input();
  }

  /// Reads only to learn when the client leaves.
  void discard_input() {
    stream_->consume(stream_->input().size());
    stream_->read([this](const Result<>& result) {
      if (!result) return drop();
      keeps_alive_ = false;  // Part of a request may be lost now.
      discard_input();
    });
  }

  HttpServer& server_;
  std::unique_ptr<Stream> stream_;
  system::Timer timer_;
  std::optional<HttpParser> parser_;
  system::Task on_gone_;
  Phase phase_ = Phase::idle;
  std::size_t held_bytes_ = 0;
  bool is_head_ = false;
  bool keeps_alive_ = false;
  bool knows_chunks_ = true;
  bool has_sent_continue_ = false;
  bool is_stopping_ = false;
};

Exchange::Exchange(std::weak_ptr<ServerConnection> connection, Request request, std::string path, Query query,
                   Peer peer)
    : request(std::move(request)),
      path(std::move(path)),
      query(std::move(query)),
      peer(std::move(peer)),
      connection_(std::move(connection)) {}

Exchange::~Exchange() {
  if (connection_.expired()) return;
  is_streaming_ ? end_stream() : respond(text_response(500, "the request was dropped\n"));
}

std::string Exchange::parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

void Exchange::respond(const Response& response) {
  require(!is_streaming_, "a request gets one answer");
  if (const auto connection = std::exchange(connection_, {}).lock()) connection->respond(response, is_private_);
}

void Exchange::begin_stream(int status, const Headers& headers, system::Task on_gone) {
  require(!std::exchange(is_streaming_, true), "a request gets one answer");
  if (const auto connection = connection_.lock())
    connection->begin_stream(status, headers, is_private_, std::move(on_gone));
}

bool Exchange::write(std::string_view bytes) {
  const auto connection = connection_.lock();
  return connection && connection->write_chunk(bytes);
}

void Exchange::when_drained(system::Task task) {
  if (const auto connection = connection_.lock()) connection->when_drained(std::move(task));
}

void Exchange::end_stream() {
  require(is_streaming_, "only a stream that has begun can end");
  if (const auto connection = std::exchange(connection_, {}).lock()) connection->end_stream();
}

std::shared_ptr<Channel> Exchange::upgrade(ChannelLimits limits) {
  if (!is_channel_request(request)) {
    respond({426, {{"Upgrade", "websocket"}, {"Sec-WebSocket-Version", "13"}}, "this path takes only websockets\n"});
    return nullptr;
  }
  const auto connection = std::exchange(connection_, {}).lock();
  std::shared_ptr<Channel> channel = connection ? connection->upgrade(request, limits) : nullptr;
  if (channel && observer_) observer_(channel);
  return channel;
}

void Exchange::cut_stream() {
  if (!is_streaming_) return;
  if (const auto connection = std::exchange(connection_, {}).lock()) connection->drop();
}

HttpServer::HttpServer(system::EventLoop& loop, Tls tls, Handler handler, ServerLimits limits)
    : loop_(loop), tls_(std::move(tls)), handler_(std::move(handler)), limits_(limits), grace_(loop) {}

HttpServer::~HttpServer() {
  for (const auto& [key, connection] : connections_) connection->cut();
}

Result<std::unique_ptr<HttpServer>> HttpServer::listen(system::EventLoop& loop, const Address& address, Tls tls,
                                                       Handler handler, ServerLimits limits) {
  std::unique_ptr<HttpServer> server(new HttpServer(loop, std::move(tls), std::move(handler), limits));
  auto listener = Listener::open(loop, address, std::bind_front(&HttpServer::adopt, server.get()));
  if (!listener) return std::unexpected(listener.error());
  server->port_ = (*listener)->port();
  server->listener_ = std::move(*listener);
  return server;
}

void HttpServer::adopt(std::unique_ptr<Stream> stream) {
  if (taker_) return taker_(std::move(stream));
  if (connections_.size() >= limits_.max_connections + max_refusals) return;
  const auto connection = std::make_shared<ServerConnection>(*this, std::move(stream));
  connections_.emplace(connection.get(), connection);
  connection->start(connections_.size() > limits_.max_connections);
}

void HttpServer::forget(ServerConnection& connection) {
  connections_.erase(&connection);
  if (on_stopped_ && connections_.empty()) finish_stopping_in({});
}

void HttpServer::stop(Duration grace, system::Task done) {
  listener_.reset();
  on_stopped_ = std::move(done);
  finish_stopping_in(connections_.empty() ? Duration() : grace);
  for (const auto& [key, connection] : auto(connections_)) connection->stop();
}

void HttpServer::finish_stopping_in(Duration delay) {
  grace_.start(delay, [this] {
    system::Task done = std::exchange(on_stopped_, nullptr);
    for (const auto& [key, connection] : auto(connections_)) connection->drop();
    if (done) done();
  });
}

}  // namespace berth::net
