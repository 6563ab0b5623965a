#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/admission/fit/assigner.h"
#include "common/api/configuration.h"

namespace berth::admission {

/// A queue's head in one cycle.
struct Entry {
  enum class Verdict : std::uint8_t { undecided, failed, skipped, asks, preempts, admitted };

  Workload* workload = nullptr;
  Assignment assignment;
  Verdict verdict = Verdict::undecided;
  /// It began its flavor search where an earlier, skipped try had stopped.
  bool follows_skip = false;
  /// It is not admitted, but those after it cannot have its room.
  bool keeps_room = false;
  /// Judging it has not changed its assignment.
  bool is_as_nominated = true;
};

/// The order in which a cycle's entries are judged.
class Tournament {
 public:
  explicit Tournament(const api::Configuration& configuration);

  /// Without fair sharing.
  [[nodiscard]] bool goes_before(const Entry& a, const Entry& b) const;

  /// Under fair sharing, each cohort sends up the entry of the child that would have the lowest share with it. Each
  /// `Queue::entry` of the tree must be an index of `entries`, or past their end.
  void begin(Node& root, std::span<Entry> entries);
  /// Null once all have had their turn. Only the usage of the winner's own branches may change between two calls.
  [[nodiscard]] Entry* next();

 private:
  /// An entry, and how a branch would stand among its siblings with that entry's request added.
  struct Contender {
    Entry* entry = nullptr;
    Node* branch = nullptr;
    bool borrows_for_entry = false;
    Share share;
  };
  /// A heap, with a contender for each child of one cohort that has any left.
  using Heat = std::vector<Contender>;

  [[nodiscard]] bool goes_first(const Entry& a, const Entry& b) const;
  [[nodiscard]] bool loses(const Contender& a, const Contender& b) const;
  void enter(Node& branch, Heat& heat);
  void retire_winner(Heat& heat);

  bool sorts_by_priority_;
  bool favours_non_borrowing_;
  std::span<Entry> entries_;
  /// The first has the root alone. The others are by `Node::heat`.
  std::vector<Heat> heats_;
  bool has_winner_ = false;
};

}  // namespace berth::admission
