#include "common/net/websocket.h"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace berth::net {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;
using beast::error_code;

/// How long a closing channel tries to get its reason across.
constexpr Duration shutdown_hook_limit = std::chrono::seconds(5);
constexpr std::size_t read_step_bytes = 65536;
constexpr std::size_t most_unread_pongs = 10'000;

/// Shows a `Stream` to Beast. A write is queued whole and at once, so Beast's blocking calls never block, and their
/// frames cannot mingle with the pongs that a pending read sends.
class Transport {
 public:
  using executor_type = asio::io_context::executor_type;
  using Completion = std::move_only_function<void(error_code, std::size_t)>;

  Transport(system::EventLoop& loop, std::unique_ptr<Stream> stream) : stream(std::move(stream)), loop_(loop) {}

  executor_type get_executor() { return loop_.context().get_executor(); }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    error = {};
    for (const asio::const_buffer buffer : beast::buffers_range_ref(buffers)) {
      if (stream) stream->write({static_cast<const char*>(buffer.data()), buffer.size()});
    }
    return beast::buffer_bytes(buffers);
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    // Beast answers each ping, and counts on this call to hold it back while the peer does not read.
    unread_pongs_ = stream && stream->unsent() > 0 ? unread_pongs_ + 1 : 0;
    if (unread_pongs_ > most_unread_pongs) {
      fault = "the peer sends pings and does not read the answers";
      return complete_later(std::forward<Handler>(handler), asio::error::connection_aborted, 0);
    }
    error_code error;
    const std::size_t count = write_some(buffers, error);
    complete_later(std::forward<Handler>(handler), error, count);
  }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    const asio::mutable_buffer first = beast::buffers_front(buffers);
    read(first, std::forward<Handler>(handler));
  }

  // Beast's concept of a blocking stream asks for these, but nothing calls them.
  template <class Buffers>
  std::size_t write_some(const Buffers&);
  template <class Buffers>
  std::size_t read_some(const Buffers&);
  template <class Buffers>
  std::size_t read_some(const Buffers&, error_code&);

  template <class Handler>
  friend void async_teardown(beast::role_type, Transport& transport, Handler&& handler) {
    transport.flush(
        [handler = std::forward<Handler>(handler)](error_code error, std::size_t) mutable { handler(error); });
  }
  friend void beast_close_socket(Transport&) {}

  /// Null once the connection is cut.
  std::unique_ptr<Stream> stream;
  /// Says more than an error code can, such as which TLS alert came.
  std::string fault;

 private:
  void complete_later(Completion done, error_code error, std::size_t count) {
    loop_.post([done = std::move(done), error, count]() mutable { done(error, count); });
  }

  std::size_t take(asio::mutable_buffer into) const {
    const std::size_t count = stream->input().copy(static_cast<char*>(into.data()), into.size());
    stream->consume(count);
    return count;
  }

  void read(asio::mutable_buffer into, Completion done) {
    if (!stream) return complete_later(std::move(done), asio::error::operation_aborted, 0);
    if (!stream->input().empty() || into.size() == 0) return complete_later(std::move(done), {}, take(into));
    stream->read([this, into, done = std::move(done)](const Result<>& result) mutable {
      if (result) return done({}, take(into));
      fault = result.error().message;
      done(asio::error::connection_aborted, 0);
    });
  }

  void flush(Completion done) {
    if (!stream) return complete_later(std::move(done), {}, 0);
    stream->flush([done = std::move(done)](const Result<>&) mutable { done({}, 0); });
  }

  system::EventLoop& loop_;
  std::size_t unread_pongs_ = 0;
};

/// A close frame has room for 123 bytes, and is invalid if they end inside a character.
std::string_view fit_reason(std::string_view reason) {
  std::size_t size = std::min<std::size_t>(reason.size(), 123);
  while (size > 0 && size < reason.size() && (static_cast<unsigned char>(reason[size]) & 0xc0U) == 0x80U) --size;
  return reason.substr(0, size);
}

class BeastChannel final : public Channel, public std::enable_shared_from_this<BeastChannel> {
 public:
  BeastChannel(system::EventLoop& loop, std::unique_ptr<Stream> stream, ChannelLimits limits)
      : loop_(loop), limits_(limits), peer_(stream->peer()), socket_(loop, std::move(stream)), timer_(loop) {
    socket_.auto_fragment(false);
    socket_.read_message_max(0);  // Beast would close without giving a reason.
    socket_.binary(limits.is_binary);
    if (limits.stall_limit > Duration::zero()) transport().stream->set_stall_limit(limits.stall_limit);
  }

