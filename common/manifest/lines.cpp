#include "common/manifest/lines.h"

#include <algorithm>
#include <charconv>
#include <tuple>

namespace berth::api {

int Lines::find(const FieldPath& path) const {
  int found = 0;
  const Lines* here = this;
  for (std::string_view rest = path.str(); !rest.empty();) {
    const bool is_bracketed = rest.starts_with('[');
    if (is_bracketed || rest.starts_with('.')) rest.remove_prefix(1);
    const std::string_view step = rest.substr(0, rest.find_first_of(is_bracketed ? "]" : ".["));
    const Lines* next = nullptr;
    if (here->is_list) {
      std::size_t index = here->parts.size();
      std::from_chars(step.begin(), step.end(), index);
      if (index < here->parts.size()) next = &here->parts[index];
    } else {
      next = here->member(step);
      // An API server writes a last key, such as example.com/gpu, without brackets.
      if (const Lines* last = next == nullptr ? here->member(rest) : nullptr) return last->line;
    }
    if (next == nullptr) break;
    here = next;
    found = here->line;
    rest.remove_prefix(std::min(step.size() + (is_bracketed ? 1 : 0), rest.size()));
  }
  return found;
}

const Lines* Lines::member(std::string_view wanted) const {
  const auto it = std::ranges::lower_bound(parts, wanted, std::less<>(), &Lines::name);
  return !is_list && it != parts.end() && it->name == wanted ? &*it : nullptr;
}

const Lines* Lines::sort_members() {
  std::ranges::sort(parts, {}, [](const Lines& part) { return std::tie(part.name, part.line); });
  const auto first = std::ranges::adjacent_find(parts, {}, &Lines::name);
  return first == parts.end() ? nullptr : &*std::next(first);
}

}  // namespace berth::api
