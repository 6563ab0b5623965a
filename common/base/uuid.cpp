#include "common/base/uuid.h"

namespace berth {
namespace {

constexpr std::string_view uuid_shape = "00000000-0000-0000-0000-000000000000";
constexpr std::string_view hex_digits = "0123456789abcdef";

}  // namespace

std::optional<Uuid> uuid_of(std::string_view text) {
  if (text.size() != uuid_shape.size()) return std::nullopt;
  Uuid bytes{};
  for (std::size_t i = 0, digits = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_digit = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
    if (uuid_shape[i] == '-' ? c != '-' : !is_digit) return std::nullopt;
    if (!is_digit) continue;
    char& byte = bytes[digits++ / 2];
    byte = static_cast<char>(byte << 4 | (c <= '9' ? c - '0' : c - 'a' + 10));
  }
  return bytes;
}

std::array<char, 36> spell_uuid(std::string_view bytes) {
  std::array<char, uuid_shape.size()> text{};
  std::size_t next = 0;
  for (const char c : bytes) {
    if (uuid_shape[next] == '-') text[next++] = '-';
    text[next++] = hex_digits[static_cast<unsigned char>(c) >> 4U];
    text[next++] = hex_digits[static_cast<unsigned char>(c) & 15U];
  }
  return text;
}

PackedUid::PackedUid(std::string_view uid) {
  if (const std::optional<Uuid> uuid = uuid_of(uid)) {
    value_ = *uuid;
  } else if (!uid.empty()) {
    value_ = std::make_unique<std::string>(uid);
  }
}

std::string PackedUid::str() const {
  if (const auto* other = std::get_if<std::unique_ptr<std::string>>(&value_)) return *other ? **other : "";
  const Uuid& uuid = std::get<Uuid>(value_);
  const auto text = spell_uuid({uuid.data(), uuid.size()});
  return {text.begin(), text.end()};
}

}  // namespace berth
