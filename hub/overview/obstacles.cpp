#include "hub/overview/obstacles.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "hub/overview/held_back.h"

namespace berth::overview {
namespace {

using control::WorkloadEntry;
using protocol::Verdict;

constexpr std::size_t most_named = 4;
constexpr std::size_t most_earlier = 64;

/// One resource on one flavor of a ClusterQueue, here or on a worker, that has too little free.
struct Lack {
  std::string flavor;
  std::string resource;
  std::int64_t needed = 0;
  std::int64_t free = 0;
  std::int64_t most = 0;
};

/// By `namespace/name`: what a job holds.
using Holdings = std::map<std::string, const api::Admission*>;

std::string name_of(const WorkloadEntry& entry) { return entry.key().namespace_ + '/' + public_name(entry); }

std::string text_of(const std::string& resource, std::int64_t amount) {
  return api::quantity_of(resource, amount).str();
}

std::string some_of(std::vector<std::string> names) {
  if (const std::size_t count = names.size(); count > most_named) {
    names.resize(most_named);
    names.push_back(fmt::format("{} more", count - most_named));
  }
  return listed(names);
}

/// Collects the clauses of an obstacle's text.
class Writer {
 public:
  explicit Writer(std::string_view state) : obstacle_{.state = state} {}

  void add(std::string clause) {
    if (!clause.empty() && std::ranges::count(clauses_, clause) == 0) clauses_.push_back(std::move(clause));
  }

  void add_lacks(std::vector<Lack> lacks) {
    std::erase_if(lacks, [all = lacks](const Lack& lack) { return !admission::matters(lack, std::span(all)); });
    for (const Lack& lack : lacks) obstacle_.short_resources.insert(lack.resource);
    for (const Lack& lack : lacks) {
      add(fmt::format("{} of {} {}{} free", text_of(lack.resource, std::max<std::int64_t>(0, lack.free)),
                      text_of(lack.resource, lack.most), lack.flavor,
                      obstacle_.short_resources.size() > 1 ? " " + lack.resource : ""));
    }
  }

  /// With how much each has of what is short, if that is one resource.
  void add_holders(const std::vector<std::string>& names, const Holdings& holdings) {
    const std::set<std::string>& resources = obstacle_.short_resources;
    std::multimap<api::Quantity, std::string, std::greater<>> by_amount;
    for (const std::string& name : names) {
      api::ResourceList held;
      if (const auto it = holdings.find(name); it != holdings.end() && resources.size() == 1) {
        for (const api::PodSetAssignment& part : it->second->pod_set_assignments)
          api::add_to(held, part.resource_usage);
      }
      const api::Quantity amount = held.empty() ? api::Quantity{} : held[*resources.begin()];
      by_amount.emplace(amount, amount.is_zero() ? name : fmt::format("{} ({})", name, amount.str()));
      obstacle_.jobs.push_back(name);
    }
    std::vector<std::string> texts;
    for (auto& [amount, text] : by_amount) texts.push_back(std::move(text));
    if (!texts.empty()) add("held by " + some_of(std::move(texts)));
  }

  void add_earlier(const std::vector<std::string>& names) {
    if (!names.empty()) add(fmt::format("{} {} first", some_of(names), names.size() == 1 ? "goes" : "go"));
    obstacle_.jobs.insert(obstacle_.jobs.end(), names.begin(), names.end());
  }

  Obstacle finish(const std::optional<admission::Foresight>& foresight) && {
    obstacle_.text = fmt::format("{}", fmt::join(clauses_, "; "));
    obstacle_.until = foresight ? foresight->start : never;
    return std::move(obstacle_);
  }

