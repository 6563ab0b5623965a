#include "common/kube/write_health.h"

#include <fmt/format.h>

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_healthy_write = 10s;
/// Longer than the logic waits before it tries a write again.
constexpr Duration failure_memory = 20s;

/// Other refusals are verdicts on one object, from a server that works.
bool is_servers_fault(int status) {
  return status == 0 || status == 401 || status == 408 || status == 429 || status >= 500;
}

}  // namespace

std::uint64_t WriteHealth::note_sent(const control::Write& write, Duration now) {
  // Reads work while writes fail, and a cluster may ration Events on purpose.
  const bool is_telling = write.verb != control::Verb::get && write.key.kind != &api::kinds::event;
  unanswered_[++last_number_] = {{std::string(write.key.kind->plural), write.is_status}, now, is_telling};
  return last_number_;
}

void WriteHealth::note_answer(std::uint64_t number, const control::WriteResult& result, Duration now) {
  const Sent sent = std::move(unanswered_.extract(number).mapped());
  if (!sent.is_telling) return;
  if (!is_servers_fault(result.status)) {
    failures_.erase(sent.sort);
    return;
  }
  failures_[sent.sort] = {fmt::format("writes to {}{} {}: {:.300}", sent.sort.first, sent.sort.second ? "/status" : "",
                                      result.status == 429 ? "are throttled" : "fail", result.message),
                          now + result.retry_after + failure_memory};
}

std::string WriteHealth::trouble(Duration now) const {
  for (const auto& [sort, failure] : failures_) {
    if (now < failure.stale_at) return failure.cause;
  }
  if (unanswered_.empty() || now - unanswered_.begin()->second.at < longest_healthy_write) return "";
  return "a write has had no answer for over " + format_duration(longest_healthy_write);
}

}  // namespace berth::kube
