#include "common/control/borrowing.h"

#include <nlohmann/json.hpp>

namespace berth::control {
namespace {

constexpr int most_lenders = 4;

/// The deleter of a tree that has borrowed.
struct Loan {
  void operator()(const Json* tree) const { delete tree; }

  std::shared_ptr<const Json> lender;
  int lenders = 0;
};

int lenders_of(const std::shared_ptr<const Json>& object) {
  const Loan* loan = std::get_deleter<Loan>(object);
  return loan != nullptr ? loan->lenders : 0;
}

Json lent(const Json& value, int own_levels) {
  if (!value.is_structured()) return value;
  Json copy(value.type());
  if (value.is_array()) {
    auto& items = copy.get_ref<Json::array_t&>();
    items.reserve(value.size());
    for (const Json& item : value.get_ref<const Json::array_t&>()) items.push_back(lent(item, own_levels - 1));
    return copy;
  }
  auto& members = copy.get_ref<Json::object_t&>();
  const auto& given = value.get_ref<const Json::object_t&>();
  if (own_levels <= 0) {
    members.borrow(given);
  } else {
    members.reserve(given.size());
    for (const auto& [name, member] : given) members.emplace(name, lent(member, own_levels - 1));
  }
  return copy;
}

}  // namespace

Json patched(const Json& old, Json patch, int own_levels) {
  if (!patch.is_object()) return patch;
  Json object(Json::value_t::object);
  auto& members = object.get_ref<Json::object_t&>();
  auto& changes = patch.get_ref<Json::object_t&>();
  members.reserve((old.is_object() ? old.size() : 0) + changes.size());
  if (old.is_object()) {
    for (const auto& [name, member] : old.get_ref<const Json::object_t&>()) {
      if (!changes.contains(name)) members.emplace(name, lent(member, own_levels - 1));
    }
  }
  for (auto& [name, change] : changes) {
    if (!change.is_null()) members.emplace(name, patched(at(old, {name}), std::move(change), own_levels - 1));
  }
  return object;
}

std::shared_ptr<const Json> share(Json object, std::shared_ptr<const Json> lender) {
  if (!lender) return std::make_shared<const Json>(std::move(object));
  const int lenders = lenders_of(lender) + 1;
  return {new Json(std::move(object)), Loan{std::move(lender), lenders}};
}

bool may_lend(const std::shared_ptr<const Json>& object) { return lenders_of(object) < most_lenders; }

}  // namespace berth::control
