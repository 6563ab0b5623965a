#include "common/runtime/replica.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "common/net/tls/crypto.h"
#include "common/system/files.h"

namespace berth::runtime {
namespace {

using namespace std::chrono_literals;
using Standing = kube::Election::Standing;

constexpr Duration resignation_patience = 3s;

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Only one process at a time can listen at an address within one network namespace of one running kernel. So a
/// container that is restarted in its pod gets its predecessor's identity, and no running process does.
std::string identity_at(const net::Address& seat) {
  const Result<std::string> boot = system::read_file("/proc/sys/kernel/random/boot_id");
  struct stat network{};
  const bool is_known = boot && ::stat("/proc/self/ns/net", &network) == 0;
  const std::string place =
      is_known ? fmt::format("{} {} {}", *boot, network.st_ino, seat.str()) : net::random_bytes(16);
  return fmt::format("{}_{:.16}", host_name(), net::to_hex(net::sha256(place)));
}

}  // namespace

void Replica::share_port(const std::string& name, const std::string& host, net::HttpServer& server) {
  auto forwarder = std::make_unique<net::Forwarder>(loop_);
  server.divert(std::bind_front(&net::Forwarder::take, forwarder.get()));
  ports_[name] = {{host, server.port()}, &server, std::move(forwarder)};
}

void Replica::declare_fit() {
  awaits_fitness_ = false;
  if (election_) election_->declare_fit();
}

void Replica::lead_alone() { lead(); }

Result<> Replica::run_for_lease(const kube::Client& client, kube::KubeHome& home, kube::Candidacy candidacy,
                                const net::Address& seat, const std::string& own_host,
                                std::function<void()> on_deposed) {
  const api::LeaderElection& timing = candidacy.timing;
  if (timing.lease_duration <= timing.renew_deadline || timing.renew_deadline <= timing.retry_period) {
    return fail(fmt::format(
        "leaderElection: leaseDuration ({}) must be longer than renewDeadline ({}), and that than retryPeriod ({})",
        format_duration(timing.lease_duration), format_duration(timing.renew_deadline),
        format_duration(timing.retry_period)));
  }
  kube::ClientOptions options{.user_agent = client.user_agent(), .qps = 0};
  options.limits.connect_timeout = timing.renew_deadline / 2;
  options.limits.request_timeout = timing.renew_deadline;
  auto own_client = kube::Client::create(loop_, client.config(), std::move(options));
  if (!own_client) return std::unexpected(own_client.error());

  candidacy.identity = identity_at(seat);
  candidacy.awaits_fitness = awaits_fitness_;
  for (const auto& [name, port] : ports_) {
    net::Address address = port.address;
    if (!own_host.empty()) address.host = own_host;
    if (net::is_every_interface(address.host)) address.host = host_name();
    candidacy.ports[name] = address.str();
  }
  home_ = &home;
  on_deposed_ = std::move(on_deposed);
  election_ = std::make_unique<kube::Election>(std::move(*own_client), std::move(candidacy), leader_lease_,
                                               [this] { on_change(); });
  return {};
}

std::string Replica::trouble() const {
  const std::string cause = election_->trouble();
  return cause.empty() && is_elected_ && !is_leading_ ? "it has been elected, and is catching up" : cause;
}

std::optional<net::Address> Replica::leaders_port(const std::string& name) const {
  if (!election_ || !election_->leaders_ports().contains(name)) return std::nullopt;
  const Result<net::Address> address = net::parse_address(election_->leaders_ports().at(name));
  return address ? std::optional(*address) : std::nullopt;
}

void Replica::on_change() {
  for (const auto& [name, port] : ports_) {
    if (port.forwarder) port.forwarder->aim(leaders_port(name));
  }
  const Standing standing = election_->standing();
  if (standing == Standing::following) return;
  if (standing == Standing::deposed) return on_deposed_();
  if (std::exchange(is_elected_, true)) return events_.pause(standing == Standing::lapsed);
  // A watch may be behind, and so miss quota that the last leader has handed out.
  home_->list_again([this] { lead(); });
}

void Replica::lead() {
  is_leading_ = true;
  for (const auto& [name, port] : ports_) {
    if (port.server != nullptr) port.server->divert(nullptr);
  }
  events_.lead();
  when_leading_();
}

void Replica::retire() {
  if (!election_) return;
  election_->withdraw();
  leader_lease_.retire();
}

void Replica::resign(system::Task done) {
  if (!election_) return done();
  on_resigned_ = std::move(done);
  patience_.start(resignation_patience, [this] { on_resigned_(); });
  resign_when_idle();
}

void Replica::resign_when_idle() {
  if (!home_->is_idle()) return idle_timer_.start(10ms, [this] { resign_when_idle(); });
  election_->resign([this] { on_resigned_(); });
}

}  // namespace berth::runtime
