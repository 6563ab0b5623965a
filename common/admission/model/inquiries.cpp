#include "common/admission/model/inquiries.h"

#include <algorithm>
#include <utility>

namespace berth::admission {
namespace {

constexpr std::size_t most_inquiries = 16;
constexpr Duration patience = std::chrono::seconds(30);
constexpr Duration pause_for_a_failure = std::chrono::milliseconds(500);
/// A few failures after a quiet time put nobody else off.
constexpr Duration burst = 8 * pause_for_a_failure;

bool takes_turns(const Workload& workload) {
  const Queue& queue = *workload.local_queue->queue;
  return queue.spec.backfill && !queue.places.empty();
}

}  // namespace

Time Inquiries::next_turn() const {
  if (inquiries_.size() < most_inquiries) return paused_until_;
  return std::max(paused_until_, inquiries_[inquiries_.size() - most_inquiries].since + patience);
}

bool Inquiries::allow(const Workload& workload) const {
  const auto own = put_off_.find(workload.sequence);
  const Time turn = std::max(next_turn(), own == put_off_.end() ? Time{} : own->second);
  if (calendar_.now >= turn || !takes_turns(workload) || workload.state == State::preempting ||
      std::ranges::count(inquiries_, workload.sequence, &Inquiry::sequence) > 0)
    return true;
  calendar_.next_lapse = std::min(calendar_.next_lapse, turn);
  return false;
}

void Inquiries::note_failure(const Workload& workload) {
  if (std::ranges::count(inquiries_, workload.sequence, &Inquiry::sequence) == 0) return;
  std::erase_if(put_off_, [&](const auto& pair) { return pair.second <= calendar_.now; });
  put_off_[workload.sequence] = calendar_.now + patience;
  paused_until_ = std::max(paused_until_, calendar_.now - burst) + pause_for_a_failure;
}

void Inquiries::begin(const Workload& workload) {
  if (takes_turns(workload) && std::ranges::count(inquiries_, workload.sequence, &Inquiry::sequence) == 0)
    inquiries_.push_back({&workload, workload.sequence, calendar_.now});
}

bool Inquiries::settle() {
  const bool was_full = calendar_.now < next_turn();
  std::erase_if(inquiries_, [](const Inquiry& inquiry) {
    const Workload& workload = *inquiry.workload;
    if (workload.sequence != inquiry.sequence) return true;
    return workload.holding != nullptr ? workload.hints.is_admitted : shown_state(workload) == State::waiting;
  });
  if (!was_full || calendar_.now < next_turn()) return false;
  // The retry can end one inquiry and begin another, again and again.
  if (std::exchange(made_way_at_, calendar_.now) != calendar_.now) return true;
  calendar_.next_lapse = std::min(calendar_.next_lapse, calendar_.now + pause_for_a_failure);
  return false;
}

}  // namespace berth::admission
