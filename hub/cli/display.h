#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/api/json.h"
#include "common/api/kinds.h"
#include "common/api/time.h"

/// Kinds and objects as kubectl names and shows them.
namespace berth::cli {

/// By plural, singular or short name, in any case, with or without the group.
[[nodiscard]] Result<const api::Kind*> kind_named(std::string_view word);
/// Such as `clusterqueue.kueue.x-k8s.io/research`.
[[nodiscard]] std::string name_of(const api::Kind& kind, std::string_view name);

struct TableStyle {
  bool is_wide = false;
  bool shows_namespace = false;
  /// Names are as `name_of` gives them, for when several kinds are shown.
  bool shows_kind = false;
};

[[nodiscard]] std::string table_of(const api::Kind& kind, const std::vector<Json>& objects, TableStyle style, Time now);
/// Left-aligned columns, three spaces apart.
[[nodiscard]] std::string aligned(const std::vector<std::vector<std::string>>& rows);
/// Such as `45s`, `5m12s`, `3h` or `12d`: the longer, the coarser.
[[nodiscard]] std::string rounded(Duration duration);

/// `Complete`, `Failed`, `Suspended` or `Running`.
[[nodiscard]] std::string job_state(const Json& job);

}  // namespace berth::cli
