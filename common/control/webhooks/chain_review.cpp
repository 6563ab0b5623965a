#include "common/control/webhooks/chain_review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/chains/chains.h"
#include "common/control/chains/verdict.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"

namespace berth::control {
namespace {

/// Each is parsed, and in a long chain each new job has that many ancestors.
constexpr std::size_t most_jobs_walked = 16;
/// For a selector in a namespace that has no graph yet. Each is parsed too.
constexpr std::size_t most_jobs_searched = 1000;

api::StringMap labels_of(const Json& job) {
  api::StringMap labels;
  for (const auto& label : at(job, {"metadata", "labels"}).items()) labels[label.key()] = string_at(label.value(), {});
  return labels;
}

std::vector<api::ObjectKey> jobs_named_by(const ClusterModel& model, const std::string& namespace_,
                                          const Dependency& dependency) {
  std::vector<api::ObjectKey> found;
  for (const auto& adapter : model.kinds.adapters()) {
    api::ObjectKey key{&adapter->kind(), namespace_, dependency.name};
    if (dependency.is_named() && dependency.takes(*key.kind) && model.cache.find(key) != nullptr)
      found.push_back(std::move(key));
  }
  return found;
}

/// Those that its Workload does not show as met.
Dependencies unmet_of(const ClusterModel& model, const api::ObjectKey& key, const Json& job) {
  const std::string& uid = string_at(job, {"metadata", "uid"});
  const Document* workload =
      model.cache.find({&api::kinds::workload, key.namespace_, jobs::workload_name(*key.kind, key.name, uid)});
  std::optional<ChainProgress> progress;
  if (workload != nullptr) {
    const std::shared_ptr<const Json> object = workload->tree();
    if (!jobs::true_condition(at(*object, {"status"}), api::conditions::finished).is_null()) return {};
    progress = decode_progress(jobs::annotation(*object, api::annotations::dependencies_met));
  }
  if (!has_dependencies(job) || !at(job, {"metadata", "deletionTimestamp"}).is_null() ||
      model.kinds.adapter_for(key.kind)->progress(at(job, {"status"})).outcome != jobs::Outcome::none)
    return {};
  Dependencies all = read_dependencies(job).value_or(Dependencies{});
  if (!progress || progress->digest != digest_of_dependencies(job)) return all;
  Dependencies unmet;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!progress->met.contains(i)) unmet.push_back(std::move(all[i]));
  }
  return unmet;
}

/// Follows names through the cache. That finds a short cycle also on a standby, which has no graph, and among jobs that
/// have only just come.
Dependencies find_short_cycle(const ClusterModel& model, const api::ObjectKey& job, const api::StringMap& labels,
                              const Dependencies& awaited) {
  std::vector<Dependencies> paths;
  for (const Dependency& dependency : awaited) {
    if (dependency.is_named() && dependency.matches(job, labels)) return {dependency};
    paths.push_back({dependency});
  }
  std::set<api::ObjectKey> seen = {job};
  for (std::size_t next = 0; next < paths.size(); ++next) {
    for (const api::ObjectKey& key : jobs_named_by(model, job.namespace_, paths[next].back())) {
      if (seen.size() > most_jobs_walked) return {};
      if (!seen.insert(key).second) continue;
      for (Dependency& dependency : unmet_of(model, key, *model.cache.find(key)->tree())) {
        Dependencies path = paths[next];
        if (path.emplace_back(std::move(dependency)).matches(job, labels)) return path;
        paths.push_back(std::move(path));
      }
    }
  }
  return {};
}

void check_cycle(const ClusterModel& model, const api::ObjectKey& key, const Json& job, Findings& findings) {
  const api::StringMap labels = labels_of(job);
  const Dependencies awaited = unmet_of(model, key, job);
  const ChainedNamespace* chained = model.chains->find(key.namespace_);
  Dependencies cycle = chained != nullptr ? chained->graph.find_cycle(key, labels, awaited) : Dependencies{};
  if (cycle.empty()) cycle = find_short_cycle(model, key, labels, awaited);
  if (cycle.empty()) return;
  findings.errors.push_back({jobs::annotation_path(annotation_of(cycle.front().need)),
                             "would close a cycle: " + cycle_text(key.name, cycle)});
}

