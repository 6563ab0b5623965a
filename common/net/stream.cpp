#include "common/net/stream.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <fmt/format.h>
#include <netinet/tcp.h>

#include <array>

#include "common/net/openssl.h"
#include "common/net/tunnel.h"
#include "common/system/log.h"

namespace berth::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using Acceptor = asio::basic_socket_acceptor<tcp, asio::io_context::executor_type>;
using Resolver = asio::ip::basic_resolver<tcp, asio::io_context::executor_type>;

/// A larger buffer is given back when it runs empty, so that one big message does not cost memory for good.
constexpr std::size_t kept_buffer_bytes = 65536;
/// With several addresses to try, one that swallows packets must not use up the caller's time.
constexpr Duration address_patience = std::chrono::seconds(3);

/// The kernel would wait for two hours, and load balancers forget a connection after four minutes.
void keep_alive(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  for (const auto& [option, value] : {std::pair(TCP_KEEPIDLE, 30), {TCP_KEEPINTVL, 5}, {TCP_KEEPCNT, 6}})
    ::setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
}

void empty_out(std::string& buffer) {
  if (buffer.capacity() > kept_buffer_bytes) std::string().swap(buffer);
  buffer.clear();
}

void complete(Stream::Done& done, Result<> result) {
  if (done) std::exchange(done, nullptr)(std::move(result));
}

}  // namespace

/// Outlives its `Stream` for as long as Asio holds its buffers.
struct Stream::State : std::enable_shared_from_this<State> {
  explicit State(system::EventLoop& loop) : loop(loop), socket(loop.context().get_executor()), timer(loop) {}

  void close() {
    error_code ignored;
    std::ignore = socket.close(ignored);
    timer.cancel();
  }

  /// Calls `action` with the innermost layer that there is so far.
  void with_channel(auto action) {
    if (secure_in_tunnel) return action(*secure_in_tunnel);
    if (secure) return action(*secure);
    action(socket);
  }

  void connect_to(std::vector<tcp::endpoint> endpoints) {
    const tcp::endpoint endpoint = endpoints.front();
    endpoints.erase(endpoints.begin());
    if (!endpoints.empty()) timer.start(address_patience, [this] { close(); });
    socket.async_connect(endpoint, [this, self = shared_from_this(), rest = std::move(endpoints)](error_code error) {
      if (!on_open) return;
      timer.cancel();
      if (!error && socket.is_open()) return proxy ? greet_proxy() : shake_hands(asio::ssl::stream_base::client);
      close();
      if (!rest.empty()) return connect_to(rest);
      complete(on_open, fail(error.message()));
    });
  }

  void greet_proxy() {
    tunnel.emplace(*proxy, peer.address);
    if (!proxy->tls) return talk_to_proxy(tunnel->greeting());
    secure.emplace(socket, proxy->tls->new_session(proxy->address.host));
    secure->async_handshake(asio::ssl::stream_base::client, [this, self = shared_from_this()](error_code error) {
      if (!error) return talk_to_proxy(tunnel->greeting());
      complete(on_open, handshake_failure("proxy", *proxy->tls, secure->native_handle(), error));
    });
  }

  /// Sends `words`, and then listens, until the tunnel is open.
  void talk_to_proxy(std::string words) {
    sending = std::move(words);
    auto progressed = [this, self = shared_from_this()](error_code error, std::size_t count) {
      if (!on_open) return;
      if (error) return complete(on_open, fail(explain(error)));
      if (!sending.empty()) return talk_to_proxy(sending.substr(count));
      Result<std::string> reply = tunnel->hear({landing.data(), count});
      if (!reply) return complete(on_open, std::unexpected(reply.error()));
      tunnel->is_done() ? shake_hands(asio::ssl::stream_base::client) : talk_to_proxy(std::move(*reply));
    };
    const auto go_on = [&](auto& channel) {
      if (sending.empty()) return channel.async_read_some(asio::buffer(landing), std::move(progressed));
      channel.async_write_some(asio::buffer(std::as_const(sending)), std::move(progressed));
    };
    secure ? go_on(*secure) : go_on(socket);
  }

  void shake_hands(asio::ssl::stream_base::handshake_type role) {
    error_code ignored;
    std::ignore = socket.set_option(tcp::no_delay(true), ignored);
    keep_alive(socket.native_handle());
    if (!tls) return loop.post([self = shared_from_this()] { self->open(); });
    SSL* session = tls->new_session(role == asio::ssl::stream_base::client ? peer.address.host : "");
    auto shaken = [this, self = shared_from_this(), session](error_code error) {
      if (error) return complete(on_open, handshake_failure("peer", *tls, session, error));
      const X509* certificate = SSL_get0_peer_certificate(session);
      if (certificate != nullptr && SSL_get_verify_result(session) == X509_V_OK)
        peer.certificate = info_of(certificate);
      open();
    };
    if (secure) return secure_in_tunnel.emplace(*secure, session).async_handshake(role, std::move(shaken));
    secure.emplace(socket, session).async_handshake(role, std::move(shaken));
  }

