#include "hub/federation/dispatch/fair_turns.h"

#include <algorithm>

namespace berth::hub {

FairTurns::Ticket FairTurns::take(const std::string& queue, const std::string& user, Time created,
                                  const std::function<bool(const std::string&)>& has_backlog) {
  constexpr Duration tick(1);
  // Leaves room for others' jobs in between.
  constexpr Duration gap = std::chrono::milliseconds(1);
  auto& lines = lines_[queue];
  std::erase_if(lines, [](const auto& pair) { return pair.second->empty(); });
  Time time = created;
  for (const auto& [name, line] : lines) time = std::max(time, *line->rbegin() + gap);
  std::shared_ptr<Line>& own = lines[user];
  if (!own) own = std::make_shared<Line>();
  for (const auto& [name, line] : lines) {
    if (line->size() > own->size() + 1 || (line->size() > own->size() && has_backlog(name)))
      time = std::min(time, *std::next(line->begin(), std::ssize(*own)) - tick);
  }
  if (!own->empty()) time = std::max(time, *own->rbegin() + tick);
  const auto place = own->insert(time);
  return {&*place, [own, place](const Time*) { own->erase(place); }};
}

}  // namespace berth::hub