 private:
  Obstacle obstacle_;
  std::vector<std::string> clauses_;
};

/// By the quota that the worker last reported, without the flavors that the job's node selector rules out. A resource
/// is lacking if no flavor there has enough free.
std::vector<Lack> lacks_on(const protocol::Capacity& capacity, const Seeker& seeker) {
  std::vector<protocol::FreeQuota> quota = capacity.quota;
  for (const protocol::NodeFlavor& flavor : capacity.flavors) {
    const auto rules_out = [&](const api::PodSet& pod_set) {
      return std::ranges::any_of(pod_set.template_.spec.node_selector, [&](const auto& label) {
        return flavor.node_labels.contains(label.first) && flavor.node_labels.at(label.first) != label.second;
      });
    };
    if (std::ranges::all_of(seeker.workload.spec.pod_sets, rules_out))
      std::erase_if(quota, [&](const protocol::FreeQuota& one) { return one.flavor == flavor.name; });
  }
  std::vector<Lack> lacks;
  const api::ResourceList* requests = seeker.entry.summary().requests;
  for (const auto& [resource, quantity] : requests != nullptr ? *requests : api::ResourceList{}) {
    const std::int64_t needed = api::amount_of(resource, quantity);
    const auto is_enough = [&](const protocol::FreeQuota& one) {
      return one.resource == resource && one.free >= needed;
    };
    if (std::ranges::any_of(quota, is_enough)) continue;
    for (const protocol::FreeQuota& one : quota) {
      if (one.resource == resource) lacks.push_back({one.flavor, resource, needed, one.free, one.most});
    }
  }
  return lacks;
}

/// Empty unless some resource is beyond every flavor.
std::string ceiling_in(const std::vector<Lack>& lacks, const Seeker& seeker) {
  const std::vector<api::PodSet>& pod_sets = seeker.workload.spec.pod_sets;
  // Pod sets may take different flavors, and a job that can shrink may fit after all.
  if (pod_sets.size() != 1 || pod_sets.front().min_count) return "";
  for (const Lack& lack : lacks) {
    const auto is_larger = [&](const Lack& other) { return other.resource == lack.resource && other.most > lack.most; };
    if (lack.most < lack.needed && std::ranges::none_of(lacks, is_larger)) {
      return fmt::format("can never fit: at most {} {}{}", text_of(lack.resource, lack.most), lack.flavor,
                         seeker.entry.summary().requests->size() > 1 ? " " + lack.resource : "");
    }
  }
  return "";
}

const hub::Offered* offer_to(const hub::Hub& hub, const WorkloadEntry& entry, const hub::Worker& worker) {
  const hub::Dispatch* dispatch = hub.dispatch(entry.job_uid());
  if (dispatch == nullptr) return nullptr;
  const auto it = dispatch->negotiation.offers.find(worker.name);
  return it != dispatch->negotiation.offers.end() ? &it->second : nullptr;
}

Holdings holdings_on(const hub::Hub& hub, const hub::Worker& worker) {
  Holdings holdings;
  for (const WorkloadEntry* holder : hub.model().summaries.holders()) {
    const hub::Dispatch* dispatch = hub.dispatch(holder->job_uid());
    if (dispatch != nullptr && dispatch->record.worker_admission && dispatch->record.cluster == worker.name)
      holdings[name_of(*holder)] = &*dispatch->record.worker_admission;
  }
  return holdings;
}

std::vector<std::string> names_of(const std::vector<protocol::JobOnNode>& jobs) {
  std::vector<std::string> names;
  names.reserve(jobs.size());
  for (const protocol::JobOnNode& job : jobs) names.push_back(job.namespace_ + '/' + job.name);
  return names;
}

/// For a worker that does not say who is in the way: those in the job's own ClusterQueue there.
std::vector<std::string> holders_in(const protocol::Capacity& capacity, const Holdings& holdings) {
  std::vector<std::string> names;
  for (const auto& [name, admission] : holdings) {
    if (admission->cluster_queue == capacity.cluster_queue) names.push_back(name);
  }
  return names;
}

/// Earlier jobs of its ClusterQueue go first too, whether or not this worker has their offers yet.
std::vector<std::string> with_unoffered(const hub::Hub& hub, const WorkloadEntry& entry,
                                        std::vector<std::string> names) {
  const auto turn_of = [](const WorkloadEntry& one) {
    return std::tuple(-std::int64_t{one.summary().priority}, one.summary().created_at, one.serial());
  };
  std::set<std::string> more;
  for (const WorkloadEntry* other : hub.model().summaries.holders()) {
    if (other->phase() == control::Phase::reserved &&
        other->summary().cluster_queue.str() == entry.summary().cluster_queue.str() && turn_of(*other) < turn_of(entry))
      more.insert(name_of(*other));
  }
  if (const control::Reservation* reservation = entry.reservation().get()) {
    const control::QuotaLedger& ledger = hub.model().ledger;
    for (const admission::WorkloadId id : ledger.engine().queue_order(reservation->admission.cluster_queue)) {
      if (more.size() >= most_earlier || turn_of(ledger.entry_of(id)) > turn_of(entry)) break;
      if (!is_held_back(hub.model(), ledger.entry_of(id))) more.insert(name_of(ledger.entry_of(id)));
    }
  }
  for (const std::string& name : names) more.erase(name);
  names.insert(names.end(), more.begin(), more.end());
  return names;
}

/// By the quota that they have reported, which is all that is known until the job gets its turn to be offered.
bool is_beyond_every_worker(const hub::Hub& hub, const WorkloadEntry& entry) {
  const control::WorkloadSummary& row = entry.summary();
  const api::ClusterQueue* queue = hub.model().catalog.cluster_queue(row.cluster_queue.str());
  if (queue == nullptr || row.requests == nullptr || entry.role() != control::Role::on_worker) return false;
  return std::ranges::all_of(hub.registry().workers_of(*queue), [&](const hub::Worker* worker) {
    const protocol::Capacity* capacity = worker->capacity_behind({entry.key().namespace_, row.queue.str()});
    return capacity == nullptr || std::ranges::any_of(*row.requests, [&](const auto& request) {
             std::optional<std::int64_t> most;
             for (const protocol::FreeQuota& one : capacity->quota) {
               if (one.resource == request.first) most = most.value_or(0) + one.most;
             }
             return most && *most < api::amount_of(request.first, request.second);
           });
  });
}

void add_efforts(const hub::Offered* offered, Writer& writer) {
  const protocol::Answer* answer = offered != nullptr ? offered->latest_answer() : nullptr;
  if (answer == nullptr) return;
  if (answer->holds_grant) writer.add("it is preempting to make room");
  if (answer->verdict == Verdict::needs_preemption) writer.add("it could preempt");
  if (!answer->is_held) return;
  writer.add(offered->room.hold == admission::HoldKind::against_all
                 ? "it has preempted others there, and their room is held for it"
                 : "room is held for it there as it comes free");
}

}  // namespace

std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return parts.empty() ? "" : parts.front();
  return fmt::format("{} and {}", fmt::join(std::span(parts).first(parts.size() - 1), ", "), parts.back());
}

