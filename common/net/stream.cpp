#include "common/net/stream.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <vector>

#include "common/net/tls/tls_session.h"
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
constexpr std::size_t kept_buffer_bytes = 4096;
/// How much is read, or enciphered, at a time while much is on its way.
constexpr std::size_t bulk_bytes = 65536;
/// After so many of those, the loop's other work has its turn.
constexpr int bulks_per_turn = 16;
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

  void connect_to(std::vector<tcp::endpoint> endpoints) {
    const tcp::endpoint endpoint = endpoints.front();
    endpoints.erase(endpoints.begin());
    if (!endpoints.empty()) timer.start(address_patience, [this] { close(); });
    socket.async_connect(endpoint, [this, self = shared_from_this(), rest = std::move(endpoints)](error_code error) {
      if (!on_open) return;
      timer.cancel();
      if (!error && socket.is_open()) return begin();
      close();
      if (!rest.empty()) return connect_to(rest);
      complete(on_open, fail(error.message()));
    });
  }

  void begin() {
    error_code ignored;
    std::ignore = socket.set_option(tcp::no_delay(true), ignored);
    keep_alive(socket.native_handle());
    if (proxy && proxy->tls) return shake_hands(secure.emplace(proxy->tls, proxy->address.host, outgoing));
    go_on_opening();
  }

  void shake_hands(TlsSession& session) {
    if (Result<> greeted = session.hear({}, input); !greeted) return refuse(greeted.error());
    go_on_opening();
  }

  /// Takes the next steps: TLS with the proxy, its tunnel, and TLS with the peer, as far as there are such.
  void go_on_opening() {
    if (innermost() != nullptr && !innermost()->is_open()) return await_answer();
    if (proxy && !(tunnel && tunnel->is_done())) {
      Result<std::string> words = tunnel ? tunnel->hear(std::exchange(input, {})) : Result<std::string>();
      if (!tunnel) words = tunnel.emplace(*proxy, peer.address).greeting();
      if (!words) return complete(on_open, std::unexpected(words.error()));
      say(*words);
      if (!tunnel->is_done()) return await_answer();
    }
    if (tls && !has_peer_session) {
      has_peer_session = true;
      const std::optional<std::string> host = is_client ? std::optional(peer.address.host) : std::nullopt;
      return shake_hands(secure ? secure_in_tunnel.emplace(tls, host, tunnelled) : secure.emplace(tls, host, outgoing));
    }
    if (tls) peer.certificate = innermost()->certificate();
    is_open = true;
    has_news = !input.empty();
    schedule_send();
    complete(on_open, {});
  }

  void await_answer() {
    if (ending) {
      is_at_end = ending->second;
      return refuse(ending->first);
    }
    schedule_send();
    receive();
  }

  void refuse(const Error& error) {
    if (!is_sending) send();  // The owner is about to close the socket, and TLS has an alert for the peer.
    if (innermost() == nullptr || innermost()->is_open()) return complete(on_open, std::unexpected(error));
    const std::string distrust = innermost()->distrust();
    complete(on_open, distrust.empty() ? fail("TLS handshake failed: " + error.message)
                                       : fail(fmt::format("the {}'s certificate is not trusted: {}",
                                                          has_peer_session ? "peer" : "proxy", distrust)));
  }

  [[nodiscard]] TlsSession* innermost() { return secure_in_tunnel ? &*secure_in_tunnel : secure ? &*secure : nullptr; }

  /// Passes the bytes through each layer, into `input`.
  Result<> hear(std::string_view bytes) {
    if (!secure) {
      input += bytes;
      return {};
    }
    if (!secure_in_tunnel) return secure->hear(bytes, input);
    std::string inner;
    const Result<> outer_heard = secure->hear(bytes, inner);
    const Result<> inner_heard = secure_in_tunnel->hear(inner, input);
    return inner_heard ? outer_heard : inner_heard;
  }

  /// Passes the bytes, and whatever TLS itself has to say in a tunnel, through each layer, into `outgoing`.
  void say(std::string_view bytes) {
    if (!secure) outgoing += bytes;
    Result<> said = secure && !bytes.empty() ? innermost()->say(bytes) : Result<>();
    if (said && !tunnelled.empty()) said = secure->say(std::exchange(tunnelled, {}));
    if (!said && !fault) fault = said.error();
  }

  void receive() {
    is_receiving = true;
    if (has_news || ending) return loop.post([self = shared_from_this()] { self->deliver(); });
    socket.async_read_some(asio::buffer(landing), [self = shared_from_this()](error_code error, std::size_t count) {
      self->take(error, count);
    });
  }

  void take(error_code error, std::size_t count) {
    input.erase(0, std::exchange(consumed, 0));
    const std::size_t known = input.size();
    // HTTP and websockets mark the end of a message themselves, so a missing TLS farewell is harmless.
    if (error == asio::error::eof) {
      ending = {Error{"the peer closed the connection"}, true};
    } else if (error) {
      ending = {fault.value_or(Error{error.message()}), false};
    } else if (Result<> heard = hear({landing.data(), count}); !heard) {
      ending = {std::move(heard.error()), secure->is_at_end() || innermost()->is_at_end()};
    }
    // Most connections are idle most of the time, and then hold little.
    if (count == landing.size() && count < bulk_bytes) landing = std::vector<char>(4 * count);
    if (count < kept_buffer_bytes && landing.size() > kept_buffer_bytes) landing = std::vector<char>(kept_buffer_bytes);
    if (!is_open) {
      is_receiving = false;
      // Even at the end, as what came with that may be a refusal, or all that was missing.
      if (on_open) go_on_opening();
      return;
    }
    if (!outgoing.empty() || !tunnelled.empty()) schedule_send();
    has_news = input.size() > known;
    has_news || ending ? deliver() : receive();
  }

  /// What has come goes before the end.
  void deliver() {
    is_receiving = false;
    if (std::exchange(has_news, false)) return complete(on_input, {});
    if (!ending) return receive();  // The owner has found the input meanwhile.
    is_at_end = ending->second;
    complete(on_input, std::unexpected(ending->first));
  }

  void schedule_send() {
    if (std::exchange(is_sending, true)) return;
    loop.post([self = shared_from_this()] { self->send(); });
  }

  /// Moves the next bytes into `leaving`.
  void load() {
    if (taken == sending.size()) {
      taken = 0;
      empty_out(sending);
      if (is_open) sending.swap(queued);
    }
    const std::string_view next = std::string_view(sending).substr(taken, bulk_bytes);
    say(next);
    taken += loaded = next.size();
    sent = 0;
    empty_out(leaving);
    leaving.swap(outgoing);
  }

  /// False if the socket has no room.
  bool send_at_once() {
    const ssize_t count =
        ::send(socket.native_handle(), leaving.data() + sent, leaving.size() - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    count < 0 ? note_sent({errno, boost::system::system_category()}, 0)
              : note_sent({}, static_cast<std::size_t>(count));
    return true;
  }

  void note_sent(error_code error, std::size_t count) {
    sent += count;
    // The socket stays open: what the peer said before it left, such as a refusal, can still be read.
    if (error && !fault) fault = Error{error.message()};
  }

  void send() {
    // Through Asio, each bulk would wait for a turn of the loop, and those are long in a busy hub.
    int bulks = 0;
    do {
      if (sent == leaving.size() && !fault) load();
      is_sending = !fault && !leaving.empty();
    } while (is_sending && ++bulks < bulks_per_turn && send_at_once());
    if (!is_sending) {
      timer.cancel();
      if (is_open) complete(on_flushed, fault ? Result<>(std::unexpect, *fault) : Result<>());
      return;
    }
    timer.start(stall_limit, [this] {
      fault = Error{"the peer read nothing for " + format_duration(stall_limit)};
      close();
    });
    auto progressed = [this, self = shared_from_this()](error_code error, std::size_t count) {
      note_sent(error, count);
      send();
    };
    socket.async_write_some(asio::buffer(std::as_const(leaving)) + sent, std::move(progressed));
  }

  system::EventLoop& loop;
  std::optional<Resolver> resolver;
  Socket socket;
  std::optional<Proxy> proxy;
  std::optional<TunnelOpening> tunnel;
  Tls tls;
  /// With a proxy that speaks TLS, the first reaches to it and the second through it.
  std::optional<TlsSession> secure;
  std::optional<TlsSession> secure_in_tunnel;
  bool has_peer_session = false;
  bool is_client = false;
  system::Timer timer;
  Peer peer;
  Done on_open;
  bool is_open = false;

  std::vector<char> landing = std::vector<char>(kept_buffer_bytes);
  std::string input;
  std::size_t consumed = 0;
  Done on_input;
  bool is_receiving = false;
  /// The owner has not been told of the latest input.
  bool has_news = false;
  /// Why nothing more will come, and whether that is because the peer has closed the connection.
  std::optional<std::pair<Error, bool>> ending;
  bool is_at_end = false;

  // What the owner writes goes through these in turn. Of `sending`, `taken` bytes have gone on, and the last `loaded`
  // of those are in `leaving`, of which the socket has `sent` bytes.
  std::string queued;
  std::string sending;
  std::string tunnelled;
  std::string outgoing;
  std::string leaving;
  std::size_t taken = 0;
  std::size_t loaded = 0;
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
  state_->is_client = true;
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
  state_->loop.post([state = state_] {
    if (state->on_open) state->begin();
  });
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
  state_->has_news = false;
  empty_out(state_->input);
}

bool Stream::is_at_end() const { return state_->is_at_end; }

void Stream::write(std::string_view bytes) {
  if (state_->fault) return;
  state_->queued += bytes;
  if (state_->is_open) state_->schedule_send();
}

std::size_t Stream::unsent() const {
  const std::size_t leaving = std::min(state_->loaded, state_->leaving.size() - state_->sent);
  return state_->queued.size() + state_->sending.size() - state_->taken + leaving;
}

void Stream::flush(Done done) {
  state_->on_flushed = std::move(done);
  if (state_->is_open) state_->schedule_send();
}

void Stream::set_stall_limit(Duration limit) { state_->stall_limit = limit; }

void Stream::shut_down_output() {
  error_code ignored;
  std::ignore = state_->socket.shutdown(Socket::shutdown_send, ignored);
}

void Stream::end_with_reset() {
  error_code ignored;
  std::ignore = state_->socket.set_option(asio::socket_base::linger(true, 0), ignored);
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