void check_kinds(const ClusterModel& model, const Dependencies& dependencies, Findings& findings) {
  for (const Dependency& dependency : dependencies) {
    if (std::ranges::any_of(model.kinds.adapters(), [&](const auto& one) { return dependency.takes(one->kind()); }))
      continue;
    findings.errors.push_back(
        {jobs::annotation_path(annotation_of(dependency.need)),
         fmt::format(R"(in "{0}/{1}", {0} is no kind of job that is queued here; a job of another namespace cannot be )"
                     "named",
                     dependency.kind, dependency.name)});
  }
}

bool is_remembered(const ClusterModel& model, const std::string& namespace_, const Dependency& dependency) {
  return std::ranges::any_of(model.kinds.adapters(), [&](const auto& adapter) {
    const std::optional<JobFacts> result = model.chains->results.find({&adapter->kind(), namespace_, dependency.name});
    return result && !result->is_fading() && dependency.takes(adapter->kind());
  });
}

/// Whether another job than that one matches the selector, or there are too many to tell.
bool may_match_any(const ClusterModel& model, const api::ObjectKey& job, const Dependency& selector) {
  const ChainedNamespace* chained = model.chains->find(job.namespace_);
  if (chained != nullptr && chained->graph.is_read()) return chained->graph.has_match(selector, job);
  std::size_t searched = 0;
  for (auto it = model.workloads.first_in(job.namespace_);
       it != model.workloads.entries().end() && it->second.key().namespace_ == job.namespace_; ++it) {
    if (++searched > most_jobs_searched) return true;
    const WorkloadEntry& entry = it->second;
    const Document* other = entry.adapter() != nullptr ? model.cache.find(entry.job_key()) : nullptr;
    if (other != nullptr && entry.job_key() != job && selector.matches(entry.job_key(), labels_of(*other->tree())))
      return true;
  }
  std::string cursor;
  while (const std::optional<JobFacts> result = model.chains->results.next_in(job.namespace_, cursor)) {
    if (++searched > most_jobs_searched) return true;
    if (!result->is_fading() && selector.matches(result->key, result->labels)) return true;
  }
  return false;
}

/// A misspelt name or label would else show only a day later.
void warn_of_absent(const ClusterModel& model, const api::ObjectKey& job, const Dependencies& dependencies,
                    Findings& findings) {
  if (!model.startup.has_begun()) return;  // Only the leader knows the results.
  const auto absent = std::ranges::find_if(dependencies, [&](const Dependency& dependency) {
    if (!dependency.is_named()) return !may_match_any(model, job, dependency);
    return jobs_named_by(model, job.namespace_, dependency).empty() &&
           !is_remembered(model, job.namespace_, dependency);
  });
  if (absent == dependencies.end()) return;
  findings.warnings.push_back(
      fmt::format("namespace {} has no job {}\"{}\" yet; the job will wait up to {} hours for one", job.namespace_,
                  absent->is_named() ? "" : "with ", absent->is_named() ? absent->name : absent->selector_text(),
                  longest_absence.count()));
}

}  // namespace

void review_dependencies(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json* old,
                         bool is_running, Findings& findings) {
  if (!has_dependencies(job)) return;
  const bool is_edited = old == nullptr || digest_of_dependencies(job) != digest_of_dependencies(*old);
  if (!is_edited && at(job, {"metadata", "labels"}) == at(*old, {"metadata", "labels"})) return;
  const std::string& group = jobs::group_of(job, model.configuration);
  const api::ObjectKey key{&kind, jobs::namespace_of(job),
                           &kind == &api::views::pod_group ? group : jobs::name_of(job)};
  const std::size_t known_errors = findings.errors.size();
  if (is_edited) {
    const auto dependencies = read_dependencies(job);
    if (!dependencies) return findings.errors.push_back(dependencies.error());
    if (old != nullptr && is_running) {
      const bool is_after =
          jobs::annotation(job, api::annotations::after) != jobs::annotation(*old, api::annotations::after);
      return findings.errors.push_back({jobs::annotation_path(annotation_of(is_after ? Need::ended : Need::started)),
                                        "cannot change while the job runs"});
    }
    check_kinds(model, *dependencies, findings);
    if (findings.errors.size() == known_errors) check_cycle(model, key, job, findings);
    if (findings.errors.size() == known_errors) warn_of_absent(model, key, *dependencies, findings);
  } else if (!is_running) {
    check_cycle(model, key, job, findings);
  }
}

}  // namespace berth::control
