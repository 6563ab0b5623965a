#include "hub/cli/local_fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "common/runtime/joining.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration poll_interval = 50ms;
constexpr Duration stop_grace = 5s;
constexpr std::size_t log_tail_bytes = 2000;

}  // namespace

LocalFleet::LocalFleet(system::EventLoop& loop, system::TemporaryDirectory folder, system::Tether tether,
                       std::string programs)
    : loop_(loop), folder_(std::move(folder)), tether_(std::move(tether)), programs_folder_(std::move(programs)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    loop_.on_signal(signal, lifetime_.guard([this] { is_interrupted_ = true; }));
  }
}

LocalFleet::~LocalFleet() {
  for (const Member& member : members_) member.child.signal(SIGTERM);
  const auto is_running = [](Member& member) { return !member.child.poll(); };
  for (const Duration deadline = system::uptime() + stop_grace;
       std::ranges::any_of(members_, is_running) && system::uptime() < deadline;) {
    loop_.run_until([] { return false; }, poll_interval);
  }
}

Result<std::unique_ptr<LocalFleet>> LocalFleet::start(system::EventLoop& loop) {
  Result<system::TemporaryDirectory> folder = system::TemporaryDirectory::create();
  if (!folder) return std::unexpected(folder.error());
  Result<system::Tether> tether = system::Tether::create();
  if (!tether) return std::unexpected(tether.error());
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return fail("cannot find berthctl's own folder: " + error.message());
  std::unique_ptr<LocalFleet> fleet(new LocalFleet(loop, std::move(*folder), std::move(*tether), self.parent_path()));

  const std::string data = fleet->folder_ / "hub";
  Result<> done = fleet->spawn("hub", "berth-hub", {{"--home=embedded", "--listen=127.0.0.1:0"}});
  if (done) done = fleet->wait_until("the hub to listen", 30s, [&] { return system::exists(data + "/url"); });
  if (!done) return std::unexpected(done.error());
  fleet->connection_ = {.hub = runtime::trimmed(system::read_file(data + "/url").value_or("")),
                        .token_file = data + "/admin.token",
                        .ca_file = data + "/ca.crt"};
  return fleet;
}

Result<> LocalFleet::add_agent(const std::string& cluster, const Json& invitation,
                               const std::vector<std::string>& manifests) {
  system::Command command{{"--backend=process", "--hub=" + string_at(invitation, {"address"})},
                          {{"BERTH_JOIN_TOKEN", string_at(invitation, {"token"})}}};
  for (const std::string& path : manifests) command.arguments.push_back("--manifests=" + path);
  return spawn(cluster, "berth-agent", std::move(command));
}

Result<> LocalFleet::spawn(const std::string& name, const std::string& program, system::Command command) {
  const std::string path = fmt::format("{}/{}", programs_folder_, program);
  if (!system::exists(path)) return fail(fmt::format("{} is missing: it must be beside berthctl", path));
  command.arguments.insert(command.arguments.begin(),
                           {path, "--data-dir=" + folder_ / name, "--health-address=127.0.0.1:0", "--log-format=text"});
  Result<system::Child> child = tether_.spawn(std::move(command), folder_ / (name + ".log"));
  if (!child) return std::unexpected(child.error());
  members_.emplace_back(name, std::move(*child));
  return {};
}

Result<> LocalFleet::wait_until(std::string_view what, Duration limit, const std::function<Result<bool>()>& is_done) {
  for (const Duration start = system::uptime(); !is_interrupted_;) {
    const Result<bool> answer = is_done();
    for (Member& member : members_) {
      const std::optional<int> code = member.child.poll();
      if (!code) continue;
      std::string log = system::read_file(folder_ / (member.name + ".log")).value_or("");
      log.erase(0, log.size() - std::min(log.size(), log_tail_bytes));
      return fail(fmt::format("{} ended with code {}. The end of its log:\n{}", member.name, *code, log));
    }
    if (!answer) return std::unexpected(answer.error());
    if (*answer) return {};
    if (system::uptime() - start > limit) return fail(fmt::format("waited {} for {}", format_duration(limit), what));
    loop_.run_until([this] { return is_interrupted_; }, poll_interval);
  }
  return fail("interrupted");
}

}  // namespace berth::cli
