#include "common/api/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>
#include <optional>

namespace berth::api {
namespace {

using Wide = __int128;
using Magnitude = unsigned __int128;

constexpr Magnitude billion = 1'000'000'000;
constexpr Magnitude largest = billion * billion * billion * billion * 100;
constexpr Magnitude largest_int64 = std::numeric_limits<std::int64_t>::max();

constexpr std::array<std::string_view, 10> decimal_suffixes = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> binary_suffixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

Magnitude magnitude(Wide value) { return static_cast<Magnitude>(value < 0 ? -value : value); }
Wide with_sign(Magnitude value, bool negative) {
  return negative ? -static_cast<Wide>(value) : static_cast<Wide>(value);
}
Magnitude plus(Magnitude a, Magnitude b) { return std::min(a + b, largest); }
Magnitude times(Magnitude a, Magnitude b) {
  Magnitude product = 0;
  return __builtin_mul_overflow(a, b, &product) ? largest : std::min(product, largest);
}

std::int64_t in_units_of(Wide nanos, Magnitude unit) {
  const auto units = static_cast<std::int64_t>(std::min((magnitude(nanos) + unit - 1) / unit, largest_int64));
  return nanos < 0 ? -units : units;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// True for a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

struct Suffix {
  Quantity::Format format;
  std::int64_t power_of_ten = 0;
  std::int64_t power_of_1024 = 0;
};

std::optional<Suffix> parse_suffix(std::string_view text) {
  if (const auto* it = std::ranges::find(decimal_suffixes, text); it != decimal_suffixes.end()) {
    return Suffix{Quantity::Format::decimal, 3 * (it - decimal_suffixes.begin() - 3)};
  }
  if (const auto* it = std::ranges::find(binary_suffixes, text); it != binary_suffixes.end()) {
    return Suffix{Quantity::Format::binary, 0, it - binary_suffixes.begin()};
  }
  if (!text.starts_with('e') && !text.starts_with('E')) return std::nullopt;
  text.remove_prefix(1);
  const bool negative = take_sign(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty()) return std::nullopt;
  std::int64_t power = 0;
  for (const char digit : digits) power = std::min<std::int64_t>((power * 10) + (digit - '0'), 1'000'000'000);
  return Suffix{Quantity::Format::exponent, negative ? -power : power};
}

std::string advice(std::string_view number, std::string_view suffix) {
  std::string letters;
  for (const char c : suffix) {
    if (c != ' ') letters += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  if (!number.empty() && !letters.empty() && std::string_view("KMGTPE").contains(letters[0])) {
    const char prefix = letters[0];
    const std::string_view rest = std::string_view(letters).substr(1);
    if (rest == "I" || rest == "IB") return fmt::format("did you mean {}{}i?", number, prefix);
    if ((rest.empty() && !suffix.ends_with('m')) || rest == "B") {
      return fmt::format("did you mean {0}{1} or {0}{2}i?", number, prefix == 'K' ? 'k' : prefix, prefix);
    }
  }
  return "write a number with an optional suffix, such as 500m, 2, 8G or 8Gi";
}

void multiply_digits_by_1024(std::string& digits) {
  int carry = 0;
  for (std::size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, std::to_string(carry));
}

/// `digits` times ten to the `power`, rounded up.
Magnitude scale_digits(std::string_view digits, std::int64_t power) {
  const auto kept =
      static_cast<std::size_t>(std::clamp<std::int64_t>(std::ssize(digits) + power, 0, std::ssize(digits)));
  Magnitude value = 0;
  for (const char digit : digits.substr(0, kept)) value = plus(times(value, 10), static_cast<Magnitude>(digit - '0'));
  if (digits.find_first_not_of('0', kept) != std::string_view::npos) value = plus(value, 1);
  for (; power > 0 && value != 0 && value != largest; --power) value = times(value, 10);
  return value;
}

}  // namespace

Quantity Quantity::from_whole(std::int64_t units, Format format) { return {Wide{units} * 1'000'000'000, format}; }
Quantity Quantity::from_milli(std::int64_t thousandths, Format format) {
  return {Wide{thousandths} * 1'000'000, format};
}

Result<Quantity> Quantity::parse(std::string_view text) {
  std::string_view rest = text;
  const bool negative = take_sign(rest);
  std::string digits(take_digits(rest));
  std::int64_t decimals = 0;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    const std::string_view fraction = take_digits(rest);
    digits += fraction;
    decimals = std::ssize(fraction);
  }
  const std::optional<Suffix> suffix = parse_suffix(rest);
  if (digits.empty() || !suffix) {
    const std::string_view number = digits.empty() ? "" : text.substr(0, text.size() - rest.size());
    return fail(fmt::format(R"("{:.64}" is not a quantity: {})", text, advice(number, rest)));
  }
  for (std::int64_t i = 0; i < suffix->power_of_1024; ++i) multiply_digits_by_1024(digits);
  Magnitude nanos = scale_digits(digits, suffix->power_of_ten + 9 - decimals);
  if (suffix->format == Format::binary) nanos = std::min(nanos, largest_int64 * billion);
  if (nanos == largest) return fail(fmt::format(R"("{:.64}" is too large: a quantity must be below 1e29)", text));
  return Quantity(with_sign(nanos, negative), suffix->format);
}

std::string Quantity::str() const {
  if (nanos_ == 0) return "0";
  const std::string_view sign = nanos_ < 0 ? "-" : "";
  // One below the limit, so that a saturated value can be read back.
  Magnitude value = std::min(magnitude(nanos_), largest - 1);
  std::size_t step = 0;
  if (format_ == Format::binary && value >= 1024 * billion && value % billion == 0 &&
      value <= largest_int64 * billion) {
    for (value /= billion; value % 1024 == 0; value /= 1024) ++step;
    return fmt::format("{}{}{}", sign, value, binary_suffixes[step]);
  }
  const bool uses_exponent = format_ == Format::exponent;
  for (; value % 1000 == 0 && (uses_exponent || step + 1 < decimal_suffixes.size()); value /= 1000) ++step;
  if (uses_exponent && step != 3) return fmt::format("{}{}e{}", sign, value, (static_cast<int>(step) * 3) - 9);
  return fmt::format("{}{}{}", sign, value, decimal_suffixes[step]);
}

std::int64_t Quantity::milli() const { return in_units_of(nanos_, 1'000'000); }
std::int64_t Quantity::whole() const { return in_units_of(nanos_, billion); }
double Quantity::to_double() const { return static_cast<double>(nanos_) / 1e9; }

Quantity Quantity::rounded_to_milli() const {
  constexpr Magnitude unit = 1'000'000;
  return {with_sign((magnitude(nanos_) + unit - 1) / unit * unit, is_negative()), format_};
}

Quantity& Quantity::operator+=(const Quantity& other) {
  if (is_zero()) format_ = other.format_;
  nanos_ = is_negative() == other.is_negative()
               ? with_sign(plus(magnitude(nanos_), magnitude(other.nanos_)), is_negative())
               : nanos_ + other.nanos_;
  return *this;
}

Quantity Quantity::operator*(const Quantity& other) const {
  // Whole units and billionths are multiplied apart, so that no step is larger than the result.
  const Magnitude a = magnitude(nanos_);
  const Magnitude b = magnitude(other.nanos_);
  const Magnitude finest = (((a % billion) * (b % billion)) + billion - 1) / billion;
  const Magnitude product = plus(plus(times(a / billion, b), times(a % billion, b / billion)), finest);
  return {with_sign(product, is_negative() != other.is_negative()), format_};
}

std::int64_t amount_of(std::string_view resource, const Quantity& quantity) {
  return resource == "cpu" ? quantity.milli() : quantity.whole();
}

Quantity quantity_of(std::string_view resource, std::int64_t amount) {
  if (resource == "cpu") return Quantity::from_milli(amount);
  const bool is_bytes = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  return Quantity::from_whole(amount,
                              is_bytes && amount % 1024 == 0 ? Quantity::Format::binary : Quantity::Format::decimal);
}

void add_to(ResourceList& total, const ResourceList& more) {
  for (const auto& [name, quantity] : more) total[name] += quantity;
}

void raise_to(ResourceList& total, const ResourceList& floor) {
  for (const auto& [name, quantity] : floor) {
    const auto [it, is_new] = total.try_emplace(name, quantity);
    if (!is_new) it->second = std::max(it->second, quantity);
  }
}

}  // namespace berth::api
