#pragma once

#include <string>
#include <vector>

#include "common/control/catalog/job_kinds.h"
#include "common/kube/serving/access_reviews.h"

namespace berth::hub {

/// The kinds that an embedded hub takes because of its configuration, and what its roles make of them.
class EmbeddedKinds {
 public:
  /// The Secrets of `own_namespaces` are the hub's: they give access to its backups and to its workers.
  EmbeddedKinds(const control::JobKinds& kinds, std::vector<std::string> own_namespaces);

  /// The queued kinds that need no controller beside the hub to make their pods.
  [[nodiscard]] const std::vector<const api::Kind*>& jobs() const { return jobs_; }
  /// Those, the kinds that their pod sets depend on, and the kinds that they carry.
  [[nodiscard]] const std::vector<const api::Kind*>& served() const { return served_; }
  /// The right that the roles are asked for in its place. They know every kind of job as a Job.
  [[nodiscard]] kube::Access as_roles_know(kube::Access right) const;

 private:
  std::vector<const api::Kind*> jobs_;
  std::vector<const api::Kind*> served_ = {&api::kinds::config_map, &api::kinds::secret};
  std::vector<std::string> own_namespaces_;
};

}  // namespace berth::hub
