#include "common/net/http_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "common/net/gzip.h"
#include "common/net/http_parser.h"
#include "common/net/stream.h"

namespace berth::net {
namespace {

constexpr std::uint32_t max_head_bytes = 262144;
constexpr std::size_t longest_bulk_line = 65536;
/// A burst of short requests is often over before it has had a handshake each, which cost both ends more than they do.
constexpr std::size_t most_dialling = 4;

bool fits_request_line(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

struct HttpClient::Call {
  [[nodiscard]] bool is_safe_to_repeat() const { return request.method == "GET" || request.method == "HEAD"; }

  Request request;
  Done done;
  Duration timeout{};
  /// Set for a stream, which is wanted only while `subscription` lives. That holds its connection meanwhile.
  OnLine on_line;
  std::weak_ptr<std::shared_ptr<Connection>> subscription;
  OnOpen on_open;
  std::shared_ptr<Valve> valve;
};

/// Carries one call at a time. It reads while idle too, and so notices when the server closes it.
class HttpClient::Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(HttpClient& client)
      : client_(client), client_alive_(client.lifetime_.token()), tls_(client.tls_), timer_(client.loop_) {}

  [[nodiscard]] const Tls& tls() const { return tls_; }

  void start(std::unique_ptr<Call> call) {
    call_ = std::move(call);
    has_answer_begun_ = false;
    searched_ = 0;
    is_reused_ = stream_.has_value();
    if (!fits_request_line(call_->request.method) || !fits_request_line(call_->request.target)) {
      return fail_after({}, "the method or URL is empty, or holds a character that must be escaped");
    }
    if (is_reused_) return send();
    const Duration patience = client_.limits_.connect_timeout;
    const std::string failure = fmt::format("cannot connect{}: ", through(client_.proxy_));
    fail_after(patience, failure + "no answer within " + format_duration(patience));
    stream_.emplace(client_.loop_);
    auto on_connected = [this, failure](const Result<>& connected) {
      if (!connected) return finish(fail(failure + connected.error().message));
      if (client_alive_.expired()) return;
      send();
      client_.is_unreachable_ = false;
      if (std::erase(client_.dialling_, this) > 0) client_.dispatch();
    };
    stream_->connect(client_.server_, tls_, std::move(on_connected), client_.proxy_);
  }

 private:
  void fail_after(Duration delay, std::string why) {
    timer_.start(delay, [this, why = std::move(why)] { finish(fail(why)); });
  }

  void restart_timeout() {
    timer_.start(call_->timeout, [this] { finish(fail("no answer within " + format_duration(call_->timeout))); });
  }

  void send() {
    const Request& request = call_->request;
    std::string head = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}", request.method, request.target,
                                   client_.server_.str(), format_headers(request.headers));
    if (!request.body.empty() || !call_->is_safe_to_repeat()) {
      head += fmt::format("Content-Length: {}\r\n", request.body.size());
    }
    stream_->write(head + "\r\n");
    stream_->write(request.body);
    expect_response();
    restart_timeout();
    // A pooled connection may lead nowhere by now, and a stream's silence limit is long.
    if (const Duration patience = client_.limits_.connect_timeout;
        is_reused_ && call_->on_line && patience < call_->timeout) {
      timer_.start(patience, [this, patience] {
        if (is_wanted()) on_end(Error{"no answer within " + format_duration(patience)});
      });
    }
    read();
  }

  void expect_response() {
    using enum HttpParser::Expect;
    parser_.emplace(call_->request.method == "HEAD" ? response_to_head : response, max_head_bytes);
  }

  void read() {
    stream_->read([this](const Result<>& result) {
      const auto self = shared_from_this();
      if (client_alive_.expired()) return;
      if (!call_) return client_.release(*this);
      if (result) return on_input();
      on_end(result.error());
    });
  }

