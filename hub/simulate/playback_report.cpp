#include "hub/simulate/playback_report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "hub/simulate/figures.h"
#include "hub/simulate/table.h"

namespace berth::simulate {
namespace {

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::string mean_text(const ResourceUse& use) {
  constexpr double gibibyte = 1 << 30;
  const bool is_bytes =
      use.nominal.format() == api::Quantity::Format::binary || use.peak.format() == api::Quantity::Format::binary;
  return is_bytes ? fmt::format("{:.2f}Gi", use.mean / gibibyte) : fmt::format("{:.2f}", use.mean);
}

std::string_view name_of(Attempt::Ending ending) {
  return std::array{"Running", "Finished", "Evicted", "StoppedAtLimit"}.at(std::to_underlying(ending));
}

Json json_of(const Figures& figures) {
  const Waits& waits = figures.waits;
  Json json = {{"submitted", figures.submitted},
               {"finished", figures.finished},
               {"stoppedAtLimit", figures.stopped_at_limit},
               {"running", figures.running},
               {"pending", figures.pending},
               {"preemptions", figures.preemptions},
               {"lostSeconds", seconds(figures.lost)},
               {"lostGpuHours", figures.lost_gpu_hours},
               {"gpuUse", figures.gpu_use},
               {"waitSeconds",
                {{"mean", seconds(waits.mean)},
                 {"median", seconds(waits.median)},
                 {"p95", seconds(waits.p95)},
                 {"max", seconds(waits.longest)}}}};
  for (const auto& [resource, use] : figures.resources)
    json["resources"][resource] = {
        {"nominal", use.nominal.to_double()}, {"mean", use.mean}, {"peak", use.peak.to_double()}};
  return json;
}

Table attempt_table(const Playback& playback) {
  Table table = {{"WORKLOAD", "CLUSTER", "START", "END", "STATE", "NODES"}};
  for (const PlayedJob& job : playback.jobs) {
    for (const Attempt& attempt : job.attempts) {
      std::vector<std::string> nodes;
      nodes.reserve(attempt.nodes.size());
      for (const auto& [node, pods] : attempt.nodes) nodes.push_back(fmt::format("{}: {}", node, pods));
      table.push_back({job.name, attempt.cluster, rounded(attempt.start),
                       attempt.ending == Attempt::Ending::none ? "" : rounded(attempt.end),
                       std::string(name_of(attempt.ending)), fmt::format("{}", fmt::join(nodes, ", "))});
    }
  }
  return table;
}

/// Empty where no job has started.
std::string wait_text(const Figures& figures, Duration Waits::* which) {
  return figures.started > 0 ? rounded(figures.waits.*which) : "";
}

std::string unmet_lines(const Playback& playback) {
  std::string text;
  for (const auto& [name, why] : playback.unmet_reservations)
    text += fmt::format("Reservation {} is not met: {}.\n", name, why);
  return text;
}

std::vector<std::string> cells_of(const Figures& figures) {
  return {std::to_string(figures.submitted),
          std::to_string(figures.pending),
          wait_text(figures, &Waits::mean),
          wait_text(figures, &Waits::p95),
          wait_text(figures, &Waits::longest),
          fmt::format("{:.0f}%", 100 * figures.gpu_use),
          fmt::format("{:.1f}", figures.lost_gpu_hours)};
}

Table compared(const std::string& heading, const Groups& before, const Groups& after) {
  Table table = {{heading, "JOBS", "PENDING", "MEAN WAIT", "P95", "MAX", "GPU USE", "GPU-HOURS LOST"}};
  for (const auto& [name, pair] : side_by_side(before, after)) {
    std::vector<std::string>& row = table.emplace_back(1, name);
    const std::vector<std::string> former = cells_of(pair[0]);
    const std::vector<std::string> latter = cells_of(pair[1]);
    const auto shown = [](const std::string& cell) { return cell.empty() ? "-" : cell; };
    std::ranges::transform(former, latter, std::back_inserter(row),
                           [&](const std::string& one, const std::string& other) {
                             return one == other ? one : shown(one) + " -> " + shown(other);
                           });
  }
  return table;
}

}  // namespace

Json playback_json(const Playback& playback, bool has_attempts) {
  Json result = {{"seconds", seconds(playback.length)}, {"all", json_of(in_all(playback))},
                 {"clusterQueues", Json::object()},     {"sizes", Json::object()},
                 {"pending", Json::object()},           {"unmetReservations", playback.unmet_reservations}};
  for (const auto& [name, figures] : by_queue(playback)) {
    if (!name.empty()) result["clusterQueues"][name] = json_of(figures);
  }
  for (const auto& [name, figures] : by_size(playback)) result["sizes"][name] = json_of(figures);
  if (has_attempts) result["attempts"] = Json::array();
  for (const PlayedJob& job : playback.jobs) {
    if (!job.why_pending.empty()) result["pending"][job.name] = job.why_pending;
    if (!has_attempts) continue;
    for (const Attempt& attempt : job.attempts) {
      result["attempts"].push_back(
          {{"workload", job.name},
           {"cluster", attempt.cluster},
           {"start", seconds(attempt.start)},
           {"end", attempt.ending == Attempt::Ending::none ? Json() : Json(seconds(attempt.end))},
           {"state", name_of(attempt.ending)},
           {"nodes", attempt.nodes}});
    }
  }
  return result;
}

std::string playback_tables(const Playback& playback, bool has_attempts) {
  Table queues = {{"CLUSTERQUEUE", "SUBMITTED", "FINISHED", "RUNNING", "PENDING", "PREEMPTIONS", "LOST", "MEAN WAIT",
                   "MEDIAN", "P95", "MAX"}};
  Table resources = {{"CLUSTERQUEUE", "RESOURCE", "NOMINAL", "MEAN USE", "OF NOMINAL", "PEAK"}};
  std::int64_t stopped = 0;
  for (const auto& [name, queue] : by_queue(playback)) {
    std::vector<std::string>& row = queues.emplace_back(1, name);
    for (const std::int64_t count : {queue.submitted, queue.finished, queue.running, queue.pending, queue.preemptions})
      row.push_back(std::to_string(count));
    row.push_back(rounded(queue.lost));
    for (const auto which : {&Waits::mean, &Waits::median, &Waits::p95, &Waits::longest})
      row.push_back(wait_text(queue, which));
    for (const auto& [resource, use] : queue.resources) {
      resources.push_back(
          {name, resource, use.nominal.str(), mean_text(use),
           use.nominal.is_zero() ? "" : fmt::format("{:.0f}%", 100 * use.mean / use.nominal.to_double()),
           use.peak.str()});
    }
    stopped += queue.stopped_at_limit;
  }
  Table pending = {{"WORKLOAD", "CLUSTERQUEUE", "PRIORITY", "STATE", "DETAIL"}};
  for (const PlayedJob& job : playback.jobs) {
    if (!job.why_pending.empty())
      pending.push_back({job.name, job.cluster_queue, std::to_string(job.priority), "Pending", job.why_pending});
  }
  std::sort(pending.begin() + 1, pending.end());
  std::string text = fmt::format("Simulated {}.\n", rounded(playback.length));
  if (stopped > 0) text += fmt::format("Stopped at their run limits, and counted as finished: {}.\n", stopped);
  text += unmet_lines(playback);
  append(text, queues);
  append(text, resources);
  if (has_attempts) append(text, attempt_table(playback));
  append(text, pending);
  return text;
}

std::string comparison_tables(const Playback& before, const Playback& after) {
  std::string text =
      fmt::format("Simulated {} before the change, and {} after it.\n", rounded(before.length), rounded(after.length));
  text += "GPU use counts up to the last start of a job.\n" + unmet_lines(after);
  append(text, compared("FLEET", {{"all", in_all(before)}}, {{"all", in_all(after)}}));
  append(text, compared("CLUSTERQUEUE", by_queue(before), by_queue(after)));
  append(text, compared("GPUS PER JOB", by_size(before), by_size(after)));
  return text;
}

}  // namespace berth::simulate
