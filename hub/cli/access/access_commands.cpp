#include "hub/cli/access/access_commands.h"

#include <fmt/format.h>

#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using Row = std::vector<std::string>;

std::string namespace_of(const Json& item) {
  const std::string& name = string_at(item, {"namespace"});
  return name.empty() ? "(all)" : name;
}

std::string place_of(const View& view) {
  return view.is_in_all_namespaces ? "in all namespaces" : "in namespace " + view.namespace_;
}

Outcome<> list(HubClient& hub, const View& view, const std::string& target, Row heading,
               const std::function<Row(const Json&)>& row_of) {
  return then(hub.ask({.target = target}), [&](const Json& answer) {
    Json items = Json::array();
    std::vector<Row> rows = {std::move(heading)};
    for (const Json& item : array_at(answer, {"items"})) {
      if (!view.scope().empty() && string_at(item, {"namespace"}) != view.scope()) continue;
      items.push_back(item);
      rows.push_back(row_of(item));
    }
    emit(view.is_data() ? as_data(view, {{"items", items}}) : aligned(std::move(rows)));
    return Outcome<>();
  });
}

/// Where rights are given, no default decides how far they reach.
Outcome<> change(HubClient& hub, const View& view, const std::string& target, Json body,
                 const std::function<std::string(const Json&)>& as_text) {
  if (view.namespace_.empty() != view.is_in_all_namespaces)
    return fail_with(Exit::usage, "give either --namespace or --all-namespaces");
  body["namespace"] = view.scope();
  return then(hub.ask({"POST", target, {}, dump(body)}), [&](const Json& answer) {
    emit(view.is_data() ? as_data(view, answer) : printable(as_text(answer)) + '\n');
    return Outcome<>();
  });
}

Outcome<> change_role(HubClient& hub, const View& view, const AccessOptions& options, const std::string& verb,
                      std::string_view outcome) {
  return change(hub, view, "/berth/v1/roles/" + verb,
                {{"role", options.role}, {"user", options.user}, {"group", options.group}}, [&](const Json&) {
                  return fmt::format("{} {}{} {} the role {} {}", options.user.empty() ? "Group" : "User", options.user,
                                     options.group, outcome, options.role, place_of(view));
                });
}

}  // namespace

Outcome<> list_roles(HubClient& hub, const View& view, const AccessOptions& /*options*/) {
  return list(hub, view, "/berth/v1/roles", {"NAMESPACE", "ROLE", "KIND", "NAME"}, [](const Json& item) {
    const bool is_group = item.contains("group");
    return Row{namespace_of(item), string_at(item, {"role"}), is_group ? "Group" : "User",
               string_at(item, {is_group ? "group" : "user"})};
  });
}

Outcome<> grant_role(HubClient& hub, const View& view, const AccessOptions& options) {
  return change_role(hub, view, options, "grant", "has");
}

Outcome<> revoke_role(HubClient& hub, const View& view, const AccessOptions& options) {
  return change_role(hub, view, options, "revoke", "has lost");
}

Outcome<> list_tokens(HubClient& hub, const View& view, const AccessOptions& /*options*/) {
  return list(hub, view, "/berth/v1/tokens", {"NAMESPACE", "NAME", "ROLE", "CREATED BY", "EXPIRES"},
              [](const Json& item) {
                const std::string& expiry = string_at(item, {"expiresAt"});
                return Row{namespace_of(item), string_at(item, {"name"}), string_at(item, {"role"}),
                           string_at(item, {"createdBy"}),
                           parse_time(expiry).value_or(never) <= system::now() ? "expired" : expiry};
              });
}

Outcome<> create_token(HubClient& hub, const View& view, const AccessOptions& options) {
  return change(hub, view, "/berth/v1/tokens/create",
                {{"name", options.name}, {"role", options.role}, {"ttl", format_duration(options.ttl)}},
                [](const Json& answer) { return string_at(answer, {"token"}); });
}

Outcome<> revoke_token(HubClient& hub, const View& view, const AccessOptions& options) {
  return change(hub, view, "/berth/v1/tokens/revoke", {{"name", options.name}},
                [&](const Json&) { return fmt::format("Revoked the token {} {}", options.name, place_of(view)); });
}

}  // namespace berth::cli
