#include "hub/overview/calendar.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "hub/overview/obstacles.h"

namespace berth::overview {
namespace {

using control::WorkloadEntry;

constexpr Duration horizon = std::chrono::days(14);
constexpr std::size_t most_running_shown = 200;

Json entry_of(std::string_view kind, const std::string& subject, Time start, Time end, const std::string& text) {
  return {{"kind", kind},
          {"subject", subject},
          {"start", format_time(start)},
          {"end", end == never ? Json() : Json(format_time(end))},
          {"text", text}};
}

/// Its accelerators, or else its CPUs, with their name.
std::tuple<bool, api::Quantity, std::string> size_of(const WorkloadEntry& job) {
  std::tuple<bool, api::Quantity, std::string> size{false, {}, "cpu"};
  if (job.summary().requests == nullptr) return size;
  for (const auto& [resource, quantity] : *job.summary().requests) {
    if (!quantity.is_zero() && (api::is_accelerator(resource) || resource == "cpu"))
      size = std::max(size, {resource != "cpu", quantity, resource});
  }
  return size;
}

Json entry_of(std::string_view kind, const WorkloadEntry& job, Time start, Time end) {
  const auto [is_accelerator, quantity, resource] = size_of(job);
  return entry_of(kind, job.key().namespace_ + '/' + public_name(job), start, end, quantity.str() + ' ' + resource);
}

void add_reservation(const std::string& name, const hub::Standing& one, Time now,
                     std::map<std::string, Json>& entries) {
  const api::CapacityReservationSpec& spec = one.object.spec;
  const api::Condition* met = find_condition(one.status.conditions, "Met");
  const std::string trouble =
      met != nullptr && !is_true(one.status.conditions, "Met") ? "; not met: " + met->message : "";
  std::vector<api::ReservedPart> parts = one.status.parts;
  if (parts.empty()) parts.push_back({spec.cluster_name, spec.amount.value_or(api::Quantity{})});
  for (const api::ReservedPart& part : parts) {
    std::string text;
    if (!spec.maintenance) {
      text = fmt::format("{} {} for {}", part.amount.str(), spec.resource,
                         spec.cluster_queue.empty() ? "namespace " + spec.namespace_ : spec.cluster_queue);
    } else if (spec.maintenance->nodes.empty()) {
      text = spec.maintenance->node_labels.empty() ? "all nodes" : "some nodes";
    } else {
      text = listed(spec.maintenance->nodes);
    }
    for (auto next = api::occurrence_after(spec, now); next; next = api::occurrence_after(spec, next->end)) {
      entries[part.cluster_name].push_back(
          entry_of(spec.maintenance ? "Maintenance" : "Reservation", name, next->start, next->end, text + trouble));
      if (!spec.repeat || api::occurrence_after(spec, next->end).value_or(*next).start > now + horizon) break;
    }
  }
}

}  // namespace

Json calendar(hub::Hub& hub, Time now) {
  const control::ClusterModel& model = hub.model();
  std::map<std::string, Json> entries;
  for (const auto& [name, cluster] : hub.registry().clusters()) entries[name] = Json::array();
  for (const auto& [name, standing] : hub.reservations().all()) add_reservation(name, standing, now, entries);
  for (const admission::WorkloadId id : model.ledger.engine().planned()) {
    const std::optional<admission::PlannedHold> plan = model.ledger.engine().plan_of(id);
    if (!plan || !plan->terms.binds_equals || plan->start == never) continue;
    const WorkloadEntry& job = model.ledger.entry_of(id);
    if (job.summary().phase > control::ShownPhase::reserved) continue;
    const std::chrono::seconds limit(job.summary().seconds_left);
    entries[plan->place].push_back(
        entry_of("Planned", job, plan->start, limit.count() > 0 ? plan->start + limit : never));
  }
  std::map<std::string, std::vector<const WorkloadEntry*>> running;
  for (const WorkloadEntry* job : model.summaries.holders()) {
    if (job->summary().span->admitted_at && !job->summary().is_copy)
      running[job->role() == control::Role::on_worker ? job->summary().cluster.str() : ""].push_back(job);
  }
  for (auto& [cluster, jobs] : running) {
    const auto last = jobs.begin() + static_cast<std::ptrdiff_t>(std::min(jobs.size(), most_running_shown));
    std::ranges::partial_sort(jobs, last, std::greater(),
                              [](const WorkloadEntry* job) { return std::pair(size_of(*job), job->serial()); });
    for (const WorkloadEntry* job : std::span(jobs.begin(), last)) {
      const control::ReservationSpan& span = *job->summary().span;
      entries[cluster].push_back(entry_of("Running", *job, *span.admitted_at, span.deadline.value_or(never)));
    }
  }
  Json items = Json::array();
  for (auto& [cluster, list] : entries) {
    const std::size_t jobs = running[cluster].size();
    items.push_back(
        {{"cluster", cluster}, {"entries", std::move(list)}, {"leftOut", jobs - std::min(jobs, most_running_shown)}});
  }
  return {{"now", format_time(now)}, {"items", std::move(items)}};
}

}  // namespace berth::overview
