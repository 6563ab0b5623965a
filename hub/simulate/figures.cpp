#include "hub/simulate/figures.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::simulate {
namespace {

using Jobs = std::vector<const PlayedJob*>;

double hours(Duration duration) { return std::chrono::duration<double, std::ratio<3600>>(duration).count(); }

Waits summarise(std::vector<Duration> waits) {
  if (waits.empty()) return {};
  std::ranges::sort(waits);
  double sum = 0;
  for (const Duration wait : waits) sum += static_cast<double>(wait.count());
  const auto percentile = [&](std::size_t percent) { return waits[(waits.size() * percent + 99) / 100 - 1]; };
  return {Duration(std::llround(sum / static_cast<double>(waits.size()))), percentile(50), percentile(95),
          waits.back()};
}

std::map<std::string, ResourceUse> use_of(const Jobs& jobs, Duration length) {
  std::map<std::string, ResourceUse> uses;
  std::map<Duration, api::ResourceList> changes;
  for (const PlayedJob* job : jobs) {
    for (const Attempt& attempt : job->attempts) {
      for (const auto& [resource, quantity] : attempt.usage) {
        uses[resource].mean += quantity.to_double() * hours(attempt.end - attempt.start);
        changes[attempt.start][resource] += quantity;
        if (attempt.ending != Attempt::Ending::none) changes[attempt.end][resource] -= quantity;
      }
    }
  }
  api::ResourceList in_use;
  for (const auto& [time, change] : changes) {
    for (const auto& [resource, quantity] : change)
      uses[resource].peak = std::max(uses[resource].peak, in_use[resource] += quantity);
  }
  for (auto& [resource, use] : uses) use.mean = length == Duration{} ? use.peak.to_double() : use.mean / hours(length);
  return uses;
}

Figures figures_of(const Playback& playback, const Jobs& jobs) {
  const Duration busy = busy_length(playback);
  Figures figures{.submitted = std::ssize(jobs), .resources = use_of(jobs, playback.length)};
  std::vector<Duration> waits;
  for (const PlayedJob* job : jobs) {
    const bool is_pending = !job->why_pending.empty();
    figures.pending += is_pending ? 1 : 0;
    if (job->attempts.empty()) continue;
    const Attempt& last = job->attempts.back();
    if (!is_pending) ++(last.ending == Attempt::Ending::none ? figures.running : figures.finished);
    figures.stopped_at_limit += last.ending == Attempt::Ending::at_limit ? 1 : 0;
    Duration& wait = waits.emplace_back((is_pending ? playback.length : last.end) - job->arrival);
    for (const Attempt& attempt : job->attempts) {
      const double gpus = gpus_in(attempt.usage);
      wait -= attempt.end - attempt.start;
      figures.gpu_use += gpus * hours(std::min(attempt.end, busy) - std::min(attempt.start, busy));
      if (attempt.ending != Attempt::Ending::evicted) continue;
      ++figures.preemptions;
      const Duration lost = attempt.end - attempt.start - attempt.saved;
      figures.lost += lost;
      figures.lost_gpu_hours += gpus * hours(lost);
    }
  }
  if (figures.gpu_use > 0) figures.gpu_use /= playback.gpus * hours(busy);
  figures.started = std::ssize(waits);
  figures.waits = summarise(std::move(waits));
  return figures;
}

}  // namespace

Duration busy_length(const Playback& playback) {
  Duration last{};
  for (const PlayedJob& job : playback.jobs)
    last = std::max(last, job.attempts.empty() ? job.arrival : job.attempts.back().start);
  return last == Duration{} ? playback.length : last;
}

Figures in_all(const Playback& playback) {
  Jobs jobs;
  for (const PlayedJob& job : playback.jobs) jobs.push_back(&job);
  return figures_of(playback, jobs);
}

Groups by_queue(const Playback& playback) {
  std::map<std::string, Jobs> queues;
  for (const auto& [name, nominal] : playback.nominal) queues[name];
  for (const PlayedJob& job : playback.jobs) queues[job.cluster_queue].push_back(&job);
  Groups groups;
  for (const auto& [name, jobs] : queues) {
    Figures& figures = groups.emplace_back(name, figures_of(playback, jobs)).second;
    if (name.empty()) continue;
    for (const auto& [resource, quantity] : playback.nominal.at(name)) figures.resources[resource].nominal = quantity;
  }
  return groups;
}

Groups by_size(const Playback& playback) {
  constexpr std::array<std::pair<double, const char*>, 6> sizes = {
      {{0, "0"}, {1, "1"}, {7, "2-7"}, {15, "8-15"}, {63, "16-63"}, {INFINITY, "64+"}}};
  Groups groups;
  for (double least = -1; const auto& [most, name] : sizes) {
    Jobs jobs;
    for (const PlayedJob& job : playback.jobs) {
      if (job.gpus > least && job.gpus <= most) jobs.push_back(&job);
    }
    if (!jobs.empty()) groups.emplace_back(name, figures_of(playback, jobs));
    least = most;
  }
  return groups;
}

std::vector<std::pair<std::string, std::array<Figures, 2>>> side_by_side(const Groups& before, const Groups& after) {
  std::vector<std::pair<std::string, std::array<Figures, 2>>> rows;
  for (std::size_t side = 0; const Groups* groups : {&before, &after}) {
    for (const auto& [name, figures] : *groups) {
      auto row = std::ranges::find(rows, name, [](const auto& one) { return one.first; });
      if (row == rows.end()) row = rows.insert(row, {name, {}});
      row->second.at(side) = figures;
    }
    ++side;
  }
  return rows;
}

}  // namespace berth::simulate
