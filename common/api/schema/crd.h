#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/kinds.h"
#include "common/json/json.h"

namespace berth::api {

/// A column of `kubectl get`, after NAME.
struct PrinterColumn {
  std::string_view name;
  std::string_view type;  ///< `string`, `integer` or `date`.
  std::string_view json_path;
  bool is_wide = false;  ///< Shown only with `-o wide`.
};

/// The eleven kueue.x-k8s.io kinds, and those of berth.dev.
[[nodiscard]] std::span<const Kind* const> custom_kinds();
/// For v1beta2. Both are empty for any other kind.
[[nodiscard]] std::span<const PrinterColumn> printer_columns(const Kind& kind);
[[nodiscard]] std::span<const std::string_view> short_names(const Kind& kind);
/// What the column shows for `object`; null if it has no such field.
[[nodiscard]] const Json& column_value(const PrinterColumn& column, const Json& object);

/// The CustomResourceDefinition of one of `custom_kinds`, without its conversion webhook.
[[nodiscard]] Json make_crd(const Kind& kind);

struct CrdTemplate {
  std::string file_name;
  std::string text;
};

/// The contents of charts/berth-hub/templates/crds.
[[nodiscard]] std::vector<CrdTemplate> crd_templates();

}  // namespace berth::api
