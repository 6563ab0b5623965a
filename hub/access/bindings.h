#pragma once

#include <set>
#include <vector>

#include "hub/access/records.h"
#include "hub/access/roles.h"

namespace berth::access {

/// Gives a role to one user, or to the members of one group.
struct Binding {
  bool is_group = false;
  std::string subject;
  Grant grant;

  auto operator<=>(const Binding&) const = default;
};

/// From `role`, `namespace`, and either `user` or `group`.
[[nodiscard]] Result<Binding> read_binding(const Json& object);
[[nodiscard]] Json json_of(const Binding& binding);
[[nodiscard]] bool applies_to(const Binding& binding, const kube::User& user);

/// Who has which role on an embedded hub. A change holds at once, and its `done` runs when it is durable.
class Bindings {
 public:
  explicit Bindings(Save save) : save_(std::move(save)) {}

  void load(const Values& values);
  /// With the revoked ones, so that laying these over an older backup revokes them there too.
  [[nodiscard]] Values values() const;

  [[nodiscard]] const std::set<Binding>& all() const { return granted_; }
  [[nodiscard]] std::set<Grant> grants_of(const kube::User& user) const;
  [[nodiscard]] bool allows(const kube::User& user, const kube::Access& access) const;

  void grant(const Binding& binding, system::Task done);
  void revoke(const Binding& binding, Time now, system::Task done);

 private:
  Save save_;
  std::set<Binding> granted_;
  std::map<Binding, Time> revoked_;
};

}  // namespace berth::access
