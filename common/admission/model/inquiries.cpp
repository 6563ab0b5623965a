#include "common/admission/model/inquiries.h"

#include <algorithm>

namespace berth::admission {
namespace {

constexpr std::size_t most_inquiries = 16;
constexpr Duration patience = std::chrono::seconds(30);

bool takes_turns(const Workload& workload) {
  const Queue& queue = *workload.local_queue->queue;
  return queue.spec.backfill && !queue.places.empty();
}

}  // namespace

Time Inquiries::next_turn() const {
  return inquiries_.size() < most_inquiries ? Time{} : inquiries_[inquiries_.size() - most_inquiries].since + patience;
}

bool Inquiries::allow(const Workload& workload) const {
  if (calendar_.now >= next_turn() || !takes_turns(workload) || workload.state == State::preempting ||
      std::ranges::count(inquiries_, workload.sequence, &Inquiry::sequence) > 0)
    return true;
  calendar_.next_lapse = std::min(calendar_.next_lapse, next_turn());
  return false;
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
  return was_full && calendar_.now >= next_turn();
}

}  // namespace berth::admission
