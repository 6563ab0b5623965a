#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/admission/fit/placement.h"
#include "common/admission/fit/seat_count.h"
#include "common/admission/model/calendar.h"

namespace berth::admission {

/// What a preemptor wants.
struct Demand {
  const Workload& preemptor;
  Queue& queue;
  std::span<const Charge> charges;
  /// The queue's cells in which room must be made.
  std::span<Cell* const> lacking;
  std::span<const Gang> gangs;
  std::string_view preferred_place;
};

/// Takes holders out of the live quota and off the live nodes, and says whether a demand then has room.
class EvictionTrial {
 public:
  EvictionTrial(Placer& placer, const Calendar& calendar) : placer_(placer), calendar_(calendar) {}

  /// The demand must outlast the trial, and all who were taken out must have been put back.
  void begin(const Demand& demand);
  void take_out(const Workload& holder) { change(holder, -1); }
  void put_back(const Workload& holder) { change(holder, 1); }
  [[nodiscard]] bool has_room(bool may_borrow);

 private:
  /// A planned start that binds the preemptor counts on the holders that end before it. So their quota is not to be
  /// had: whoever goes, no more is free for the preemptor than the plan will leave in that cell.
  struct Ceiling {
    Cell* cell = nullptr;
    Amount spare = 0;
    Time start;
  };

  void find_ceilings();
  void change(const Workload& holder, int sign);
  [[nodiscard]] bool has_quota();
  [[nodiscard]] bool has_seats();

  Placer& placer_;
  const Calendar& calendar_;
  const Demand* demand_ = nullptr;
  /// Most searches end before they take anybody out.
  bool has_ceilings_ = false;
  std::vector<Ceiling> ceilings_;
  Charges excess_;
  int placements_ = 0;
  /// By gang, once the search has turned out to be a long one.
  std::vector<SeatCount> counts_;
  Seats seats_;
};

}  // namespace berth::admission
