#include "common/jobs/index_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace berth::jobs {

IndexSet IndexSet::parse(std::string_view text) {
  IndexSet set;
  const auto take_number = [&](std::uint32_t& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    text = {end, text.end()};
    return error == std::errc();
  };
  const auto take = [&](char mark) {
    const bool is_there = text.starts_with(mark);
    if (is_there) text.remove_prefix(1);
    return is_there;
  };
  for (std::uint32_t first = 0; take_number(first); take(',')) {
    std::uint32_t last = first;
    if (take('-') && (!take_number(last) || last < first)) break;
    set.insert(first, std::int64_t{last} + 1);
  }
  return set;
}

void IndexSet::insert(std::int64_t first, std::int64_t past) {
  auto it = runs_.upper_bound(first);
  if (it != runs_.begin() && std::prev(it)->second >= first) --it;
  for (; it != runs_.end() && it->first <= past; it = runs_.erase(it)) {
    first = std::min(first, it->first);
    past = std::max(past, it->second);
  }
  runs_.emplace(first, past);
}

void IndexSet::insert(const IndexSet& more) {
  for (const auto& [first, past] : more.runs_) insert(first, past);
}

IndexSet IndexSet::below(std::int64_t limit, const IndexSet& unwanted) const {
  IndexSet rest;
  for (const auto& [start, end] : runs_) {
    const std::int64_t past = std::min(end, limit);
    for (std::int64_t first = unwanted.first_missing(start); first < past;) {
      const auto next = unwanted.runs_.upper_bound(first);
      rest.insert(first, next == unwanted.runs_.end() ? past : std::min(past, next->first));
      first = next == unwanted.runs_.end() ? past : next->second;
    }
  }
  return rest;
}

std::int64_t IndexSet::first_missing(std::int64_t start) const {
  const auto after = runs_.upper_bound(start);
  return after == runs_.begin() ? start : std::max(start, std::prev(after)->second);
}

std::int64_t IndexSet::count_below(std::int64_t limit) const {
  std::int64_t count = 0;
  for (const auto& [first, past] : runs_) count += std::max<std::int64_t>(0, std::min(past, limit) - first);
  return count;
}

std::string IndexSet::str() const {
  std::string text;
  for (const auto& [first, past] : runs_) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (past - first > 1) text += fmt::format("{}{}", past - first == 2 ? ',' : '-', past - 1);
  }
  return text;
}

}  // namespace berth::jobs
