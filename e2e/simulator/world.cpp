#include "e2e/simulator/world.h"

#include <fmt/format.h>

namespace berth::simulator {

void World::run(Duration duration, const std::function<bool()>& is_done) {
  constexpr int most_actions_at_once = 100'000;
  const Time end = now_ + duration;
  Time next_look = now_;
  for (int at_once = 0; violations_.empty() && !actions_.empty() && actions_.begin()->first <= end;) {
    if (is_done && now_ >= next_look) {
      if (is_done()) return;
      next_look = now_ + 1s;
    }
    const auto due = actions_.extract(actions_.begin());
    at_once = due.key() > now_ ? 0 : at_once + 1;
    if (at_once > most_actions_at_once) return violate("something is busy without letting time pass");
    now_ = std::max(now_, due.key());
    due.mapped()();
  }
  if (violations_.empty()) now_ = end;
}

void World::violate(std::string what) {
  trace("VIOLATION", what);
  violations_.push_back(fmt::format("at {}: {}", format_duration(now_ - beginning), what));
}

void World::trace(std::string_view who, std::string_view what) {
  constexpr std::uint64_t prime = 1099511628211;
  fingerprint_ = fingerprint_ * prime + std::hash<std::string_view>{}(what) +
                 static_cast<std::uint64_t>(now_.time_since_epoch().count());
  if (is_verbose) fmt::print("{:9.3f} {:8} {}\n", std::chrono::duration<double>(now_ - beginning).count(), who, what);
}

}  // namespace berth::simulator
