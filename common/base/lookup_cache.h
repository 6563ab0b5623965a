#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

namespace berth::control {

/// Remembers the items of a large tree that were found lately. Each level of such a tree is a wait for memory, and the
/// items in use are few and are asked for again and again. An index of all would take too much room.
template <class Item>
class LookupCache {
 public:
  /// `search` gives the item or null, and is called unless `is_wanted` holds for what is remembered under `hash`.
  [[nodiscard]] Item* find(std::size_t hash, std::size_t population, const auto& is_wanted, const auto& search) {
    if (population < fewest) return search();
    if (slots_.size() < std::min(population, most)) slots_.assign(std::min(std::bit_ceil(population), most), nullptr);
    Item*& slot = slots_[hash & (slots_.size() - 1)];
    if (slot != nullptr && is_wanted(*slot)) return slot;
    Item* const found = search();
    if (found != nullptr) slot = found;
    return found;
  }

  void note(std::size_t hash, Item& item) {
    if (!slots_.empty()) slots_[hash & (slots_.size() - 1)] = &item;
  }
  /// Must be called before an item goes, or gets another hash.
  void forget(std::size_t hash) {
    if (!slots_.empty()) slots_[hash & (slots_.size() - 1)] = nullptr;
  }

 private:
  static constexpr std::size_t fewest = 64;
  static constexpr std::size_t most = std::size_t{1} << 15;

  std::vector<Item*> slots_;
};

}  // namespace berth::control
