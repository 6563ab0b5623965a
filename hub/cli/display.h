#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/api/kinds.h"
#include "common/api/schema/table.h"
#include "common/json/json.h"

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

/// A heading, and then a row for each object.
[[nodiscard]] std::vector<std::vector<std::string>> rows_of(const api::Kind& kind, const std::vector<Json>& objects,
                                                            TableStyle style, Time now);

/// Left-aligned columns, three spaces apart, which only ever widen. Cells are made printable.
class Columns {
 public:
  [[nodiscard]] std::string lines_of(std::vector<std::vector<std::string>> rows);

 private:
  std::vector<std::size_t> widths_;
};

[[nodiscard]] inline std::string aligned(std::vector<std::vector<std::string>> rows) {
  return Columns().lines_of(std::move(rows));
}

/// Somebody else's text must not steer the terminal. Control characters that are not `kept`, and those that change the
/// direction of writing, are spelt out, as in `\x1b`; line breaks and tabs become spaces.
[[nodiscard]] std::string printable(std::string_view text, std::string_view kept = "");
/// A line of a log, made printable. Of a progress bar, which carriage returns redraw, only the last state is left.
[[nodiscard]] std::string log_line(std::string_view line);
[[nodiscard]] std::string upper_case(std::string_view text);

}  // namespace berth::cli
