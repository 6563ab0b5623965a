#include "common/copies/claims.h"

#include <algorithm>

#include "common/jobs/fields.h"

namespace berth::agent {
namespace {

constexpr int longest_chain = 5;
constexpr std::size_t most_named = 100;

api::ObjectKey key_of(const Json& owner, const std::string& namespace_) {
  return {api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"})), namespace_,
          string_at(owner, {"name"})};
}

/// Operators name the parts of a job after it. Where a part's kind is not watched, the name must do.
bool descends_from(api::ObjectKey part, const api::ObjectKey& job, const std::string& job_uid,
                   const control::ObjectCache& cache) {
  for (int depth = 0; depth < longest_chain && part.name.starts_with(job.name); ++depth) {
    const control::Document* object = part.kind != nullptr ? cache.find(part) : nullptr;
    if (object == nullptr) return part.name == job.name && part.kind != job.kind;
    const std::shared_ptr<const Json> tree = object->tree();
    const Json& owner = jobs::controller_of(*tree);
    if (string_at(owner, {"uid"}) == job_uid) return true;
    part = key_of(owner, job.namespace_);
  }
  return false;
}

/// A StatefulSet's claims are called TEMPLATE-SET-ORDINAL.
bool is_from_template(std::string_view claim, const api::ObjectKey& key, const Json& job) {
  return std::ranges::any_of(array_at(job, {"spec", "volumeClaimTemplates"}), [&](const Json& claim_template) {
    const std::string prefix = fmt::format("{}-{}-", jobs::name_of(claim_template), key.name);
    return claim.starts_with(prefix) && jobs::parse_int32(claim.substr(prefix.size()));
  });
}

}  // namespace

void Claims::on(const control::Change& change) {
  auto& claims = claims_[change.key.namespace_];
  claims.erase(change.key.name);
  if (change.is_removal) return;
  std::vector<Owner>& owners = claims[change.key.name];
  for (const Json& owner : array_at(*change.object, {"metadata", "ownerReferences"})) {
    if (string_at(owner, {"kind"}) != api::kinds::pod.name)
      owners.push_back({key_of(owner, change.key.namespace_), string_at(owner, {"uid"})});
  }
}

std::vector<std::string> Claims::of(const api::ObjectKey& key, const Json& job,
                                    const control::ObjectCache& cache) const {
  std::vector<std::string> names;
  const auto claims = claims_.find(key.namespace_);
  if (claims == claims_.end() || !at(job, {"metadata", "deletionTimestamp"}).is_null()) return names;
  const std::string& uid = string_at(job, {"metadata", "uid"});
  const auto is_jobs = [&](const Owner& owner) {
    return owner.uid == uid || descends_from(owner.key, key, uid, cache);
  };
  for (const auto& [name, owners] : claims->second) {
    if (names.size() < most_named && (std::ranges::any_of(owners, is_jobs) || is_from_template(name, key, job)))
      names.push_back(name);
  }
  return names;
}

std::vector<std::string> claim_templates_of(const Json& job) {
  std::vector<std::string> names;
  for (const Json& policy : array_at(job, {"spec", "volumeClaimPolicies"})) {
    for (const Json& claim_template : array_at(policy, {"templates"})) names.push_back(jobs::name_of(claim_template));
  }
  return names;
}

}  // namespace berth::agent