  void accept(const Request& request) {
    beast::http::request<beast::http::empty_body> opening(beast::http::verb::get, "/", 11);
    for (const std::string_view name :
         {"Host", "Connection", "Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version"}) {
      opening.set(name, header(request.headers, name));
    }
    socket_.set_option(websocket::stream_base::decorator(
        [](websocket::response_type& response) { response.set(beast::http::field::server, "berth"); }));
    error_code error;
    socket_.accept(opening, error);
    if (error) shut({error.message()});
  }

  void dial(const Url& url, Tls tls, Headers headers, const std::optional<Proxy>& proxy,
            std::move_only_function<void(Dialled)> done) {
    on_dialled_ = std::move(done);
    route_ = url.address.str() + through(proxy);
    peer_.address = url.address;
    socket_.set_option(
        websocket::stream_base::decorator([headers = std::move(headers)](websocket::request_type& request) {
          request.set(beast::http::field::user_agent, "berth");
          for (const auto& [name, value] : headers) request.set(name, value);
        }));
    timer_.start(limits_.connect_timeout,
                 [this] { fail_dial(0, "no answer within " + format_duration(limits_.connect_timeout)); });
    auto on_connected = [this, target = url.target](const Result<>& connected) {
      if (!connected) return fail_dial(0, connected.error().message);
      peer_ = transport().stream->peer();
      shake_hands(target.empty() ? "/" : target);
    };
    transport().stream->connect(url.address, std::move(tls), std::move(on_connected), proxy);
  }

  void start(std::function<void(std::string)> on_message, std::function<void(Closure)> on_close) override {
    on_message_ = std::move(on_message);
    on_close_ = std::move(on_close);
    is_started_ = true;
    if (closure_) return report_closure();
    read();
  }

  void send(std::string_view message) override {
    if (closure_) return;
    if (queued_bytes() > limits_.max_queued_bytes) {
      return close_with(websocket::close_code::try_again_later,
                        fmt::format("the reader is too slow: over {} bytes wait for it", limits_.max_queued_bytes));
    }
    // This fails only while Beast is closing, which the pending read is about to report.
    error_code ignored;
    socket_.write(asio::const_buffer(message.data(), message.size()), ignored);
  }

  void close(std::string reason) override { close_with(websocket::close_code::normal, std::move(reason)); }
  bool is_open() const override { return !closure_; }
  const Peer& peer() const override { return peer_; }

  std::size_t queued_bytes() const override {
    const auto& stream = socket_.next_layer().stream;
    return stream ? stream->unsent() : 0;
  }

  void when_drained(system::Task task) override {
    if (closure_ || !socket_.is_open()) return;
    transport().stream->flush([this, task = std::move(task)](const Result<>& result) mutable {
      if (result && !closure_) task();
    });
  }

  void set_paused(bool is_paused) override {
    is_paused_ = is_paused;
    if (is_paused) timer_.cancel();
    read();
  }

 private:
  Transport& transport() { return socket_.next_layer(); }
  std::string explain(error_code error) { return transport().fault.empty() ? error.message() : transport().fault; }

  void shake_hands(const std::string& target) {
    auto response = std::make_shared<websocket::response_type>();
    socket_.async_handshake(
        *response, peer_.address.str(), target, [this, weak = weak_from_this(), response](error_code error) {
          const auto self = weak.lock();
          if (!self || !on_dialled_) return;
          if (error == websocket::error::upgrade_declined) {
            const auto status = static_cast<int>(response->result_int());
            return fail_dial(status, fmt::format("refused with HTTP {}: {:.1000}", status, response->body()),
                             response->body());
          }
          if (error) return fail_dial(0, explain(error));
          timer_.cancel();
          std::exchange(on_dialled_, nullptr)(self);
        });
  }

  void fail_dial(int status, std::string_view why, std::string body = "") {
    DialError error{status, fmt::format("cannot connect to {}: {}", route_, why), std::move(body)};
    timer_.cancel();
    transport().stream.reset();
    std::exchange(on_dialled_, nullptr)(std::unexpected(std::move(error)));
  }

