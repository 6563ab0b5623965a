#include "common/admission/model/shelves.h"

#include <algorithm>
#include <cmath>

#include "common/admission/model/users.h"

namespace berth::admission {
namespace {

Turn turn_of(Lane& lane) { return {lane.waiting.top().turn, lane.waiting.top().sequence, &lane}; }

Shelf::FamilyKey family_key_of(const Lane& lane) {
  const Workload& first = lane.waiting.top();
  LaneKey rest = *lane.key;
  rest.shape = nullptr;
  rest.loner = 0;
  rest.limit_class = 0;
  return {first.shape->form, first.is_put_off, first.hints.is_expendable, first.hints.timing->team, std::move(rest)};
}

std::vector<int> row_key_of(const Shape& shape) {
  const auto size_class = [](std::int64_t amount) {
    return static_cast<int>(4 * std::log2(static_cast<double>(amount) + 1));
  };
  std::vector<int> key;
  for (const PodSetShape& pod_set : shape.pod_sets) {
    key.push_back(size_class(std::min(pod_set.count, pod_set.min_count)));
    key.push_back(size_class(main_amount_of(pod_set, shape)));
  }
  return key;
}

/// Parks the `count` earliest that are due on shelves of one rank, which have more than that.
void pass_earliest(std::span<Shelf* const> tied, std::size_t count) {
  while (count > 0) {
    // Of the shelves' next strides, the one that ends first has fewer than `count` lanes before its end.
    const std::size_t stride = std::max<std::size_t>(1, count / tied.size());
    const auto end_of_stride = [&](const Shelf* shelf) {
      return shelf->due() == 0 ? Turn{never} : shelf->nth_due(std::min(stride, shelf->due()) - 1);
    };
    Shelf& earliest = **std::ranges::min_element(tied, std::less{}, end_of_stride);
    const std::size_t passed = std::min(stride, earliest.due());
    earliest.passed += passed;
    count -= passed;
  }
}

}  // namespace

Position position_of(Lane& lane) {
  return {{lane.score, -std::int64_t{lane.key->priority}, lane.user_score}, turn_of(lane)};
}

void Floor::lower_to(const Workload& workload) {
  if (ask.amounts.empty()) {
    ask = ask_of(workload);
  } else if (!asks_at_least(workload, ask)) {
    admission::lower_to(ask, ask_of(workload));
    stand_in.reset();
  }
}

Shelves::ShelfKey Shelves::shelf_key_of(const Workload& workload) const {
  const bool ranks_users = queue_.spec.per_user.fair_order.has_value();
  return {workload.priority, ranks_users || queue_.orders_by_usage ? workload.local_queue : nullptr,
          ranks_users ? workload.hints.user : 0};
}

void Shelves::put(Lane& lane) {
  const Workload& first = lane.waiting.top();
  const auto [it, is_new] = shelves_.try_emplace(shelf_key_of(first));
  Shelf& shelf = it->second;
  if (is_new) order_.push_back(&shelf);
  Family& family = shelf.families[family_key_of(lane)];
  Row& row = family.rows[row_key_of(*lane.shape)];
  lane.shelving = {&shelf, &family, &row};
  shelf.lanes.insert(turn_of(lane));
  row.lanes.insert(turn_of(lane));
  row.floor.lower_to(first);
  family.floor.lower_to(first);
  std::map<ResourceId, Amount> totals;
  for (const PodSetShape& pod_set : lane.shape->pod_sets) {
    totals[pods_resource] += pod_set.count;
    for (const auto& [resource, amount] : pod_set.quota) totals[resource] += Amount{amount} * pod_set.count;
  }
  for (const auto& [resource, total] : totals) family.most[resource] = std::max(family.most[resource], total);
}

bool Shelves::take(Lane& lane) {
  const auto [shelf, family, row] = std::exchange(lane.shelving, {});
  const auto it = shelf->lanes.find(turn_of(lane));
  const bool is_due = shelf->lanes.rank(it) >= shelf->passed;
  if (!is_due) --shelf->passed;
  shelf->lanes.erase(it);
  row->lanes.erase(turn_of(lane));
  row->is_loose = true;
  if (!row->lanes.empty()) return is_due;
  const auto erase = [](auto& map, const auto* value) {
    std::erase_if(map, [&](const auto& pair) { return &pair.second == value; });
  };
  erase(family->rows, row);
  if (family->rows.empty()) erase(shelf->families, family);
  if (shelf->families.empty()) {
    std::erase(order_, shelf);
    erase(shelves_, shelf);
  }
  return is_due;
}

void Shelves::rewind() {
  for (Shelf* shelf : order_) shelf->passed = 0;
  rerank();
}

void Shelves::rerank() {
  for (Shelf* shelf : order_) {
    const Workload& first = shelf->lanes.begin()->lane->waiting.top();
    shelf->rank = {queue_.orders_by_usage ? first.local_queue->score : 0, -std::int64_t{first.priority},
                   user_score_of(first, queue_)};
  }
  std::ranges::sort(order_, {}, &Shelf::rank);
}

std::optional<Position> Shelves::first_due() const {
  std::optional<Position> first;
  for (const Shelf* shelf : order_) {
    if (first && first->first < shelf->rank) break;
    if (shelf->due() > 0 && (!first || shelf->nth_due(0) < first->second)) first = {shelf->rank, shelf->nth_due(0)};
  }
  return first;
}

std::size_t Shelves::count_due_before(const Position& position) const {
  std::size_t count = 0;
  for (const Shelf* shelf : order_) {
    if (shelf->rank > position.first) break;
    const std::size_t before =
        shelf->rank < position.first ? shelf->lanes.size() : shelf->lanes.lower_bound_rank(position.second);
    count += before - std::min(before, shelf->passed);
  }
  return count;
}

std::size_t Shelves::pass(std::size_t count) {
  std::size_t left = count;
  for (auto first = order_.begin(); first != order_.end() && left > 0;) {
    const std::span<Shelf* const> tied(first, std::ranges::upper_bound(order_, (*first)->rank, {}, &Shelf::rank));
    std::size_t due = 0;
    for (const Shelf* shelf : tied) due += shelf->due();
    if (due > left) {
      pass_earliest(tied, left);
      return count;
    }
    for (Shelf* shelf : tied) shelf->passed = shelf->lanes.size();
    left -= due;
    first += std::ssize(tied);
  }
  return count - left;
}

}  // namespace berth::admission
