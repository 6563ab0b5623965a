#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace berth::admission {

/// A binary heap of pointers from which any item can be removed. Each item keeps its place in `heap_index`, and
/// `goes_before(const T&, const T&)` orders them.
template <class T>
class Heap {
 public:
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] T& top() const { return *items_.front(); }
  [[nodiscard]] std::span<T* const> items() const { return items_; }

  void push(T& item) {
    items_.push_back(&item);
    rise(items_.size() - 1, item);
  }

  /// Never compares `item`, so its key may have become invalid.
  void erase(const T& item) {
    T& last = *items_.back();
    items_.pop_back();
    if (&last == &item) return;
    last.heap_index = item.heap_index;
    update(last);
  }

  /// After the item's key has changed.
  void update(T& item) {
    const std::size_t index = item.heap_index;
    if (index > 0 && goes_before(item, *items_[(index - 1) / 2])) return rise(index, item);
    sink(index, item);
  }

  /// After many keys have changed.
  void reorder() {
    for (std::size_t index = items_.size() / 2; index-- > 0;) sink(index, *items_[index]);
  }

 private:
  void put(std::size_t index, T& item) {
    items_[index] = &item;
    item.heap_index = static_cast<std::uint32_t>(index);
  }

  void rise(std::size_t index, T& item) {
    for (; index > 0 && goes_before(item, *items_[(index - 1) / 2]); index = (index - 1) / 2) {
      put(index, *items_[(index - 1) / 2]);
    }
    put(index, item);
  }

  void sink(std::size_t index, T& item) {
    for (std::size_t child = 2 * index + 1; child < items_.size(); child = 2 * index + 1) {
      if (child + 1 < items_.size() && goes_before(*items_[child + 1], *items_[child])) ++child;
      if (!goes_before(*items_[child], item)) break;
      put(index, *items_[child]);
      index = child;
    }
    put(index, item);
  }

  std::vector<T*> items_;
};

}  // namespace berth::admission