  void on_input() {
    has_answer_begun_ = true;
    for (;;) {
      const Result<std::size_t> used = parser_->feed(stream_->input());
      if (!used) return finish(std::unexpected(used.error()));
      stream_->consume(*used);
      if (!parser_->message().is_complete || parser_->message().status >= 200) break;
      expect_response();  // That one was provisional.
    }
    HttpParser::Message& message = parser_->message();
    if (is_streaming()) {
      restart_timeout();
      if (!deliver_lines()) return;
    }
    if (message.body.size() > client_.limits_.max_body_bytes) {
      return finish(fail(fmt::format("the response is over {} bytes", client_.limits_.max_body_bytes)));
    }
    if (message.is_complete) return succeed();
    if (!call_->valve || call_->valve->is_open()) return read();
    timer_.cancel();
    call_->valve->when_open([weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self || !self->is_wanted()) return;
      self->restart_timeout();
      self->read();
    });
  }

  void on_end(const Error& error) {
    if (is_reused_ && !has_answer_begun_ && call_->is_safe_to_repeat()) {
      if (call_->on_line) {
        stream_.reset();
        tls_ = client_.tls_;
        return start(std::move(call_));
      }
      client_.waiting_.push_front(std::move(call_));
      return client_.release(*this);
    }
    if (stream_->is_at_end()) parser_->feed_end();
    if (!parser_->message().is_complete) return finish(std::unexpected(error));
    if (!is_streaming() || deliver_lines()) succeed();
  }

  [[nodiscard]] bool is_streaming() { return call_->on_line && parser_->message().status / 100 == 2; }
  [[nodiscard]] bool is_wanted() const {
    return !client_alive_.expired() && !(call_->on_line && call_->subscription.expired());
  }

  /// False if the caller lost interest meanwhile.
  bool deliver_lines() {
    if (call_->on_open) std::exchange(call_->on_open, nullptr)();
    if (!is_wanted()) return false;
    std::string& body = parser_->message().body;
    if (parser_->message().is_complete && !body.empty() && !body.ends_with('\n')) body += '\n';
    std::size_t start = 0;
    for (std::size_t end = body.find('\n', searched_); end != std::string::npos; end = body.find('\n', start)) {
      call_->on_line(std::string_view(body).substr(start, end - start));
      if (!is_wanted()) return false;
      start = end + 1;
    }
    // A stream that can be held back is one of bulk text, in which a line may never end.
    if (call_->valve && body.size() - start >= longest_bulk_line) {
      call_->on_line(std::string_view(body).substr(start));
      if (!is_wanted()) return false;
      start = body.size();
    }
    body.erase(0, start);
    searched_ = body.size();
    return true;
  }

  void succeed() {
    HttpParser::Message& message = parser_->message();
    if (!message.body.empty() && header(message.headers, "Content-Encoding") == "gzip") {
      Result<std::string> plain = gunzip(message.body, client_.limits_.max_body_bytes);
      if (!plain) return finish(std::unexpected(plain.error()));
      message.body = std::move(*plain);
    }
    finish(Response{message.status, std::move(message.headers), std::move(message.body)},
           message.keeps_alive && stream_->input().empty() && stream_->unsent() == 0);
  }

  void finish(Result<Response> result, bool is_reusable = false) {
    const auto self = shared_from_this();
    if (!is_wanted()) return;
    if (!result) result = fail(fmt::format("{}: {}", client_.server_.str(), result.error().message));
    const std::unique_ptr<Call> call = std::move(call_);
    if (call->on_line) {
      call->subscription.lock()->reset();
      is_reusable = is_reusable && client_.pool_.size() < client_.limits_.max_connections;
      if (is_reusable) client_.pool_.emplace(this, self);
    }
    if (is_reusable) {
      timer_.start(client_.limits_.idle_timeout, [this] { client_.release(*this); });
      read();
    } else {
      timer_.cancel();
      stream_.reset();
    }
    // A watch that follows a list gets its connection first, as it would not wait its turn to dial.
    client_.take_back(*this, is_reusable);
    call->done(std::move(result));
    if (!client_alive_.expired()) client_.dispatch();
  }

  HttpClient& client_;
  std::weak_ptr<void> client_alive_;
  Tls tls_;
  system::Timer timer_;
  std::optional<Stream> stream_;
  std::optional<HttpParser> parser_;
  std::unique_ptr<Call> call_;
  /// How much of the unfinished line is known to hold no newline.
  std::size_t searched_ = 0;
  bool is_reused_ = false;
  bool has_answer_begun_ = false;
};

HttpClient::HttpClient(system::EventLoop& loop, Address server, Tls tls, ClientLimits limits,
                       std::optional<Proxy> proxy)
    : loop_(loop), server_(std::move(server)), tls_(std::move(tls)), limits_(limits), proxy_(std::move(proxy)) {}

HttpClient::~HttpClient() = default;

void HttpClient::send(Request request, Done done) {
  waiting_.push_back(std::make_unique<Call>(Call{std::move(request), std::move(done), limits_.request_timeout}));
  dispatch();
}

system::Subscription HttpClient::stream(Request request, Duration silence_limit, OnLine on_line, Done done,
                                        OnOpen on_open, std::shared_ptr<Valve> valve) {
  // The connection keeps itself alive during a callback, so a holder tells whether the caller still does.
  auto holder = std::make_shared<std::shared_ptr<Connection>>();
  auto call = std::make_unique<Call>(Call{std::move(request), std::move(done), silence_limit, std::move(on_line),
                                          holder, std::move(on_open), std::move(valve)});
  if (idle_.empty() || !call->is_safe_to_repeat()) {
    *holder = std::make_shared<Connection>(*this);
  } else {
    *holder = std::move(pool_.extract(idle_.back()).mapped());
    idle_.pop_back();
  }
  (*holder)->start(std::move(call));
  return holder;
}

void HttpClient::set_tls(Tls tls) {
  tls_ = std::move(tls);
  for (Connection* connection : std::exchange(idle_, {})) pool_.erase(connection);
}

void HttpClient::dispatch() {
  const auto may_dial = [this] {
    return pool_.size() < limits_.max_connections && (dialling_.size() < most_dialling || is_unreachable_);
  };
  while (!waiting_.empty() && (!idle_.empty() || may_dial())) {
    if (idle_.empty()) {
      auto fresh = std::make_shared<Connection>(*this);
      dialling_.push_back(fresh.get());
      idle_.push_back(fresh.get());
      pool_.emplace(idle_.back(), std::move(fresh));
    }
    // The one used last is the least likely to have gone stale.
    Connection* connection = idle_.back();
    idle_.pop_back();
    connection->start(std::move(waiting_.front()));
    waiting_.pop_front();
  }
}

void HttpClient::release(Connection& connection) {
  take_back(connection, false);
  dispatch();
}

void HttpClient::take_back(Connection& connection, bool is_reusable) {
  if (std::erase(dialling_, &connection) > 0) is_unreachable_ = true;
  if (is_reusable && connection.tls() == tls_) {
    idle_.push_back(&connection);
  } else {
    std::erase(idle_, &connection);
    pool_.erase(&connection);
  }
}

}  // namespace berth::net
