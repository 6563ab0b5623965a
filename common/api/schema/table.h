#pragma once

#include <string>
#include <vector>

#include "common/api/schema/crd.h"
#include "common/base/time.h"

/// Objects as `kubectl get` shows them.
namespace berth::api {

/// After the name. Those that only `-o wide` shows are marked.
[[nodiscard]] std::vector<PrinterColumn> table_columns(const Kind& kind);
/// One for each of those columns.
[[nodiscard]] std::vector<std::string> table_cells(const Kind& kind, const Json& object, Time now);
/// Of a built-in kind too.
[[nodiscard]] std::vector<std::string> abbreviations(const Kind& kind);

/// Such as `45s`, `5m12s`, `3h` or `12d`: the longer, the coarser.
[[nodiscard]] std::string rounded(Duration duration);
/// `Complete`, `Failed`, `Suspended` or `Running`.
[[nodiscard]] std::string job_state(const Json& job);

}  // namespace berth::api
