#include "common/jobs/lifecycle.h"

#include <boost/uuid/detail/sha1.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/avoidance.h"
#include "common/jobs/fields.h"

namespace berth::jobs {
namespace {

/// The first 20 bits. Boost gives the digest as words up to 1.85, and as bytes since.
std::uint32_t short_sha1(std::string_view text) {
  boost::uuids::detail::sha1 hash;
  hash.process_bytes(text.data(), text.size());
  boost::uuids::detail::sha1::digest_type digest;
  hash.get_digest(digest);
  const auto part = [&](int index) { return static_cast<std::uint32_t>(digest[index]); };
  return sizeof(digest[0]) == 1 ? part(0) << 12U | part(1) << 4U | part(2) >> 4U : part(0) >> 12U;
}

Result<> add_to_map(const api::StringMap& present, api::StringMap& added, const api::StringMap& wanted,
                    std::string_view field) {
  for (const auto& [key, value] : wanted) {
    const auto it = present.find(key);
    const std::string& phase = it != present.end() ? it->second : added.try_emplace(key, value).first->second;
    if (phase != value) return fail(fmt::format(R"({}[{}] is "{}" and cannot also be "{}")", field, key, phase, value));
  }
  return {};
}

constexpr std::string_view items_key = "$items";

/// Maps that others add to as well, and that mean the same empty as absent.
bool is_shared_map(std::string_view key) {
  return key == "labels" || key == "annotations" || key == "nodeSelector" || key == "metadata";
}

/// Narrower than a merge patch, so that it spares what others change meanwhile: it names the keys of a map that was
/// added, and the items of a list that has kept its length.
Json make_undo(const Json& changed, const Json& original) {
  Json undo = Json::object();
  if (changed.is_array() && original.is_array() && changed.size() == original.size()) {
    for (std::size_t i = 0; i < changed.size(); ++i) {
      if (changed[i] != original[i]) make_at(undo, {items_key, std::to_string(i)}) = make_undo(changed[i], original[i]);
    }
    return undo;
  }
  if (!changed.is_object() || !original.is_object()) return original;
  for (const auto& [key, value] : changed.get_ref<const Json::object_t&>()) {
    const Json& before = at(original, {key});
    if (value == before) continue;
    const bool is_narrowed = before.is_null() && value.is_object() && is_shared_map(key);
    undo[key] = make_undo(value, is_narrowed ? Json::object() : before);
  }
  for (const auto& [key, value] : original.get_ref<const Json::object_t&>()) {
    if (!changed.contains(key)) undo[key] = value;
  }
  return undo;
}

void apply_undo(Json& target, const Json& undo) {
  if (!undo.is_object()) {
    target = undo;
  } else if (const Json& items = at(undo, {items_key}); items.is_object()) {
    for (const auto& [index, change] : items.get_ref<const Json::object_t&>()) {
      if (target.is_array() && !api::find_at(target, {index}).is_null())
        apply_undo(api::reach(target, {index}), change);
    }
  } else {
    if (!target.is_object()) target = Json::object();
    for (const auto& [key, change] : undo.get_ref<const Json::object_t&>()) {
      apply_undo(target[key], change);
      if (target[key].is_null() || (is_shared_map(key) && !change.empty() && target[key].empty())) target.erase(key);
    }
  }
}

}  // namespace

// Some operators hand their children their own annotations.
bool is_copy(const Json& job) { return !annotation(job, marks::attempt).empty() && controller_of(job).is_null(); }

std::string workload_name(const api::Kind& kind, std::string_view job_name, std::string_view job_uid) {
  if (&kind == &api::views::pod_group) return std::string(job_name);
  if (&kind == &api::views::single_pod) return workload_name(api::kinds::pod, job_name, job_uid);
  if (&kind == &api::views::leader_worker_group) return workload_name(api::kinds::leader_worker_set, job_name, job_uid);
  constexpr std::size_t longest_prefix = 247;
  const std::string prefix = lower_case(fmt::format("{}-{}", kind.name, job_name).substr(0, longest_prefix));

  return fmt::format("{}-{:05x}", prefix,
                     short_sha1(fmt::format("{}\n{}\n{}\n{}", kind.name, kind.group, job_name, job_uid)));
}

Result<Additions> additions_for(const api::PodTemplate& pods, const PodSetInfo& info) {
  Additions added;
  // A template that was copied from an earlier run names that run's job.
  api::StringMap own_labels = pods.metadata.labels;
  own_labels.erase(std::string(api::labels::job));
  for (const api::PodSetUpdate& update : info.updates) {
    for (const api::Toleration& toleration : update.tolerations) {
      if (std::ranges::count(pods.spec.tolerations, toleration) + std::ranges::count(added.tolerations, toleration) ==
          0)
        added.tolerations.push_back(toleration);
    }
    Result<> done = add_to_map(own_labels, added.labels, update.labels, "metadata.labels");
    if (done)
      done = add_to_map(pods.metadata.annotations, added.annotations, update.annotations, "metadata.annotations");
    if (done)
      done = add_to_map(pods.spec.node_selector, added.node_selector, update.node_selector, "spec.nodeSelector");
    if (!done) return std::unexpected(std::move(done.error()));
  }
  for (const auto& [key, value] : info.marks) added.annotations[key] = value;
  added.gates = info.gates;
  return added;
}

Result<Json> started(const Adapter& adapter, const Json& job, const std::vector<PodSetInfo>& infos) {
  PodSetSources sources = adapter.pod_sets(job);
  if (!sources) return fail(describe(sources.error()));
  if (sources->size() != infos.size()) {
    return fail(fmt::format("the job has {} pod sets, but {} were admitted", sources->size(), infos.size()));
  }
  Json running = job;
  for (std::size_t i = 0; i < infos.size(); ++i) {
    api::PodSet& pod_set = (*sources)[i].pod_set;
    if (pod_set.min_count && infos[i].count < pod_set.count) {
      adapter.set_count(running, pod_set.name, std::max(infos[i].count, *pod_set.min_count));
    }
    Result<Additions> additions = additions_for(pod_set.template_, infos[i]);
    if (!additions) return fail(fmt::format("pod set {}: {}", pod_set.name, additions.error().message));
    additions->affinity = affinity_avoiding((*sources)[i].whole_template(job), infos[i].avoided_nodes);
    adapter.add_to_pods(running, (*sources)[i], *additions);
  }
  note_undo(running, job);
  adapter.set_suspended(running, false);
  return running;
}

void note_undo(Json& running, const Json& submitted) {
  if (const Json undo = make_undo(running, submitted); !undo.empty())
    make_at(running, {"metadata", "annotations", marks::undo}) = dump(undo);
}

bool has_undo(const Json& job) { return !annotation(job, marks::undo).empty(); }

Json as_submitted(const Json& job) {
  Json submitted = job;
  if (!has_undo(job)) return submitted;
  erase_at(submitted, {"metadata", "annotations", marks::undo});
  const Result<Json> undo = parse_json(annotation(job, marks::undo));
  if (undo && at(*undo, {"spec"}).is_object()) apply_undo(submitted["spec"], at(*undo, {"spec"}));
  return submitted;
}

Json portable_copy(const Adapter& adapter, Json job) {
  job.erase("status");
  Json metadata = Json::object();
  for (const std::string_view kept : {"annotations", "labels", "name", "namespace"}) {
    if (!at(job, {"metadata", kept}).is_null()) make_at(metadata, {kept}) = std::move(make_at(job, {"metadata", kept}));
  }
  erase_at(metadata, {"annotations", "kubectl.kubernetes.io/last-applied-configuration"});
  job["metadata"] = std::move(metadata);
  drop_dependencies(job);
  adapter.make_portable(job);
  return job;
}

std::vector<api::PodSet> pod_sets_of(std::vector<PodSetSource> sources) {
  std::vector<api::PodSet> pod_sets;
  pod_sets.reserve(sources.size());
  for (PodSetSource& source : sources) pod_sets.push_back(std::move(source.pod_set));
  return pod_sets;
}

bool cost_the_same(const std::vector<api::PodSet>& one, const std::vector<api::PodSet>& other) {
  return std::ranges::equal(one, other, [](const api::PodSet& a, const api::PodSet& b) {
    return a.name == b.name && a.count == b.count &&
           api::pod_requests(a.template_.spec) == api::pod_requests(b.template_.spec);
  });
}

}  // namespace berth::jobs
