#include "common/api/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace berth::api {
namespace {

bool is_lower_alphanumeric(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_alphanumeric(char c) { return is_lower_alphanumeric(to_lower(c)); }

bool is_word(std::string_view text, bool (*is_plain)(char), std::string_view inner) {
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return is_plain(c) || inner.contains(c); });
}

/// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  const auto same = [&](std::size_t i, std::size_t j) { return to_lower(a[i - 1]) == to_lower(b[j - 1]); };
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

bool is_dns_label(std::string_view text) { return text.size() <= 63 && is_word(text, is_lower_alphanumeric, "-"); }

bool is_dns_subdomain(std::string_view text) {
  return text.size() <= 253 && is_word(text, is_lower_alphanumeric, "-.") && !text.contains("..") &&
         !text.contains(".-") && !text.contains("-.");
}

bool is_qualified_name(std::string_view text) {
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!is_dns_subdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

bool is_label_value(std::string_view text) {
  return text.empty() || (text.size() <= 63 && is_word(text, is_alphanumeric, "-_."));
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  if (word.size() > 320) return {};
  std::string_view best;
  std::size_t least = std::max<std::size_t>(1, word.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (const std::size_t distance = edit_distance(word, candidate); distance < least) {
      best = candidate;
      least = distance;
    }
  }
  if (!best.empty() || word.size() < 4) return best;
  // A name cut short, such as `cohort` for `cohortName`.
  const auto longer = std::ranges::find_if(candidates, [&](std::string_view name) { return name.starts_with(word); });
  return longer == candidates.end() ? std::string_view() : *longer;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string_view best = nearest(word, candidates);
  return best.empty() ? "" : fmt::format(R"(; did you mean "{}"?)", best);
}

}  // namespace berth::api