  std::unexpected<Error> handshake_failure(std::string_view whose, const TlsContext& context, const SSL* session,
                                           error_code error) {
    const std::string distrust = context.explain_distrust(session);
    if (!distrust.empty()) return fail(fmt::format("the {}'s certificate is not trusted: {}", whose, distrust));
    return fail("TLS handshake failed: " + explain(error));
  }

  void open() {
    is_open = true;
    if (!queued.empty()) schedule_send();
    complete(on_open, {});
  }

  std::string explain(error_code error) {
    // HTTP and websockets mark the end of a message themselves, so a missing TLS farewell is harmless.
    if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) {
      is_at_end = true;
      return "the peer closed the connection";
    }
    return fault ? fault->message : error.message();
  }

  void receive() {
    is_receiving = true;
    auto received = [this, self = shared_from_this()](error_code error, std::size_t count) {
      is_receiving = false;
      if (error) return complete(on_input, fail(explain(error)));
      input.erase(0, std::exchange(consumed, 0));
      input.append(landing.data(), count);
      complete(on_input, {});
    };
    with_channel([&](auto& channel) { channel.async_read_some(asio::buffer(landing), std::move(received)); });
  }

  void schedule_send() {
    if (is_sending || !is_open) return;
    is_sending = true;
    loop.post([self = shared_from_this()] { self->send(); });
  }

  void send() {
    if (sent == sending.size()) {
      sent = 0;
      empty_out(sending);
      sending.swap(queued);
    }
    if (fault || sending.empty()) {
      is_sending = false;
      timer.cancel();
      return complete(on_flushed, fault ? Result<>(std::unexpect, *fault) : Result<>());
    }
    timer.start(stall_limit, [this] {
      fault = Error{"the peer read nothing for " + format_duration(stall_limit)};
      close();
    });
    auto progressed = [this, self = shared_from_this()](error_code error, std::size_t count) {
      sent += count;
      // The socket stays open: what the peer said before it left, such as a refusal, can still be read.
      if (error && !fault) fault = Error{error.message()};
      send();
    };
    const asio::const_buffer rest = asio::buffer(std::as_const(sending)) + sent;
    with_channel([&](auto& channel) { channel.async_write_some(rest, std::move(progressed)); });
  }

  system::EventLoop& loop;
  std::optional<Resolver> resolver;
  Socket socket;
  std::optional<Proxy> proxy;
  std::optional<TunnelOpening> tunnel;
  Tls tls;
  /// With a proxy that speaks TLS, the first reaches to it and the second through it.
  std::optional<asio::ssl::stream<Socket&>> secure;
  std::optional<asio::ssl::stream<asio::ssl::stream<Socket&>&>> secure_in_tunnel;
  system::Timer timer;
  Peer peer;
  Done on_open;
  bool is_open = false;

  std::array<char, 16384> landing;
  std::string input;
  std::size_t consumed = 0;
  Done on_input;
  bool is_receiving = false;
  bool is_at_end = false;

  std::string queued;
  std::string sending;
  std::size_t sent = 0;
  Done on_flushed;
  bool is_sending = false;
  Duration stall_limit = std::chrono::minutes(1);
  std::optional<Error> fault;
};

Stream::Stream(system::EventLoop& loop) : state_(std::make_shared<State>(loop)) {}

Stream::~Stream() {
  // One thread looks up all names in turn, so lookups that nobody waits for must not pile up there.
  state_->resolver.reset();
  state_->close();
  state_->on_open = nullptr;
  state_->on_input = nullptr;
  state_->on_flushed = nullptr;
}

void Stream::connect(const Address& address, Tls tls, Done done, const std::optional<Proxy>& proxy) {
  state_->peer.address = address;
  state_->tls = std::move(tls);
  state_->on_open = std::move(done);
  state_->proxy = proxy;
  const Address& first = proxy ? proxy->address : address;
  error_code not_literal;
  const asio::ip::address literal = asio::ip::make_address(first.host, not_literal);
  if (!not_literal) return state_->connect_to({{literal, first.port}});

  Resolver& resolver = state_->resolver.emplace(state_->socket.get_executor());
  resolver.async_resolve(first.host, std::to_string(first.port), Resolver::numeric_service,
                         [state = state_](error_code error, const Resolver::results_type& results) {
                           if (!state->on_open) return;
                           if (error || results.empty()) return complete(state->on_open, fail(error.message()));
                           state->connect_to({results.begin(), results.end()});
                         });
}