Obstacle obstacle_in_queue(const hub::Hub& hub, const WorkloadEntry& entry, const admission::Explanation& explanation) {
  const control::ClusterModel& model = hub.model();
  using admission::Cause;
  const admission::Outlook outlook = model.ledger.engine().outlook(*entry.id());
  Writer writer("waiting");
  std::vector<Lack> lacks;
  lacks.reserve(explanation.shortfalls.size());
  for (const admission::Shortfall& one : explanation.shortfalls)
    lacks.push_back({one.flavor, one.resource, one.needed, one.available, one.most});
  writer.add_lacks(std::move(lacks));

  Holdings holdings;
  std::vector<std::string> names;
  for (const admission::WorkloadId id : outlook.blockers) {
    const WorkloadEntry& holder = model.ledger.entry_of(id);
    holdings[names.emplace_back(name_of(holder))] = &holder.reservation()->admission;
  }
  writer.add_holders(std::exchange(names, {}), holdings);
  writer.add(explanation.cause == Cause::not_its_turn ? "there is room" : explanation.note);
  for (const std::string& window : outlook.windows) {
    if (!explanation.note.contains(window))
      writer.add(fmt::format("it would not end before the reservation {}", window));
  }
  for (const admission::Mismatch& mismatch : explanation.mismatches)
    writer.add(fmt::format("flavor {} {}", mismatch.flavor, mismatch.why));
  if (explanation.cause == Cause::awaiting_victims)
    writer.add("it has preempted others, and waits for their pods to stop");
  if (explanation.cause == Cause::needs_preemption) writer.add("it could preempt, once a cluster is known to hold it");
  // Then even a job that can never run holds up those behind it.
  const bool is_strict = model.catalog.cluster_queue(explanation.cluster_queue)->spec.queueing_strategy ==
                         api::QueueingStrategy::strict_fifo;
  for (const admission::WorkloadId id : outlook.before) {
    const WorkloadEntry& other = model.ledger.entry_of(id);
    if (is_strict || !is_beyond_every_worker(hub, other)) names.push_back(name_of(other));
  }
  writer.add_earlier(names);
  // No worker has heard of those that go first, and the engine has counted on even those that will never run.
  const bool is_unknown =
      (explanation.cause == Cause::no_opening && !names.empty()) || names.size() < outlook.before.size();
  return std::move(writer).finish(is_unknown ? std::nullopt : outlook.foresight);
}

