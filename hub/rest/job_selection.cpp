#include "hub/rest/job_selection.h"

namespace berth::rest {
namespace {

/// Jobs that are gone are never taken out singly.
constexpr std::size_t most_answers = 4'000'000;

std::vector<api::ObjectKey> keys_of(const control::ClusterModel& model, const control::WorkloadEntry& job) {
  if (job.adapter() == nullptr) return {job.key()};
  if (!is_view(job.adapter()->kind())) return {job.job_key()};
  std::vector<api::ObjectKey> keys;
  for (const control::Member* member : model.pods.members(job.job_key())) keys.push_back(member->key);
  return keys;
}

/// Null if it has gone, even where another of its name has come.
const control::Document* document_at(const control::ClusterModel& model, const control::WorkloadEntry& job,
                                     const api::ObjectKey& key) {
  const control::Document* document = model.cache.find(key);
  const bool is_the_job = job.adapter() != nullptr && !is_view(job.adapter()->kind());
  return document != nullptr && (!is_the_job || document->has_uid(job.job_uid())) ? document : nullptr;
}

}  // namespace

bool LabelFilter::matches(const control::ClusterModel& model, const control::WorkloadEntry& job) {
  const std::vector<api::ObjectKey> keys = keys_of(model, job);
  const control::Document* document = keys.empty() ? nullptr : document_at(model, job, keys.front());
  if (document == nullptr) return false;
  std::string uid = document->uid();
  if (const auto known = answers_.find(uid); known != answers_.end() && known->second.version == document->version())
    return known->second.matches;
  if (answers_.size() > most_answers) answers_.clear();
  const std::shared_ptr<const Json> object = document->tree();
  api::StringMap labels;
  for (const auto& [key, value] : at(*object, {"metadata", "labels"}).items()) labels[key] = string_at(value, {});
  return (answers_[std::move(uid)] = {document->version(), api::matches(selector_, labels)}).matches;
}

Json objects_of(const control::ClusterModel& model, const control::WorkloadEntry& job) {
  Json objects = Json::array();
  for (const api::ObjectKey& key : keys_of(model, job)) {
    if (const control::Document* document = document_at(model, job, key))
      objects.push_back({{"path", api::path_of(key)}, {"uid", document->uid()}});
  }
  return objects;
}

}  // namespace berth::rest
