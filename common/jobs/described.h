#pragma once

#include <string>
#include <vector>

#include "common/jobs/adapter.h"

namespace berth::jobs {

/// The adapter of a kind that is described as data. A kind that must compute something overrides that part.
class Described : public Adapter {
 public:
  /// The description must have passed the configuration's validation.
  explicit Described(api::KindDescription description);

  [[nodiscard]] const api::Kind& kind() const override { return kind_; }
  [[nodiscard]] std::string_view framework() const override { return framework_; }

  [[nodiscard]] PodSetSources pod_sets(const Json& job) const override;
  [[nodiscard]] std::string priority_class(const Json& job) const override;
  [[nodiscard]] std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const override;
  [[nodiscard]] Progress progress(const Json& status) const override;
  [[nodiscard]] bool are_pods_ready(const Json& job) const override;
  [[nodiscard]] api::FieldErrors validate(const Json& job, const Json* old) const override;

  [[nodiscard]] bool is_suspended(const Json& job) const override;
  void set_suspended(Json& job, bool is_suspended) const override;
  [[nodiscard]] bool has_managed_by() const override { return !managed_by_.empty(); }
  [[nodiscard]] std::string managed_by(const Json& job) const override;
  void set_managed_by(Json& job, std::string_view controller) const override;
  [[nodiscard]] std::optional<Json> failed_status(const Json& job, const Reason& why, Time now) const override;

  void make_portable(Json& job) const override;
  [[nodiscard]] std::span<const api::Steps> live_fields() const override { return live_fields_; }
  /// The copy's status as it is. Between attempts it is the last one, less what would say that pods exist.
  [[nodiscard]] Json project(const Json& job, const Projection& projection) const override;
  [[nodiscard]] Json carry(const Json& job, const Json& carried, const Json& last) const override;

 private:
  api::KindDescription description_;
  const api::Kind& kind_;
  std::string framework_;
  api::Steps suspend_;
  api::Steps managed_by_;
  std::vector<api::Steps> live_fields_;
};

}  // namespace berth::jobs
