#include "common/jobs/lifecycle.h"

#include <boost/uuid/detail/sha1.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "common/api/codec.h"
#include "common/api/patch.h"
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

Result<> merge_map(Json& pod_template, JsonPath path, const api::StringMap& additions) {
  for (const auto& [key, value] : additions) {
    Json& map = make_at(pod_template, path);
    if (const Json& present = at(map, {key}); !present.is_null() && string_at(map, {key}) != value) {
      return fail(
          fmt::format("{}[{}] is {} and cannot also be \"{}\"", fmt::join(path, "."), key, dump(present), value));
    }
    make_at(map, {key}) = value;
  }
  return {};
}

Result<> apply_update(Json& pod_template, std::vector<api::Toleration>& tolerations, const api::PodSetUpdate& update) {
  for (const api::Toleration& toleration : update.tolerations) {
    if (std::ranges::count(tolerations, toleration) > 0) continue;
    tolerations.push_back(toleration);
    make_at(pod_template, {"spec", "tolerations"}).push_back(api::encode(toleration));
  }
  if (auto done = merge_map(pod_template, {"metadata", "labels"}, update.labels); !done) return done;
  if (auto done = merge_map(pod_template, {"metadata", "annotations"}, update.annotations); !done) return done;
  return merge_map(pod_template, {"spec", "nodeSelector"}, update.node_selector);
}

/// Turns the removal of a whole map into that of its keys, so that an undo spares what others add to the map later.
void narrow_removals(Json& patch, const Json& object) {
  for (auto& [key, change] : patch.get_ref<Json::object_t&>()) {
    const Json& member = at(object, {key});
    if (!member.is_object()) continue;
    if (change.is_null()) change = api::make_merge_patch(member, Json::object());
    if (change.is_object()) narrow_removals(change, member);
  }
}

}  // namespace

bool is_copy(const Json& job) { return !annotation(job, marks::attempt).empty(); }

std::string workload_name(const api::Kind& kind, std::string_view job_name, std::string_view job_uid) {
  constexpr std::size_t longest_prefix = 247;
  std::string prefix = fmt::format("{}-{}", kind.name, job_name).substr(0, longest_prefix);
  std::ranges::transform(prefix, prefix.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return fmt::format("{}-{:05x}", prefix,
                     short_sha1(fmt::format("{}\n{}\n{}\n{}", kind.name, kind.group, job_name, job_uid)));
}

Result<Json> started(const Adapter& adapter, const Json& job, const std::vector<PodSetGrant>& grants) {
  PodSetSources sources = adapter.pod_sets(job);
  if (!sources) return fail(describe(sources.error()));
  if (sources->size() != grants.size()) {
    return fail(fmt::format("the job has {} pod sets, but {} were admitted", sources->size(), grants.size()));
  }
  Json running = job;
  for (std::size_t i = 0; i < grants.size(); ++i) {
    api::PodSet& pod_set = (*sources)[i].pod_set;
    if (pod_set.min_count && grants[i].count < pod_set.count) {
      adapter.set_count(running, pod_set.name, std::max(grants[i].count, *pod_set.min_count));
    }
    Json& pod_template = running[Json::json_pointer((*sources)[i].template_pointer)];
    for (const api::PodSetUpdate& update : grants[i].updates) {
      const Result<> done = apply_update(pod_template, pod_set.template_.spec.tolerations, update);
      if (!done) return fail(fmt::format("pod set {}: {}", pod_set.name, done.error().message));
    }
  }
  if (Json undo = api::make_merge_patch(running, job); !undo.empty()) {
    narrow_removals(undo, running);
    make_at(running, {"metadata", "annotations", marks::undo}) = dump(undo);
  }
  adapter.set_suspended(running, false);
  return running;
}

bool has_undo(const Json& job) { return !annotation(job, marks::undo).empty(); }

Json as_submitted(const Json& job) {
  Json submitted = job;
  if (!has_undo(job)) return submitted;
  erase_at(submitted, {"metadata", "annotations", marks::undo});
  const Result<Json> undo = parse_json(annotation(job, marks::undo));
  if (undo && at(*undo, {"spec"}).is_object()) api::apply_merge_patch(submitted["spec"], at(*undo, {"spec"}));
  return submitted;
}

std::vector<api::ReclaimablePod> reclaimable_pods(const Adapter& adapter, const Json& job) {
  const Json& status = at(job, {"status"});
  return has_undo(job) ? adapter.reclaimable(as_submitted(job), status) : adapter.reclaimable(job, status);
}

Json portable_copy(const Adapter& adapter, const Json& job) {
  Json copy = job;
  copy.erase("status");
  Json metadata = Json::object();
  for (const char* kept : {"name", "namespace", "labels", "annotations"}) {
    if (const Json& value = at(job, {"metadata", kept}); !value.is_null()) metadata[kept] = value;
  }
  erase_at(metadata, {"annotations", "kubectl.kubernetes.io/last-applied-configuration"});
  copy["metadata"] = std::move(metadata);
  adapter.make_portable(copy);
  return copy;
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
