#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/api/notifications.h"
#include "common/api/reasons.h"
#include "common/control/model/cluster_model.h"
#include "common/control/webhooks/findings.h"

namespace berth::notifications {

/// What all the rules of one namespace ask of one destination. So further rules never cause further messages.
struct Wish {
  std::set<api::JobEvent> events;
  Duration stuck_after = Duration::max();
  Duration before_run_limit{};
  /// When the oldest of those rules was made.
  Time since = never;
  bool operator==(const Wish&) const = default;
};
/// By destination.
using Wishes = std::map<std::string, Wish>;

/// The destinations and the rules, and which namespace may send what where.
class Routes {
 public:
  /// The model must outlive this.
  explicit Routes(const control::ClusterModel& model) : model_(model) {}

  /// The model's cache has a change to that object. False if it is of no concern here.
  bool notice(const api::ObjectKey& key);
  /// Works the wishes out again. The catalog must have taken in the namespaces that were noticed. Gives those whose
  /// wishes have changed.
  std::vector<std::string> refresh();

  [[nodiscard]] const std::map<std::string, api::NotificationDestination>& destinations() const {
    return destinations_;
  }
  [[nodiscard]] const std::map<api::ObjectKey, api::NotificationRule>& rules() const { return rules_; }
  /// By namespace. Only what is allowed is here.
  [[nodiscard]] const std::map<std::string, Wishes>& wishes() const { return wishes_; }
  /// Why the namespace cannot use the destination. Absent if it can.
  [[nodiscard]] std::optional<Reason> obstacle(const std::string& destination, const std::string& namespace_) const;

 private:
  const control::ClusterModel& model_;
  std::map<std::string, api::NotificationDestination> destinations_;
  std::map<api::ObjectKey, api::NotificationRule> rules_;
  std::map<std::string, Wishes> wishes_;
};

/// Refuses a NotificationRule whose destination does not allow its namespace. One whose destination does not exist
/// gets a warning, since both may come in one file. `old` is null on a create.
void review_rule(const control::ClusterModel& model, const api::Kind& kind, const Json& object, const Json* old,
                 control::Findings& findings);

}  // namespace berth::notifications
