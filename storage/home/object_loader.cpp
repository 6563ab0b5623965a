#include "storage/home/object_loader.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <future>

#include "storage/model/object_rules.h"

namespace berth::control {

void ObjectLoader::add(const ObjectRecord& record, Document document) {
  if (record.key.kind == &api::kinds::namespace_) {
    if (is_being_deleted(*document.tree())) store_.terminating_namespaces_.emplace(record.key.name, api::ObjectKey{});
    store_.put(store_.stored_at(record.key), record, std::move(document), {});
  } else if (record.owner_uids.size() > 1 || record.expires_at) {
    store_.put(nullptr, record, std::move(document), {});
  } else {
    Plain& plain = piles_[record.key.kind].emplace_back(Plain{std::move(document)});
    if (!record.owner_uids.empty()) plain.owner_hash = ObjectStore::hash_of(record.owner_uids.front());
  }
}

void ObjectLoader::finish(std::uint64_t version) && {
  constexpr std::size_t worth_a_thread = 10'000;
  std::map<const api::Kind*, std::future<void>> sortings;
  for (auto& [kind, pile] : piles_) {
    // Moving a document and reading its ID touch nothing that documents share.
    sortings[kind] = std::async(pile.size() >= worth_a_thread ? std::launch::async : std::launch::deferred, [&pile] {
      std::ranges::sort(pile, {}, [](const Plain& plain) { return plain.document.id(); });
    });
  }
  for (auto& [kind, pile] : piles_) {
    sortings[kind].get();
    shelve(std::move(pile), store_.shelves_[kind]);
  }
  store_.version_ = version;
}

void ObjectLoader::shelve(std::deque<Plain> sorted, ObjectStore::Shelf& shelf) {
  std::vector<std::pair<std::size_t, const ObjectStore::StoredObject*>> dependents;
  for (auto next = shelf.objects.begin(); !sorted.empty(); sorted.pop_front()) {
    Plain& plain = sorted.front();
    const auto stored_object = shelf.objects.insert(next, {std::move(plain.document)});
    // Climbing from the last object to the end would cost as much as a search.
    if (next != shelf.objects.end()) next = std::next(stored_object);
    if (plain.owner_hash) dependents.emplace_back(*plain.owner_hash, &*stored_object);
  }
  std::ranges::sort(dependents);
  shelf.dependents.insert(dependents.begin(), dependents.end());
}

}  // namespace berth::control
