#include "hub/cli/demo_teams.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/system/files.h"
#include "hub/cli/apply.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration turn_interval = 700ms;
constexpr std::int64_t most_finished_jobs = 200;

/// Between 2 and 18, over about three minutes.
std::int64_t wanted_backlog(std::int64_t turn) {
  return 10 + std::lround(8 * std::sin(static_cast<double>(turn) / 40));
}

}  // namespace

Result<DemoTeams> DemoTeams::load(const std::string& folder) {
  auto queues = runtime::load_manifests({folder + "/manager.yaml"}, "default");
  if (!queues) return std::unexpected(queues.error());
  auto jobs = runtime::load_manifests({folder + "/jobs.yaml"}, "default");
  if (!jobs) return std::unexpected(jobs.error());
  const auto is_named_job = [](const runtime::Manifest& one) {
    return one.key.kind == &api::kinds::job && !one.key.name.empty();
  };
  if (jobs->empty() || !std::ranges::all_of(*jobs, is_named_job))
    return fail(folder + "/jobs.yaml must hold Jobs with names");
  DemoTeams teams;
  teams.folder_ = folder;
  teams.queues_ = std::move(*queues);
  teams.jobs_ = std::move(*jobs);
  return teams;
}

std::vector<std::string> DemoTeams::worker_files(const std::string& cluster) const {
  const std::string own = fmt::format("{}/{}.yaml", folder_, cluster);
  if (!system::exists(own)) return {};
  return {folder_ + "/workers.yaml", own};
}

Result<> DemoTeams::move_in(HubClient& hub) const {
  return apply(hub, queues_, [](const std::string&) {});
}

void DemoTeams::work(HubClient& hub) {
  if (system::uptime() < next_turn_) return;
  next_turn_ = system::uptime() + turn_interval;
  const Result<Json> page = hub.fetch({.target = "/berth/v1/jobs?phase=Succeeded,Failed&order=asc&limit=1"});
  if (!page) return;
  const auto in_phase = [&](std::string_view phase) { return int_at(*page, {"phases", phase}).value_or(0); };

  if (in_phase("Pending") + in_phase("Reserved") < wanted_backlog(++turns_)) {
    runtime::Manifest job = jobs_[random_() % jobs_.size()];
    job.key.name += fmt::format("-{}", ++submitted_);
    make_at(job.document.value, {"metadata", "name"}) = job.key.name;
    std::ignore = apply(hub, {job}, [](const std::string&) {});
  }
  if (in_phase("Succeeded") + in_phase("Failed") <= most_finished_jobs) return;
  for (const Json& oldest : array_at(*page, {"items"})) {
    const api::Kind& kind =
        string_at(oldest, {"kind"}) == api::kinds::job.name ? api::kinds::job : api::kinds::workload;
    const api::ObjectKey key{&kind, string_at(oldest, {"namespace"}), string_at(oldest, {"name"})};
    // Without a policy, a Job's Workload would stay behind.
    std::ignore = hub.call({.method = "DELETE", .target = url_of(key) + "?propagationPolicy=Background"});
  }
}

}  // namespace berth::cli
