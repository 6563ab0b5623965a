#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "common/kube/serving/access_reviews.h"

namespace berth::access {

/// Each may do all that those before it may.
enum class Role { viewer, user, admin };

[[nodiscard]] std::string_view name_of(Role role);
[[nodiscard]] Result<Role> role_named(std::string_view name);

/// A role, and where it holds.
struct Grant {
  Role role = Role::viewer;
  /// Empty for all namespaces, and for what is in none.
  std::string namespace_;

  auto operator<=>(const Grant&) const = default;
};

/// From the members `role` and `namespace`.
[[nodiscard]] Result<Grant> read_grant(const Json& object);
/// Such as "user in namespace vision".
[[nodiscard]] std::string describe(const Grant& grant);

[[nodiscard]] bool allows(const Grant& grant, const kube::Access& access);
/// The right to manage `roles`, `tokens` or `sessions`.
[[nodiscard]] kube::Access right_to(std::string verb, std::string resource, std::string namespace_ = "");

/// The holder of an embedded hub's `admin.token`.
[[nodiscard]] kube::User hub_admin();
/// The holder of a token for automation, who has that grant and no other.
[[nodiscard]] kube::User token_user(const std::string& name, const Grant& grant);
/// The grant of either of those. Others have theirs from bindings.
[[nodiscard]] std::optional<Grant> own_grant(const kube::User& user);
[[nodiscard]] bool is_token_user(std::string_view name);
/// Whether a name belongs to Kubernetes or to the hub, so that no provider may give it to a user or a group.
[[nodiscard]] bool is_reserved(std::string_view name);

}  // namespace berth::access
