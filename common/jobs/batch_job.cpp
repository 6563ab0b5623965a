#include "common/jobs/batch_job.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/batch_job_status.h"
#include "common/jobs/built_in.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"

namespace berth::jobs {
namespace {

using api::annotations::job_completions_equal_parallelism;
using api::annotations::job_min_parallelism;

constexpr std::string_view uid_labels[] = {"controller-uid", "batch.kubernetes.io/controller-uid"};
constexpr std::string_view old_name_label = "job-name";
constexpr std::string_view name_label = "batch.kubernetes.io/job-name";

std::int64_t parallelism_of(const Json& job) { return int_at(job, {"spec", "parallelism"}).value_or(1); }

std::int64_t completions_of(const Json& job) {
  return int_at(job, {"spec", "completions"}).value_or(parallelism_of(job));
}

std::int32_t pod_count(const Json& job) { return pods_of_job(at(job, {"spec"})); }

bool is_indexed(const Json& job) { return string_at(job, {"spec", "completionMode"}) == "Indexed"; }

bool has_annotation(const Json& job, std::string_view key) {
  return !at(job, {"metadata", "annotations", key}).is_null();
}

class BatchJob final : public Adapter {
 public:
  const api::Kind& kind() const override { return api::kinds::job; }
  std::string_view framework() const override { return "batch/job"; }

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    api::PodSet& pod_set =
        reader.read(std::string(api::default_pod_set_name), pod_count(job), {"spec", "template"}).pod_set;
    for (const std::string_view key : uid_labels) pod_set.template_.metadata.labels.erase(std::string(key));
    pod_set.template_.metadata.labels.erase(std::string(old_name_label));

    if (const auto least = parse_int32(annotation(job, job_min_parallelism)); least > 0 && least <= pod_set.count) {
      pod_set.min_count = least;
    }
    index_pods(pod_set, completion_index_label);
    return reader.finish();
  }

  std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override {
    const std::int64_t completions = completions_of(job);
    const std::int64_t settled = is_indexed(job) ? batch_status::settled_indexes(status, completions)
                                                 : std::max<std::int64_t>(0, int_at(status, {"succeeded"}).value_or(0));
    const std::int32_t count = pod_count(job);
    if (count <= 1 || settled == 0 || completions - settled >= count) return {};
    const auto needed = static_cast<std::int32_t>(std::max<std::int64_t>(0, completions - settled));
    return {{.name = std::string(api::default_pod_set_name), .count = count - needed}};
  }

  Progress progress(const Json& status) const override { return batch_status::progress(status); }

  bool are_pods_ready(const Json& job) const override {
    const Json& status = at(job, {"status"});
    // An index that has failed for good gets no pod again, so nobody must wait for one.
    const std::int64_t settled = is_indexed(job) ? batch_status::settled_indexes(status, completions_of(job)) : 0;
    return int_at(status, {"ready"}).value_or(0) + std::max(settled, int_at(status, {"succeeded"}).value_or(0)) +
               std::ssize(array_at(status, {"uncountedTerminatedPods", "succeeded"})) >=
           pod_count(job);
  }

  bool is_elastic(const Json& job) const override { return annotation(job, api::annotations::elastic_job) == "true"; }

  api::FieldErrors validate(const Json& job, const Json* old) const override {
    api::FieldErrors errors;
    const std::string& least = annotation(job, job_min_parallelism);
    if (has_annotation(job, job_min_parallelism) &&
        (old == nullptr || least != annotation(*old, job_min_parallelism))) {
      if (const auto value = parse_int32(least); !value || *value < 1 || *value >= pod_count(job)) {
        errors.push_back(
            {annotation_path(job_min_parallelism),
             fmt::format("\"{}\" must be a whole number above 0 and below the Job's {} pods", least, pod_count(job))});
      }
    }
    const std::optional<bool> follows = parse_bool(annotation(job, job_completions_equal_parallelism));
    const api::FieldPath follows_path = annotation_path(job_completions_equal_parallelism);
    if (has_annotation(job, job_completions_equal_parallelism) && !follows) {
      errors.push_back({follows_path, "must be true or false"});
    }
    if (follows == true && !is_indexed(job)) errors.push_back({follows_path, "needs completionMode Indexed"});
    if (follows == true && int_at(job, {"spec", "completions"}).value_or(1) != parallelism_of(job)) {
      errors.push_back({api::FieldPath("spec.completions"),
                        fmt::format("must equal parallelism, as {} is set", job_completions_equal_parallelism)});
    }
    if (old == nullptr || is_suspended(*old)) return errors;
    if (has_annotation(*old, job_min_parallelism) && parallelism_of(*old) != parallelism_of(job)) {
      errors.push_back(
          {api::FieldPath("spec.parallelism"), "cannot change while a Job with a minimum parallelism runs"});
    }
    if (follows != parse_bool(annotation(*old, job_completions_equal_parallelism))) {
      errors.push_back({follows_path, "cannot change while the Job runs"});
    }
    return errors;
  }

  bool is_suspended(const Json& job) const override { return bool_at(job, {"spec", "suspend"}).value_or(false); }
  void set_suspended(Json& job, bool is_suspended) const override { make_at(job, {"spec", "suspend"}) = is_suspended; }

  std::string managed_by(const Json& job) const override {
    const std::string& controller = string_at(job, {"spec", "managedBy"});
    return controller == "kubernetes.io/job-controller" ? "" : controller;
  }
  void set_managed_by(Json& job, std::string_view controller) const override {
    make_at(job, {"spec", "managedBy"}) = controller;
  }

  void set_count(Json& job, std::string_view /*pod_set*/, std::int32_t count) const override {
    make_at(job, {"spec", "parallelism"}) = count;
    if (parse_bool(annotation(job, job_completions_equal_parallelism)) == true)
      make_at(job, {"spec", "completions"}) = count;
  }

  std::optional<Json> unlocked_status(const Json& job) const override {
    if (at(job, {"status", "startTime"}).is_null()) return std::nullopt;
    Json status = at(job, {"status"});
    status.erase("startTime");
    return status;
  }

  std::optional<Json> failed_status(const Json& job, const Reason& why, Time now) const override {
    return batch_status::failed(at(job, {"status"}), why, now);
  }

  void make_portable(Json& job) const override {
    erase_at(job, {"spec", "managedBy"});
    erase_at(job, {"spec", "ttlSecondsAfterFinished"});
    if (bool_at(job, {"spec", "manualSelector"}) == true) return;
    erase_at(job, {"spec", "selector"});
    for (const std::string_view key : {uid_labels[0], uid_labels[1], old_name_label, name_label}) {
      erase_at(job, {"spec", "template", "metadata", "labels", key});
      erase_at(job, {"metadata", "labels", key});
    }
  }

  std::span<const api::Steps> live_fields() const override { return live_fields_; }

  Json project(const Json& job, const Projection& projection) const override {
    return batch_status::project(job, projection);
  }
  Json carry(const Json& job, const Json& carried, const Json& last) const override {
    return batch_status::carry(job, carried, last);
  }

 private:
  std::vector<api::Steps> live_fields_ = {api::steps_of("spec.activeDeadlineSeconds")};
};

}  // namespace

std::unique_ptr<const Adapter> make_batch_job() { return std::make_unique<BatchJob>(); }

const Adapter& batch_job() {
  static const BatchJob adapter;
  return adapter;
}

}  // namespace berth::jobs
