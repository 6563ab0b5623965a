#include "common/control/chains/result_book.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/json/json.h"

namespace berth::control {
namespace {

constexpr std::string_view value_prefix = "result/";
constexpr Duration time_to_record = std::chrono::minutes(1);
constexpr auto fate_names = std::to_array<std::string_view>({"Open", "Succeeded", "Failed", "Deleted"});

std::string value_name_of(const api::ObjectKey& job) {
  return fmt::format("{}{}/{}/{}.{}", value_prefix, job.namespace_, job.name, job.kind->name, job.kind->group);
}

api::ObjectKey job_of(const api::Kind* kind, std::string_view value_name) {
  const std::string_view rest = value_name.substr(value_prefix.size());
  const std::size_t slash = rest.find('/');
  return {kind, std::string(rest.substr(0, slash)), std::string(rest.substr(slash + 1, rest.rfind('/') - slash - 1))};
}

/// The stored form. Fields may be added, but none renamed.
std::string encode_result(const JobFacts& job) {
  Json json = {{"apiVersion", job.key.kind->api_version()},
               {"kind", job.key.kind->name},
               {"uid", job.uid},
               {"fate", fate_names.at(std::to_underlying(job.fate))},
               {"endedAt", format_micro_time(job.ended_at)}};
  for (const auto& [key, value] : job.labels) make_at(json, {"labels", key}) = value;
  if (job.cluster) json["cluster"] = *job.cluster;
  if (job.expires_at) json["expiresAt"] = format_micro_time(*job.expires_at);
  return dump(json);
}

std::optional<JobFacts> decode_result(std::string_view value_name, std::string_view text) {
  const Json json = parse_json(text).value_or(Json());
  const api::Kind* kind = api::find_kind(string_at(json, {"apiVersion"}), string_at(json, {"kind"}));
  const auto* fate = std::ranges::find(fate_names, string_at(json, {"fate"}));
  const Result<Time> ended_at = parse_time(string_at(json, {"endedAt"}));
  if (kind == nullptr || fate == fate_names.end() || !ended_at) return std::nullopt;
  JobFacts job{.key = job_of(kind, value_name),
               .uid = string_at(json, {"uid"}),
               .fate = static_cast<Fate>(fate - fate_names.begin()),
               .ended_at = *ended_at,
               .is_removed = true};
  for (const auto& label : at(json, {"labels"}).items()) job.labels[label.key()] = string_at(label.value(), {});
  if (at(json, {"cluster"}).is_string()) job.cluster = string_at(json, {"cluster"});
  if (const Result<Time> expires_at = parse_time(string_at(json, {"expiresAt"}))) job.expires_at = *expires_at;
  return job;
}

Time usual_end_of(const JobFacts& job) { return job.expires_at.value_or(job.ended_at) + ResultBook::retention; }

}  // namespace

bool ResultBook::has(const api::ObjectKey& job, const std::string& uid) const {
  const auto it = items_.find(value_name_of(job));
  return it != items_.end() && it->second.uid == uid;
}

std::optional<JobFacts> ResultBook::find(const api::ObjectKey& job) const {
  const auto it = items_.find(value_name_of(job));
  return it == items_.end() ? std::nullopt : decode_result(it->first, it->second.text);
}

std::optional<JobFacts> ResultBook::next_in(const std::string& namespace_, std::string& cursor) const {
  const std::string prefix = fmt::format("{}{}/", value_prefix, namespace_);
  const auto it = items_.upper_bound(std::max(cursor, prefix));
  if (it == items_.end() || !it->first.starts_with(prefix)) return std::nullopt;
  cursor = it->first;
  return decode_result(it->first, it->second.text);
}

void ResultBook::set_expiry(Items::iterator item, Time kept_until) {
  expiries_.erase({item->second.kept_until, item->first});
  item->second.kept_until = kept_until;
  expiries_.emplace(kept_until, item->first);
}

void ResultBook::insert(const JobFacts& job, std::string text, Time kept_until) {
  const auto it = items_.try_emplace(value_name_of(job.key)).first;
  Item& item = it->second;
  bytes_ = bytes_ - item.text.size() + text.size();
  item = {job.key.kind, job.uid, std::move(text), item.kept_until};
  set_expiry(it, kept_until);
}

void ResultBook::keep(const JobFacts& job, bool is_awaited, Time now) {
  std::string text = encode_result(job);
  const std::string name = value_name_of(job.key);
  const auto known = items_.find(name);
  if (is_stored_ && (known == items_.end() || known->second.text != text)) {
    unsaved_[name] = text;
    if (is_awaited) held_[job.key] = 0;
  }
  insert(job, std::move(text), is_awaited ? std::max(usual_end_of(job), now + retention) : usual_end_of(job));
}

void ResultBook::let_go(const api::ObjectKey& job, Time now) {
  if (const auto it = items_.find(value_name_of(job)); it != items_.end())
    set_expiry(it, std::min(it->second.kept_until, now + time_to_record));
}

void ResultBook::erase(const api::ObjectKey& job) {
  if (const auto it = items_.find(value_name_of(job)); it != items_.end()) erase(it);
}

void ResultBook::erase(Items::iterator item) {
  if (is_stored_) unsaved_[item->first].clear();
  bytes_ -= item->second.text.size();
  expiries_.erase({item->second.kept_until, item->first});
  items_.erase(item);
}

api::ObjectKey ResultBook::drop_first() {
  const auto it = items_.find(std::string(expiries_.begin()->second));
  api::ObjectKey job = job_of(it->second.kind, it->first);
  erase(it);
  return job;
}

std::vector<api::ObjectKey> ResultBook::expire(Time now) {
  std::vector<api::ObjectKey> dropped;
  while (!expiries_.empty() && expiries_.begin()->first <= now) dropped.push_back(drop_first());
  return dropped;
}

std::vector<api::ObjectKey> ResultBook::trim() {
  std::vector<api::ObjectKey> dropped;
  while (items_.size() > most_results || bytes_ > most_bytes) dropped.push_back(drop_first());
  return dropped;
}

std::optional<Time> ResultBook::next_expiry() const {
  return expiries_.empty() ? std::nullopt : std::optional(expiries_.begin()->first);
}

void ResultBook::load(const Values& values) {
  for (const auto& [name, text] : values) {
    if (!name.starts_with(value_prefix)) continue;
    if (const std::optional<JobFacts> job = decode_result(name, text)) insert(*job, text, usual_end_of(*job));
  }
}

ResultBook::Values ResultBook::take_unsaved(std::uint64_t commit) {
  if (unsaved_.empty()) return {};
  for (auto& [job, number] : held_) number = number == 0 ? commit : number;
  return std::exchange(unsaved_, {});
}

std::vector<api::ObjectKey> ResultBook::note_committed(std::uint64_t commit) {
  std::vector<api::ObjectKey> freed;
  for (const auto& [job, number] : held_) {
    if (number != 0 && number <= commit) freed.push_back(job);
  }
  for (const api::ObjectKey& job : freed) held_.erase(job);
  return freed;
}

}  // namespace berth::control
