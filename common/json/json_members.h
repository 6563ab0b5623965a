#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>

namespace berth {

/// The members of a JSON object, in the order of their names: the JSON library's `ObjectType`. They lie side by side,
/// so an object costs one allocation instead of one for each member, and reading it touches little memory.
///
/// References last until their member is erased, as in `std::map`. Iterators last only until the next insertion or
/// erasure.
template <class Name, class Value, class /*Compare*/ = void, class /*Allocator*/ = void>
class JsonMembers {
 public:
  using key_type = Name;
  using mapped_type = Value;
  using value_type = std::pair<const Name, Value>;
  using key_compare = std::less<>;
  using size_type = std::size_t;

  template <class Member>
  struct Iterator {
    using iterator_category = std::bidirectional_iterator_tag;
    using value_type = JsonMembers::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = Member*;
    using reference = Member&;

    operator Iterator<const value_type>() const
      requires(!std::is_const_v<Member>)
    {
      return {place};
    }
    Member& operator*() const { return **place; }
    Member* operator->() const { return *place; }
    Iterator& operator++() { return *this = {place + 1}; }
    Iterator& operator--() { return *this = {place - 1}; }
    Iterator operator++(int) { return {place++}; }
    Iterator operator--(int) { return {place--}; }
    bool operator==(const Iterator&) const = default;

    value_type** place = nullptr;
  };
  using iterator = Iterator<value_type>;
  using const_iterator = Iterator<const value_type>;

  JsonMembers() = default;
  template <class Input>
  JsonMembers(Input first, Input last) : JsonMembers() {
    insert(first, last);
  }
  JsonMembers(const JsonMembers& other) : JsonMembers() {
    reserve(other.size_);
    for (; size_ < other.size_; ++size_) std::construct_at(places_[size_], *other.places_[size_]);
  }
  JsonMembers(JsonMembers&& other) noexcept { swap(other); }
  JsonMembers& operator=(JsonMembers other) noexcept {
    swap(other);
    return *this;
  }
  ~JsonMembers() {
    clear();
    while (block_ != nullptr) {
      const Block gone = *block_;
      ::operator delete(std::exchange(block_, gone.earlier), gone.bytes);
    }
  }

  [[nodiscard]] iterator begin() { return {places_}; }
  [[nodiscard]] iterator end() { return {places_ + size_}; }
  [[nodiscard]] const_iterator begin() const { return {places_}; }
  [[nodiscard]] const_iterator end() const { return {places_ + size_}; }
  [[nodiscard]] const_iterator cbegin() const { return begin(); }
  [[nodiscard]] const_iterator cend() const { return end(); }
  [[nodiscard]] size_type size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] size_type max_size() const { return std::numeric_limits<std::uint32_t>::max() / 2; }

  [[nodiscard]] iterator find(std::string_view name) { return {place_of(name)}; }
  [[nodiscard]] const_iterator find(std::string_view name) const { return {place_of(name)}; }
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != end(); }
  [[nodiscard]] size_type count(std::string_view name) const { return contains(name) ? 1 : 0; }
  Value& operator[](std::string_view name) { return emplace(name).first->second; }

  /// Does nothing if there is a member of that name.
  template <class... Arguments>
  std::pair<iterator, bool> emplace(std::string_view name, Arguments&&... arguments) {
    std::size_t index = size_;
    if (size_ > 0 && name <= places_[size_ - 1]->first) {
      index = static_cast<std::size_t>(lower_bound(name) - places_);
      if (places_[index]->first == name) return {{places_ + index}, false};
    }
    if (size_ == capacity_) reserve(std::max<std::size_t>(2 * size(), size() + 3));
    value_type* const member = std::construct_at(places_[size_], std::piecewise_construct, std::forward_as_tuple(name),
                                                 std::forward_as_tuple(std::forward<Arguments>(arguments)...));
    std::shift_right(places_ + index, places_ + ++size_, 1);
    places_[index] = member;
    return {{places_ + index}, true};
  }
  std::pair<iterator, bool> insert(const value_type& member) { return emplace(member.first, member.second); }
  template <class Input>
  void insert(Input first, Input last) {
    for (; first != last; ++first) emplace(first->first, first->second);
  }

  iterator erase(const_iterator first, const_iterator last) {
    std::destroy(iterator{first.place}, iterator{last.place});
    std::rotate(first.place, last.place, places_ + size_);
    size_ -= static_cast<std::uint32_t>(last.place - first.place);
    return {first.place};
  }
  iterator erase(const_iterator member) { return erase(member, std::next(member)); }
  size_type erase(std::string_view name) {
    const iterator member = find(name);
    if (member == end()) return 0;
    erase(member);
    return 1;
  }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }

  /// No member moves: a further block brings the missing room, and the new list of all places.
  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    const std::size_t more = capacity - capacity_;
    const std::size_t bytes = sizeof(Block) + capacity * sizeof(void*) + more * sizeof(value_type);
    block_ = new (::operator new(bytes)) Block{block_, bytes};
    auto** const places = reinterpret_cast<value_type**>(block_ + 1);
    auto* const room = reinterpret_cast<value_type*>(places + capacity);
    std::copy_n(places_, capacity_, places);
    for (std::size_t i = 0; i < more; ++i) places[capacity_ + i] = room + i;
    places_ = places;
    capacity_ = static_cast<std::uint32_t>(capacity);
  }
  void swap(JsonMembers& other) noexcept {
    std::swap(places_, other.places_);
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  bool operator==(const JsonMembers& other) const {
    return size_ == other.size_ && std::equal(begin(), end(), other.begin());
  }
  std::partial_ordering operator<=>(const JsonMembers& other) const {
    return std::lexicographical_compare_three_way(begin(), end(), other.begin(), other.end(),
                                                  [](const auto& a, const auto& b) -> std::partial_ordering {
                                                    if (a.first != b.first) return a.first <=> b.first;
                                                    return a.second <=> b.second;
                                                  });
  }

 private:
  struct Block {
    Block* earlier = nullptr;
    std::size_t bytes = 0;
  };

  [[nodiscard]] value_type** lower_bound(std::string_view name) const {
    return std::partition_point(places_, places_ + size_, [&](const value_type* one) { return one->first < name; });
  }
  [[nodiscard]] value_type** place_of(std::string_view name) const {
    value_type** const last = places_ + size_;
    // Among a few names, most differ in length, which is cheaper to see than their order.
    value_type** place = size_ <= 16 ? places_ : lower_bound(name);
    if (size_ > 16) return place != last && (*place)->first == name ? place : last;
    while (place != last && (*place)->first != name) ++place;
    return place;
  }

  /// First those of the members, in order, and then the vacant ones.
  value_type** places_ = nullptr;
  Block* block_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
};

}  // namespace berth
