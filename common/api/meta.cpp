#include "common/api/meta.h"

#include <algorithm>

#include "common/base/text.h"

namespace berth::api {
namespace {

void truncate_utf8(std::string& text, std::size_t size) {
  if (text.size() <= size) return;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  text.resize(size);
}

}  // namespace

const std::string& value_of(const StringMap& map, std::string_view key) {
  static const std::string empty;
  const auto it = map.find(std::string(key));
  return it == map.end() ? empty : it->second;
}

const OwnerReference* controller_of(const ObjectMeta& metadata) {
  const auto it = std::ranges::find_if(metadata.owner_references, &OwnerReference::controller);
  return it == metadata.owner_references.end() ? nullptr : &*it;
}

bool has_finalizer(const ObjectMeta& metadata, std::string_view finalizer) {
  return std::ranges::find(metadata.finalizers, finalizer) != metadata.finalizers.end();
}

const Condition* find_condition(const Conditions& conditions, std::string_view type) {
  const auto it = std::ranges::find(conditions, type, &Condition::type);
  return it == conditions.end() ? nullptr : &*it;
}

bool is_true(const Conditions& conditions, std::string_view type) {
  const Condition* condition = find_condition(conditions, type);
  return condition != nullptr && condition->status == ConditionStatus::true_;
}

bool set_condition(Conditions& conditions, Condition condition) {
  condition.message = valid_utf8(std::move(condition.message));
  truncate_utf8(condition.message, 32768);
  condition.last_transition_time = std::chrono::floor<std::chrono::seconds>(condition.last_transition_time);
  const auto it = std::ranges::find(conditions, condition.type, &Condition::type);
  if (it == conditions.end()) {
    conditions.push_back(std::move(condition));
    return true;
  }
  if (it->status == condition.status) condition.last_transition_time = it->last_transition_time;
  if (*it == condition) return false;
  *it = std::move(condition);
  return true;
}

bool remove_condition(Conditions& conditions, std::string_view type) {
  return std::erase_if(conditions, [&](const Condition& condition) { return condition.type == type; }) > 0;
}

}  // namespace berth::api
