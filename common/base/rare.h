#pragma once

#include <initializer_list>
#include <memory>
#include <utility>

namespace berth {

/// A value that is nearly always empty, and then takes only a pointer.
template <class T>
class Rare {
 public:
  Rare() = default;
  template <std::convertible_to<T> Given>
    requires(!std::same_as<std::remove_cvref_t<Given>, Rare>)
  Rare(Given&& given) {
    if (T value = std::forward<Given>(given); value != T()) value_ = std::make_unique<T>(std::move(value));
  }
  template <class Item>
    requires std::same_as<Item, typename T::value_type>
  Rare(std::initializer_list<Item> items) : Rare(T(items)) {}
  Rare(const Rare& other) : Rare(*other) {}
  Rare(Rare&&) noexcept = default;
  Rare& operator=(Rare other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }

  [[nodiscard]] const T& operator*() const {
    static const T none{};
    return value_ ? *value_ : none;
  }
  [[nodiscard]] const T* operator->() const { return &**this; }
  [[nodiscard]] T& edit() { return value_ ? *value_ : *(value_ = std::make_unique<T>()); }
  bool operator==(const Rare& other) const { return value_ == other.value_ || **this == *other; }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace berth
