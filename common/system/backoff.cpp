#include "common/system/backoff.h"

#include <algorithm>
#include <random>
#include <utility>

namespace berth::system {

Duration Backoff::next() {
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration::rep delay = std::exchange(next_, std::min(next_ * 2, longest_)).count();
  return Duration(std::uniform_int_distribution<Duration::rep>(delay / 2, delay)(random));
}

}  // namespace berth::system