Obstacle obstacle_on(const hub::Hub& hub, const Seeker& seeker, const hub::Worker& worker,
                     const protocol::Prognosis* prognosis) {
  const WorkloadEntry& entry = seeker.entry;
  if (!seeker.preferences) return {"never", seeker.preferences.error().message};
  if (const std::string& only = seeker.preferences->only_cluster(); !only.empty() && worker.name != only)
    return {"never", fmt::format("is ruled out by the job's annotation {}, which keeps it on {}",
                                 api::annotations::same_cluster_as, only)};
  if (!seeker.preferences->is_required(worker))
    return {"never", fmt::format("does not match the job's annotation {}", hub::required_clusters_annotation)};
  if (worker.is_cordoned()) return {"away", worker.spec.forgotten ? "has been given up" : "is cordoned"};
  if (!worker.is_connected())
    return {"away", worker.trouble.empty() ? "not connected" : "not connected: " + worker.trouble};

  const hub::Offered* offered = offer_to(hub, entry, worker);
  const protocol::Answer* answer = offered != nullptr ? offered->latest_answer() : nullptr;
  if (answer != nullptr && answer->verdict == Verdict::reserved)
    return {"waiting", "has reserved quota, and " + answer->reason};
  const Verdict verdict = prognosis != nullptr ? prognosis->verdict
                          : answer != nullptr  ? answer->verdict
                                               : Verdict::waiting;
  const std::string reason = prognosis != nullptr ? prognosis->reason : answer != nullptr ? answer->reason : "";
  if (verdict == Verdict::admitted) return {.state = "room", .text = "has room", .until = Time{}};

  const protocol::Capacity* capacity = worker.capacity_behind({entry.key().namespace_, entry.summary().queue.str()});
  std::vector<Lack> lacks = capacity != nullptr ? lacks_on(*capacity, seeker) : std::vector<Lack>{};
  if (verdict == Verdict::never && capacity != nullptr && !capacity->flavors.empty()) return {"never", reason};
  if (const std::string ceiling = ceiling_in(lacks, seeker);
      !ceiling.empty() && (prognosis == nullptr || verdict == Verdict::never))
    return {"never", ceiling};
  if (verdict == Verdict::never) return {"never", reason};
  if (capacity == nullptr && prognosis == nullptr) {
    return {"never", fmt::format(R"(has no usable LocalQueue "{}" in namespace "{}")", entry.summary().queue.str(),
                                 entry.key().namespace_)};
  }

  Writer writer("waiting");
  std::erase_if(lacks, [](const Lack& lack) { return lack.most <= 0; });
  writer.add_lacks(lacks);
  if (lacks.empty())
    writer.add(reason.empty() ? "has free quota, but has not been asked whether the job fits" : reason);
  const Holdings holdings = holdings_on(hub, worker);
  if (prognosis != nullptr) {
    writer.add_holders(names_of(prognosis->blockers), holdings);
    writer.add_earlier(with_unoffered(hub, entry, names_of(prognosis->before)));
  } else if (!lacks.empty()) {
    writer.add_holders(holders_in(*capacity, holdings), holdings);
  }
  add_efforts(offered, writer);
  return std::move(writer).finish(prognosis != nullptr ? prognosis->foresight : std::nullopt);
}

}  // namespace berth::overview
