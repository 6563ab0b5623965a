#include <nlohmann/json.hpp>

#include "common/jobs/built_in.h"
#include "common/jobs/kinds/replicated_jobs.h"

namespace berth::jobs {
namespace {

class JobSet final : public Described {
 public:
  using Described::Described;

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    for (std::size_t i = 0; const Json& part : jobs_of(job)) {
      api::Steps place = {"spec", "replicatedJobs", std::to_string(i++), "template", "spec", "template"};
      replicated::index(reader.read(string_at(part, {"name"}), replicated::pods_of(part), std::move(place)), part);
    }
    return reader.finish();
  }

  std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override {
    return replicated::pods_of_finished_jobs(jobs_of(job), array_at(status, {"replicatedJobsStatus"}));
  }

  bool are_pods_ready(const Json& job) const override {
    return replicated::are_ready(jobs_of(job), array_at(job, {"status", "replicatedJobsStatus"}));
  }

 private:
  static const Json& jobs_of(const Json& job) { return array_at(job, {"spec", "replicatedJobs"}); }
};

}  // namespace

std::unique_ptr<const Adapter> make_job_set(api::KindDescription description) {
  return std::make_unique<JobSet>(std::move(description));
}

}  // namespace berth::jobs
