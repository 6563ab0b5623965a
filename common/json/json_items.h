#pragma once

#include <algorithm>
#include <atomic>
#include <compare>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace berth {

/// The items of a JSON list: the JSON library's `ArrayType`. Most of a job is long lists, such as its variables, which
/// are stored and passed on many times and hardly ever read. So a list can be *closed*: it is then only its text, which
/// is quick to copy, print and free. Any look at its items opens it for good, so no reader can tell the difference.
template <class Value, class /*Allocator*/ = void>
class JsonItems {
 public:
  using value_type = Value;
  using size_type = std::size_t;
  using iterator = typename std::vector<Value>::iterator;
  using const_iterator = typename std::vector<Value>::const_iterator;

  JsonItems() = default;
  JsonItems(size_type count, const Value& value) : items_(count, value) {}
  template <class Input>
  JsonItems(Input first, Input last) : items_(first, last) {}
  JsonItems(const JsonItems& other) : is_closed_(other.text() != nullptr) {
    is_closed_ ? void(text_ = other.text_) : void(items_ = other.items_);
  }
  JsonItems(JsonItems&& other) noexcept { swap(other); }
  JsonItems& operator=(JsonItems other) noexcept {
    swap(other);
    return *this;
  }
  ~JsonItems() = default;

  /// Its items become those of `text`, which must be a list as `dump` prints it.
  void close(std::string text) {
    items_ = {};
    text_ = std::make_shared<const std::string>(std::move(text));
    is_closed_ = true;
  }
  /// Null unless it is closed.
  [[nodiscard]] const std::string* text() const { return is_closed_ ? text_.get() : nullptr; }

  [[nodiscard]] std::vector<Value>& all() { return opened(); }
  [[nodiscard]] const std::vector<Value>& all() const { return opened(); }

  // What the library asks of a `std::vector`.
  [[nodiscard]] iterator begin() { return all().begin(); }
  [[nodiscard]] iterator end() { return all().end(); }
  [[nodiscard]] const_iterator begin() const { return all().begin(); }
  [[nodiscard]] const_iterator end() const { return all().end(); }
  [[nodiscard]] const_iterator cbegin() const { return begin(); }
  [[nodiscard]] const_iterator cend() const { return end(); }
  [[nodiscard]] size_type size() const { return all().size(); }
  [[nodiscard]] size_type capacity() const { return all().capacity(); }
  [[nodiscard]] size_type max_size() const { return items_.max_size(); }
  [[nodiscard]] bool empty() const { return all().empty(); }
  [[nodiscard]] Value& operator[](size_type index) { return all()[index]; }
  [[nodiscard]] Value& at(size_type index) { return all().at(index); }
  [[nodiscard]] Value& back() { return all().back(); }
  void push_back(Value value) { all().push_back(std::move(value)); }
  Value& emplace_back(auto&&... values) { return all().emplace_back(std::forward<decltype(values)>(values)...); }
  iterator insert(auto&&... arguments) { return all().insert(std::forward<decltype(arguments)>(arguments)...); }
  iterator erase(auto... places) { return all().erase(places...); }
  void pop_back() { all().pop_back(); }
  void reserve(size_type count) { all().reserve(count); }
  void resize(size_type count) { all().resize(count); }
  void clear() { *this = {}; }
  void swap(JsonItems& other) noexcept {
    items_.swap(other.items_);
    text_.swap(other.text_);
    is_closed_ = other.is_closed_.exchange(is_closed_);
  }

  bool operator==(const JsonItems& other) const {
    return (is_closed_ && other.is_closed_ && *text_ == *other.text_) || all() == other.all();
  }
  std::partial_ordering operator<=>(const JsonItems& other) const {
    return std::lexicographical_compare_three_way(
        begin(), end(), other.begin(), other.end(),
        [](const Value& a, const Value& b) -> std::partial_ordering { return a <=> b; });
  }

 private:
  std::vector<Value>& opened() const {
    if (is_closed_) open();
    return items_;
  }
  /// Several threads may read one list. This is defined beside the parser.
  void open() const;

  mutable std::vector<Value> items_;
  std::shared_ptr<const std::string> text_;
  mutable std::atomic<bool> is_closed_ = false;
};

}  // namespace berth