void Stream::accept(Tls tls, Done done) {
  state_->tls = std::move(tls);
  state_->on_open = std::move(done);
  state_->shake_hands(asio::ssl::stream_base::server);
}

const Peer& Stream::peer() const { return state_->peer; }

void Stream::read(Done done) {
  state_->on_input = std::move(done);
  if (!state_->is_receiving) state_->receive();
}

std::string_view Stream::input() const { return std::string_view(state_->input).substr(state_->consumed); }

void Stream::consume(std::size_t count) {
  state_->consumed += count;
  if (state_->consumed < state_->input.size()) return;
  state_->consumed = 0;
  empty_out(state_->input);
}

bool Stream::is_at_end() const { return state_->is_at_end; }

void Stream::write(std::string_view bytes) {
  if (state_->fault) return;
  state_->queued += bytes;
  state_->schedule_send();
}

std::size_t Stream::unsent() const { return state_->queued.size() + state_->sending.size() - state_->sent; }

void Stream::flush(Done done) {
  state_->on_flushed = std::move(done);
  state_->schedule_send();
}

void Stream::set_stall_limit(Duration limit) { state_->stall_limit = limit; }

void Stream::shut_down_output() {
  error_code ignored;
  std::ignore = state_->socket.shutdown(Socket::shutdown_send, ignored);
}

struct Listener::State : std::enable_shared_from_this<State> {
  explicit State(system::EventLoop& loop) : loop(loop), acceptor(loop.context().get_executor()), retry(loop) {}

  error_code bind(const tcp::endpoint& endpoint) {
    error_code error;
    std::ignore = acceptor.close(error);
    error = acceptor.open(endpoint.protocol(), error);
    if (!error) error = acceptor.set_option(asio::socket_base::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) error = acceptor.set_option(asio::ip::v6_only(false), error);
    if (!error) error = acceptor.bind(endpoint, error);
    if (!error) error = acceptor.listen(asio::socket_base::max_listen_connections, error);
    if (!error) port = acceptor.local_endpoint(error).port();
    return error;
  }

  error_code bind(const Address& address) {
    if (address.host.empty()) {
      // Both families through one socket, where the machine has IPv6.
      return bind(tcp::endpoint(tcp::v6(), address.port)) ? bind(tcp::endpoint(tcp::v4(), address.port)) : error_code();
    }
    error_code error;
    const auto results = Resolver(acceptor.get_executor())
                             .resolve(address.host, std::to_string(address.port), Resolver::numeric_service, error);
    if (error) return error;
    const auto v4 = std::ranges::find_if(results, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    return bind((v4 == results.end() ? results.begin() : v4)->endpoint());
  }

  void accept() {
    acceptor.async_accept([this, self = shared_from_this()](error_code error, Socket socket) {
      if (!acceptor.is_open()) return;
      if (error) {
        // Most likely out of descriptors, which trying again at once would not mend.
        log::warning("cannot accept a connection", {{"port", port}, {"error", error.message()}});
        return retry.start(std::chrono::milliseconds(250), [this] { accept(); });
      }
      auto stream = std::make_unique<Stream>(loop);
      const tcp::endpoint remote = socket.remote_endpoint(error);
      stream->state_->peer.address = {remote.address().to_string(), remote.port()};
      stream->state_->socket = std::move(socket);
      accept();
      on_stream(std::move(stream));
    });
  }

  system::EventLoop& loop;
  Acceptor acceptor;
  system::Timer retry;
  std::uint16_t port = 0;
  std::function<void(std::unique_ptr<Stream>)> on_stream;
};

Result<std::unique_ptr<Listener>> Listener::open(system::EventLoop& loop, const Address& address,
                                                 std::function<void(std::unique_ptr<Stream>)> on_stream) {
  auto listener = std::make_unique<Listener>();
  listener->state_ = std::make_shared<State>(loop);
  if (const error_code error = listener->state_->bind(address)) {
    return fail(fmt::format("cannot listen on {}: {}", address.str(), error.message()));
  }
  listener->state_->on_stream = std::move(on_stream);
  listener->state_->accept();
  return listener;
}

Listener::~Listener() {
  error_code ignored;
  std::ignore = state_->acceptor.close(ignored);
}

std::uint16_t Listener::port() const { return state_->port; }

}  // namespace berth::net
