#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/api/kinds.h"
#include "common/api/meta.h"
#include "common/control/chains/dependency.h"

namespace berth::simulate {

/// A simulation plays every job as one kind, and so gives some of them other names. This has their dependencies follow.
class ChainNames {
 public:
  /// That job is played, wholly or in part, by a workload of that name.
  void note(const api::ObjectKey& job, const std::string& played_as);
  /// Leaves annotations that cannot be read as they are.
  void translate(api::ObjectMeta& workload) const;

 private:
  /// By the job's namespace and name.
  std::map<std::pair<std::string, std::string>, std::vector<std::pair<const api::Kind*, std::string>>> players_;
};

[[nodiscard]] bool has_dependencies(const api::ObjectMeta& workload);
[[nodiscard]] std::expected<control::Dependencies, api::FieldError> dependencies_of(const api::ObjectMeta& workload);

}  // namespace berth::simulate
