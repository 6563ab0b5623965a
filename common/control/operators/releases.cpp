#include "common/control/operators/releases.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <vector>

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using jobs::Purpose;

// A watch would bring every CRD of the cluster, so the few that matter are asked for by name.
constexpr Duration usual_interval = 5min;
constexpr Duration interval_while_too_old = 30s;

class ReleaseChecker final : public FeatureController {
 public:
  explicit ReleaseChecker(const OperatorContext& context) : context_(context) {
    const api::Kind& crd = api::declare_kind({"apiextensions.k8s.io", "v1", "CustomResourceDefinition"});
    for (const auto& adapter : context.kinds.adapters()) {
      std::vector<jobs::CrdField> fields = jobs::crd_fields(*adapter, context.configuration);
      if (fields.empty()) continue;
      subjects_.push_back({adapter.get(), {&crd, "", jobs::crd_summary_key(adapter->kind()).name}, std::move(fields)});
    }
  }

  void notice(const api::ObjectKey& key) override {
    const auto subject = std::ranges::find(subjects_, key, &Subject::crd);
    if (subject == subjects_.end()) return;
    if (const Document* crd = context_.cache.find(key)) {
      const Json summary = jobs::summarise_crd(crd->json(), subject->adapter->kind(), subject->fields);
      publish(*subject, summary);
    }
    context_.cache.drop(key);
  }

  void reconcile(WorkloadSnapshot& snapshot) override {
    WorkloadEntry& entry = snapshot.entry;
    if (snapshot.job == nullptr || entry.role() != Role::local || entry.ending() ||
        std::ranges::count(subjects_, entry.adapter(), &Subject::adapter) == 0) {
      return;
    }
    const std::string fault = operator_fault(context_.cache, entry.adapter()->kind(), Purpose::running);
    if (fault.empty()) {
      if (entry.held_back() && entry.held_back()->code() == ReasonCode::misconfigured)
        context_.ledger.hold_back(entry, std::nullopt);
      return;
    }
    const Reason why(ReasonCode::misconfigured, "The job cannot be run, as " + fault);
    context_.ledger.hold_back(entry, why);
    // One that has been started is left to run.
    const bool is_suspended = entry.adapter()->is_suspended(snapshot.job->json());
    if (is_suspended) context_.ledger.evict(entry, {.why = why});
    if (is_suspended || !entry.reservation()) context_.reporter.warn(entry, "OperatorTooOld", why.message);
  }

  void step() override {
    for (Subject& subject : subjects_) {
      const api::Kind& kind = subject.adapter->kind();
      if (!context_.watches.is_listed(kind) || context_.watches.is_missing(kind)) {
        if (std::exchange(subject.read_at, std::nullopt)) publish(subject, nullptr);
      } else if (!subject.read_at || due_at(subject) <= context_.now) {
        subject.read_at = context_.now;
        if (!context_.cache.is_busy(subject.crd)) context_.cache.read(subject.crd);
      }
    }
  }

  std::optional<Time> next_wake() const override {
    std::optional<Time> next;
    for (const Subject& subject : subjects_) {
      if (subject.read_at) next = std::min(next.value_or(never), due_at(subject));
    }
    return next;
  }

 private:
  struct Subject {
    const jobs::Adapter* adapter = nullptr;
    api::ObjectKey crd;
    std::vector<jobs::CrdField> fields;
    /// Absent while the kind is not installed.
    std::optional<Time> read_at;
    bool is_too_old = false;
  };

  static Time due_at(const Subject& subject) {
    return subject.read_at.value_or(Time{}) + (subject.is_too_old ? interval_while_too_old : usual_interval);
  }

  void publish(Subject& subject, const Json& summary) {
    const api::ObjectKey key = jobs::crd_summary_key(subject.adapter->kind());
    const Document* known = context_.cache.find(key);
    if (known != nullptr ? known->json() == summary : summary.is_null()) return;
    context_.cache.put_view(key, summary);
    const std::string fault = jobs::crd_fault(&summary, Purpose::running);
    if (!fault.empty()) context_.reporter.log({Severity::warning, "a kind of job cannot be run", {{"reason", fault}}});
    if (!std::exchange(subject.is_too_old, !fault.empty()) && fault.empty()) return;
    for (const auto& [name, entry] : context_.workloads.entries()) {
      if (entry.adapter() == subject.adapter && !entry.ending()) context_.work.mark(context_.workloads.edit(entry));
    }
  }

  OperatorContext context_;
  std::vector<Subject> subjects_;
};

}  // namespace

std::unique_ptr<FeatureController> make_release_checker(const OperatorContext& context) {
  return std::make_unique<ReleaseChecker>(context);
}

std::string operator_fault(const ObjectCache& cache, const api::Kind& kind, Purpose purpose) {
  if (&kind == &api::kinds::job) return {};  // The commonest kind has no CRD to look for.
  const Document* summary = cache.find(jobs::crd_summary_key(kind));
  return jobs::crd_fault(summary != nullptr ? &summary->json() : nullptr, purpose);
}

}  // namespace berth::control
