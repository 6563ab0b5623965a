#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace berth::api {

/// A Kubernetes quantity, exact to a billionth of a unit. Arithmetic saturates at 10^29 units instead of overflowing.
/// Quantities compare by value: `1Gi == 1073741824`. The format only chooses how one is printed.
class Quantity {
 public:
  enum class Format : std::uint8_t { decimal, binary, exponent };

  constexpr Quantity() = default;
  [[nodiscard]] static Quantity from_whole(std::int64_t units, Format format = Format::decimal);
  [[nodiscard]] static Quantity from_milli(std::int64_t thousandths, Format format = Format::decimal);

  /// As in Kubernetes, digits finer than a billionth round away from zero and a value with a binary suffix is capped
  /// at 2^63-1. Anything else of 10^29 or more is refused.
  [[nodiscard]] static Result<Quantity> parse(std::string_view text);
  /// The API server's canonical spelling: `1.5Gi` is `1536Mi`, and `0.5` is `500m`.
  [[nodiscard]] std::string str() const;

  /// Both round away from zero and are capped at plus or minus 2^63-1.
  [[nodiscard]] std::int64_t milli() const;
  [[nodiscard]] std::int64_t whole() const;
  /// Rounded away from zero to a whole number of thousandths.
  [[nodiscard]] Quantity rounded_to_milli() const;
  [[nodiscard]] double to_double() const;
  [[nodiscard]] bool is_zero() const { return nanos_ == 0; }
  [[nodiscard]] bool is_negative() const { return nanos_ < 0; }
  [[nodiscard]] Format format() const { return format_; }

  /// Sums take the format of the first operand that is not zero, and products that of the left one.
  Quantity& operator+=(const Quantity& other);
  Quantity& operator-=(const Quantity& other) { return *this += -other; }
  [[nodiscard]] Quantity operator-() const { return {-nanos_, format_}; }
  [[nodiscard]] Quantity operator+(const Quantity& other) const { return Quantity(*this) += other; }
  [[nodiscard]] Quantity operator-(const Quantity& other) const { return Quantity(*this) -= other; }
  /// Exact, except that what is finer than a billionth rounds away from zero.
  [[nodiscard]] Quantity operator*(const Quantity& other) const;
  [[nodiscard]] Quantity operator*(std::int64_t factor) const { return *this * from_whole(factor); }

  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }
  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }

 private:
  constexpr Quantity(__int128 nanos, Format format) : nanos_(nanos), format_(format) {}

  __int128 nanos_ = 0;
  Format format_ = Format::decimal;
};

using ResourceList = std::map<std::string, Quantity>;

/// What quota is counted in: millicores for `cpu`, whole units for all else. Rounded up, and capped at 2^63-1.
[[nodiscard]] std::int64_t amount_of(std::string_view resource, const Quantity& quantity);
/// The inverse. Memory, storage and huge pages get a binary suffix where one fits exactly.
[[nodiscard]] Quantity quantity_of(std::string_view resource, std::int64_t amount);

void add_to(ResourceList& total, const ResourceList& more);
/// Raises each entry of `total` to at least that of `floor`.
void raise_to(ResourceList& total, const ResourceList& floor);

}  // namespace berth::api
