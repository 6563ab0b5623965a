#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace berth {

using Uuid = std::array<char, 16>;

/// Absent unless `spell_uuid` would give the same text again.
[[nodiscard]] std::optional<Uuid> uuid_of(std::string_view text);
/// Of 16 bytes.
[[nodiscard]] std::array<char, 36> spell_uuid(std::string_view bytes);

/// Any UID, or none. One that is a UUID, as nearly all are, takes no memory of its own.
class PackedUid {
 public:
  PackedUid() = default;
  explicit PackedUid(std::string_view uid);

  [[nodiscard]] std::string str() const;

 private:
  /// Null for the empty one.
  std::variant<std::unique_ptr<std::string>, Uuid> value_;
};

}  // namespace berth
