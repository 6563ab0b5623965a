#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "storage/model/object_store.h"

namespace berth::control {

/// Fills a store at start-up. Objects may come in any order, and are sorted all at once, which is several times faster
/// than finding a place for each among a million.
class ObjectLoader {
 public:
  /// The store must not be used until `finish`.
  explicit ObjectLoader(ObjectStore& store) : store_(store) {}

  /// Each object once. Replaces the namespace `default`. The record's text is not read.
  void add(const ObjectRecord& record, Document document);
  /// `version` is that of the latest change.
  void finish(std::uint64_t version) &&;

 private:
  /// One that has at most one owner and does not expire, as is usual for those that wait.
  struct Plain {
    Document document;
    std::optional<std::size_t> owner_hash;
  };

  static void shelve(std::deque<Plain> sorted, ObjectStore::Shelf& shelf);

  ObjectStore& store_;
  std::map<const api::Kind*, std::deque<Plain>> piles_;
};

}  // namespace berth::control
