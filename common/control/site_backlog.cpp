// How a site with very many entries keeps its steps short. Most of those only wait, or are over, and nothing comes of
// them until the engine reserves quota, upon which they are looked at anyway. So they may be left stale for a while.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/json_excerpt.h"
#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/job_sync.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// Up to this many are looked at at once, so that a site of the usual size never has stale entries.
constexpr std::size_t most_marked_at_once = 1000;
constexpr std::size_t marked_per_sweep = 100;
constexpr std::size_t most_passed_per_sweep = 10'000;
constexpr Duration sweep_interval = 25ms;

/// Whether it is a plain Job for the fleet that has never had a worker, or that has left nothing behind.
bool is_at_rest(const Subject& subject) {
  const Entry& entry = subject.entry;
  if (subject.job == nullptr || subject.object == nullptr || entry.role != Role::remote ||
      &entry.adapter->kind() != &api::kinds::job || subject.job->is_deleting() || subject.object->is_deleting() ||
      is_elastic(subject.workload->spec.pod_sets))
    return false;
  const api::WorkloadStatus& status = subject.workload->status;
  return is_true(status.conditions, api::conditions::finished)
             ? subject.workload->metadata.finalizers.empty()
             : !status.admission && status.attempt.empty() && status.cluster_name.empty();
}

}  // namespace

void Site::mark_soon(Entry& entry) {
  if (dirty_.size() < most_marked_at_once || entry.hold || entry.is_pinned || entry.is_occupying) return mark(entry);
  if (!entry.is_dirty && !std::exchange(entry.is_stale, true)) ++stale_count_;
}

void Site::sweep() {
  if (stale_count_ == 0 || now_ < sweep_at_) return;
  sweep_at_ = now_ + sweep_interval;
  std::size_t marked = 0;
  for (std::size_t passed = 0; stale_count_ > 0 && passed < most_passed_per_sweep && marked < marked_per_sweep;
       ++passed) {
    swept_ = (swept_ + 1) % all_.size();
    if (!all_[swept_]->is_stale) continue;
    mark(*all_[swept_]);
    ++marked;
  }
}

void Site::take_in_unread() {
  std::deque<Mirror::Unread> unread = mirror_.take_unread();
  for (const auto& [kind, document] : unread) {
    if (kind != &api::kinds::workload) continue;
    const api::ObjectKey key = document.key(*kind);
    const std::size_t marked = dirty_.size();
    take_in(key);
    if (!has_begun_ && marked >= most_marked_at_once && dirty_.size() == marked + 1) skim(*dirty_.back());
  }
  for (; !unread.empty(); unread.pop_front()) {
    const auto& [kind, document] = unread.front();
    if (kind == &api::kinds::workload) continue;
    const api::ObjectKey key = document.key(*kind);
    if (const Entry* entry = find_job(key, document.uid()); entry == nullptr || !entry->is_stale) take_in(key);
  }
}

void Site::skim(Entry& entry) {
  const Document* workload = mirror_.find(entry.key);
  if (workload == nullptr) return;
  // Nothing here reads a Job's pod template, which is most of it.
  const Json& owner = jobs::controller_of(workload->json());
  const Document* job = mirror_.find({&api::kinds::job, entry.key.namespace_, string_at(owner, {"name"})});
  if (job == nullptr) return;
  if (Result<Json> excerpt = parse_json_without(job->text(), {"spec", "template"}))
    job->unpack(std::make_shared<const Json>(std::move(*excerpt)));
  Subject subject = look_at(entry);
  if (is_at_rest(subject)) {
    entry.predates_start = true;
    entry.queue_name = subject.workload->spec.queue_name;
    // It evicts nobody before it has been looked at.
    entry.stance.preempting = admission::Preempting::asks_and_waits;
    restore(subject);
    notice_end(*this, subject);
    tell_engine(subject);
    board_.see(*this, subject, true);
    dirty_.pop_back();
    entry.is_dirty = false;
    mark_soon(entry);
  }
  job->pack();
  workload->pack();
}

}  // namespace berth::control