  void read() {
    if (closure_ || is_paused_ || !is_started_) return;
    if (limits_.silence_limit > Duration::zero()) {
      timer_.start(limits_.silence_limit, [this] {
        close_with(websocket::close_code::going_away, "heard nothing for " + format_duration(limits_.silence_limit));
      });
    }
    if (std::exchange(is_reading_, true)) return;
    socket_.async_read_some(message_, read_step_bytes, [weak = weak_from_this()](error_code error, std::size_t) {
      if (const auto self = weak.lock()) self->on_read(error);
    });
  }

  void on_read(error_code error) {
    is_reading_ = false;
    if (closure_) return;
    if (error == websocket::error::closed) return shut({socket_.reason().reason.c_str(), true});
    if (error) return shut({explain(error)});
    if (socket_.got_binary() && !limits_.is_binary)
      return close_with(websocket::close_code::unknown_data, "only text messages are accepted");
    if (message_.size() > limits_.max_message_bytes) {
      return close_with(websocket::close_code::too_big,
                        fmt::format("a message is over the limit of {} bytes", limits_.max_message_bytes));
    }
    if (socket_.is_message_done()) {
      std::string message(static_cast<const char*>(message_.data().data()), message_.size());
      message_.clear();
      if (message_.capacity() > read_step_bytes) message_.shrink_to_fit();
      on_message_(std::move(message));
    }
    read();
  }

  void close_with(websocket::close_code code, std::string reason) {
    if (closure_) return;
    if (socket_.is_open()) {
      socket_.async_close({code, fit_reason(reason)}, [weak = weak_from_this()](error_code) {
        if (const auto self = weak.lock()) self->transport().stream.reset();
      });
    }
    loop_.after(shutdown_hook_limit, [self = shared_from_this()] { self->transport().stream.reset(); });
    closure_ = Closure{std::move(reason)};
    report_closure();
  }

  void shut(Closure closure) {
    transport().stream.reset();
    closure_ = std::move(closure);
    report_closure();
  }

  void report_closure() {
    timer_.cancel();
    loop_.post([weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self || !self->on_close_) return;
      self->on_message_ = nullptr;
      std::exchange(self->on_close_, nullptr)(*self->closure_);
    });
  }

  system::EventLoop& loop_;
  ChannelLimits limits_;
  Peer peer_;
  /// What was dialled, for messages.
  std::string route_;
  beast::flat_buffer message_;
  websocket::stream<Transport, false> socket_;
  system::Timer timer_;
  std::move_only_function<void(Dialled)> on_dialled_;
  std::function<void(std::string)> on_message_;
  std::function<void(Closure)> on_close_;
  std::optional<Closure> closure_;
  bool is_started_ = false;
  bool is_reading_ = false;
  bool is_paused_ = false;
};

}  // namespace

system::Subscription dial_channel(system::EventLoop& loop, const Url& url, Tls tls, Headers headers,
                                  ChannelLimits limits, std::move_only_function<void(Dialled)> done,
                                  const std::optional<Proxy>& proxy) {
  require(url.is_secure == (tls != nullptr), "TLS settings are given exactly for a secure URL");
  // The subscription lets go of the channel on success, so that the caller alone decides how long that lives.
  auto holder = std::make_shared<std::shared_ptr<BeastChannel>>(
      std::make_shared<BeastChannel>(loop, std::make_unique<Stream>(loop), limits));
  (*holder)->dial(url, std::move(tls), std::move(headers), proxy,
                  [weak = std::weak_ptr(holder), done = std::move(done)](Dialled dialled) mutable {
                    if (dialled) weak.lock()->reset();
                    done(std::move(dialled));
                  });
  return holder;
}

bool is_channel_request(const Request& request) {
  const Headers& headers = request.headers;
  return request.method == "GET" && equal_ignoring_case(header(headers, "Upgrade"), "websocket") &&
         beast::http::token_list(header(headers, "Connection")).exists("upgrade") &&
         header(headers, "Sec-WebSocket-Version") == "13" && header(headers, "Sec-WebSocket-Key").size() == 24;
}

std::shared_ptr<Channel> accept_channel(system::EventLoop& loop, std::unique_ptr<Stream> stream, const Request& request,
                                        ChannelLimits limits) {
  auto channel = std::make_shared<BeastChannel>(loop, std::move(stream), limits);
  channel->accept(request);
  return channel;
}

}  // namespace berth::net
