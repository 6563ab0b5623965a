// How a site with very many entries keeps its steps short. Most of those only wait, or are over, and nothing comes of
// them until the engine reserves quota, upon which they are looked at anyway. So they may be left stale for a while.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/codec_text.h"
#include "common/api/conveyor.h"
#include "common/api/json_frozen.h"
#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/job_sync.h"
#include "common/control/site.h"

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

/// What skimming needs, read ahead. The job is left out if the text of either is bad.
struct Reading {
  const Document* workload = nullptr;
  std::shared_ptr<api::Workload> decoded;
  const Document* job = nullptr;
  /// Without its pod template, which is most of it.
  std::shared_ptr<const Json> job_excerpt;
};

/// Runs on a thread of its own, so it reads only what never changes of a document: its ID and its text.
void read_workloads(const std::deque<Mirror::Unread>& unread, Conveyor<Reading>& conveyor) {
  std::vector<const Document*> all_jobs;
  for (const auto& [kind, document] : unread) {
    if (kind == &api::kinds::job) all_jobs.push_back(&document);
  }
  if (!std::ranges::is_sorted(all_jobs, {}, &Document::id)) std::ranges::sort(all_jobs, {}, &Document::id);
  std::string id;
  for (const auto& [kind, document] : unread) {
    if (kind != &api::kinds::workload) continue;
    Reading reading{&document};
    if (std::optional<api::Workload> decoded = api::decode_workload_text(document.text()))
      reading.decoded = std::make_shared<api::Workload>(std::move(*decoded));
    if (const api::OwnerReference* owner = reading.decoded ? controller_of(reading.decoded->metadata) : nullptr) {
      id = document.id().substr(0, document.id().size() - document.name().size());
      id += owner->name;
      if (const auto job = std::ranges::lower_bound(all_jobs, id, {}, &Document::id);
          job != all_jobs.end() && (*job)->id() == id) {
        reading.job = *job;
        reading.job_excerpt = parse_frozen(reading.job->text(), {"spec", "template"}).value_or(nullptr);
      }
    }
    conveyor.put(std::move(reading));
  }
}

}  // namespace

void Site::show(const Subject& subject, bool is_old_news) {
  board_.see(*this, subject, is_old_news);
  glances_[subject.entry.place] = glance_at(subject.entry);
}

void Site::mark_soon(Entry& entry) {
  if (dirty_.size() < most_marked_at_once || entry.hold || entry.is_pinned || entry.is_occupying) return mark(entry);
  if (!entry.is_dirty && !std::exchange(entry.is_stale, true)) ++stale_count_;
}

void Site::sweep() {
  if (stale_count_ == 0 || now_ < sweep_at_) return;
  sweep_at_ = now_ + sweep_interval;
  if (is_paused_) return;  // Whatever admission waits for comes first.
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
  const auto take_in_reading = [&](const Reading& reading) {
    prefetch(reading.job_excerpt);
    const std::size_t marked = dirty_.size();
    take_in(reading.workload->key(api::kinds::workload));
    if (marked < most_marked_at_once || dirty_.size() != marked + 1 || !reading.job_excerpt) return;
    reading.workload->unpack(reading.decoded);
    reading.job->unpack(reading.job_excerpt);
    skim(*dirty_.back());
    reading.job->pack();
    reading.workload->pack();
  };
  if (!has_begun_ && unread.size() > most_marked_at_once) {
    by_job_.reserve(unread.size() / 2);
    Conveyor<Reading>::run([&](Conveyor<Reading>& conveyor) { read_workloads(unread, conveyor); }, take_in_reading);
  } else {
    for (const auto& [kind, document] : unread) {
      if (kind == &api::kinds::workload) take_in(document.key(*kind));
    }
  }
  for (; !unread.empty(); unread.pop_front()) {
    const auto& [kind, document] = unread.front();
    if (kind == &api::kinds::workload) continue;
    const api::ObjectKey key = document.key(*kind);
    if (const Entry* entry = find_job(key, document.uid()); entry == nullptr || !entry->is_stale) take_in(key);
  }
}

void Site::skim(Entry& entry) {
  Subject subject = look_at(entry);
  if (!is_at_rest(subject)) return;
  entry.predates_start = true;
  entry.queue_name = subject.workload->spec.queue_name;
  // It evicts nobody before it has been looked at.
  entry.stance.preempting = admission::Preempting::asks_and_waits;
  restore(subject);
  notice_end(*this, subject);
  tell_engine(subject);
  show(subject, true);
  dirty_.pop_back();
  entry.is_dirty = false;
  mark_soon(entry);
}

}  // namespace berth::control
