#include "hub/simulate/table.h"

#include <algorithm>

namespace berth::simulate {

void append(std::string& text, const Table& table) {
  if (table.size() < 2) return;
  if (!text.empty()) text += '\n';
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string_view cell = row[column].empty() ? "-" : std::string_view(row[column]);
      text += cell;
      if (column + 1 < row.size()) text.append(widths[column] + 2 - cell.size(), ' ');
    }
    text += '\n';
  }
}

std::string rounded(Duration duration) {
  const bool is_short = duration < std::chrono::seconds(10);
  return format_duration(is_short ? Duration(std::chrono::round<std::chrono::milliseconds>(duration))
                                  : Duration(std::chrono::round<std::chrono::seconds>(duration)));
}

}  // namespace berth::simulate
