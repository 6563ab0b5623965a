#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/objects/object_cache.h"

namespace berth::agent {

/// Knows which of a cluster's PersistentVolumeClaims belong to a job.
class Claims {
 public:
  void on(const control::Change& change);

  /// The names of those that would be deleted with the job or that were made from its templates. A pod's own are left
  /// out, as they do not outlast the pod anywhere.
  [[nodiscard]] std::vector<std::string> of(const api::ObjectKey& key, const Json& job,
                                            const control::ObjectCache& cache) const;

 private:
  struct Owner {
    api::ObjectKey key;
    std::string uid;
  };

  /// By namespace and name.
  std::map<std::string, std::map<std::string, std::vector<Owner>>> claims_;
};

/// Where claims may not be listed: the names of the templates from which the job's operator makes some.
[[nodiscard]] std::vector<std::string> claim_templates_of(const Json& job);

}  // namespace berth::agent
