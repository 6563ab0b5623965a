#pragma once

#include <set>
#include <string>
#include <string_view>

#include "common/api/billing.h"
#include "common/api/capacity_reservation.h"
#include "common/api/configuration.h"
#include "common/api/flavors.h"
#include "common/api/notifications.h"
#include "common/api/queues.h"
#include "common/api/workload.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::api {

/// Collects faults, and has the checks that several kinds share. Private to this folder.
class Findings {
 public:
  void add(const FieldPath& path, std::string message);
  void add(const FieldErrors& errors);
  /// As `add`, for what `FieldError::is_of_schema` says.
  void add_of_schema(const FieldPath& path, std::string message);

  void check_qualified_name(std::string_view name, const FieldPath& path);
  void check_label_value(std::string_view value, const FieldPath& path);
  void check_labels(const StringMap& labels, const FieldPath& path);
  void check_annotations(const StringMap& annotations, const FieldPath& path);
  void check_selector(const LabelSelector& selector, const FieldPath& path);
  void check_toleration_keys(const std::vector<Toleration>& tolerations, const FieldPath& path);
  void check_not_negative(const Quantity& quantity, const FieldPath& path);
  /// Adds `name` to `seen`, where it must not be yet.
  void check_first_use(std::set<std::string>& seen, const std::string& name, const FieldPath& path);

  [[nodiscard]] FieldErrors take() { return std::move(errors_); }

 private:
  FieldErrors errors_;
};

[[nodiscard]] inline FieldPath spec_path(std::string_view field) { return FieldPath("spec") / field; }

// The rules that a schema cannot express. `old` is null on a create.
void check_cluster_queue(const ClusterQueue& queue, const ClusterQueue* old, const Configuration& configuration,
                         Findings& findings);
void check_reservation(const CapacityReservation& reservation, Findings& findings);
void check_notification_destination(const NotificationDestination& destination, Findings& findings);
void check_notification_rule(const NotificationRule& rule, Findings& findings);
void check_price_list(const PriceList& list, Findings& findings);
void check_budget(const Budget& budget, Findings& findings);
void check_cohort(const Cohort& cohort, Findings& findings);
void check_resource_flavor(const ResourceFlavor& flavor, Findings& findings);
void check_workload(const Workload& workload, const Workload* old, const Configuration& configuration,
                    Findings& findings);
/// Compares what the typed view of a pod template leaves out, for a workload that holds quota.
void check_templates_unchanged(const Json& workload, const Json& old, Findings& findings);

}  // namespace berth::api
