#include "hub/cli/apply.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/notifications.h"
#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using runtime::Manifest;

/// `current` is null if the object does not exist.
net::Request request_for(const Manifest& manifest, const Json& current, bool is_dry_run) {
  const api::ObjectKey& key = manifest.key;
  const net::Query query = {
      {"dryRun", is_dry_run ? "All" : ""}, {"fieldManager", "berthctl"}, {"fieldValidation", "Strict"}};
  if (current.is_null()) {
    return {"POST", net::with_query(url_of({key.kind, key.namespace_}), query), {}, dump(manifest.creation())};
  }
  return kube::merge_patch_request(net::with_query(url_of(key), query), dump(manifest.patch_for(current)));
}

std::string describe_refusal(const Manifest& manifest, const Result<net::Response>& response) {
  api::FieldErrors errors;
  const Json status = response ? parse_json(response->body).value_or(Json()) : Json();
  for (const Json& cause : array_at(status, {"details", "causes"})) {
    const std::string& field = string_at(cause, {"field"});
    if (!field.empty()) errors.push_back({api::FieldPath(field), string_at(cause, {"message"})});
  }
  // Some refusals, such as that of an unknown field, name no field in a form that gives a line.
  const bool is_about_content = response && (response->status == 400 || response->status == 422);
  if (errors.empty() && is_about_content) errors = manifest.faults({});
  if (!errors.empty()) return manifest.document.describe(errors);
  return fmt::format("{}: {}", manifest.place(), kube::failure_message(response));
}

Result<std::vector<Json>> read_current(HubClient& hub, const std::vector<Manifest>& manifests) {
  std::vector<net::Request> requests;
  for (const Manifest& manifest : manifests) {
    if (!manifest.key.name.empty()) requests.push_back({.target = url_of(manifest.key)});
  }
  const std::vector<Result<net::Response>> responses = hub.call_all(requests);
  std::vector<Json> objects;
  auto next = responses.begin();
  for (const Manifest& manifest : manifests) {
    Json& object = objects.emplace_back();
    if (manifest.key.name.empty()) continue;
    const Result<net::Response>& response = *next++;
    if (response && response->status == 404) continue;
    Result<Json> found = kube::json_of(response);
    if (!found) return std::unexpected(found.error());
    object = std::move(*found);
  }
  return objects;
}

/// Whether it is a NotificationRule that was refused only for its destination, while other manifests may change that.
bool may_become_allowed(const Manifest& rule, const net::Response& refusal, const std::vector<Manifest>& manifests) {
  if (rule.key.kind != &api::kinds::notification_rule) return false;
  const Json status = parse_json(refusal.body).value_or(Json());
  const Json& causes = array_at(status, {"details", "causes"});
  if (causes.size() != 1 || string_at(causes.front(), {"field"}) != "spec.destination") return false;
  const api::ObjectKey destination{&api::kinds::notification_destination, "",
                                   string_at(rule.document.value, {"spec", "destination"})};
  const api::ObjectKey namespace_{&api::kinds::namespace_, "", rule.key.namespace_};
  return std::ranges::any_of(
      manifests, [&](const Manifest& other) { return other.key == destination || other.key == namespace_; });
}

Result<> rehearse(HubClient& hub, const std::vector<Manifest>& manifests, const std::vector<Json>& current) {
  std::set<std::string> new_namespaces;
  std::vector<net::Request> requests;
  for (std::size_t i = 0; i < manifests.size(); ++i) {
    const api::ObjectKey& key = manifests[i].key;
    if (key.kind == &api::kinds::namespace_ && current[i].is_null()) new_namespaces.insert(key.name);
    if (!new_namespaces.contains(key.namespace_)) {
      requests.push_back(request_for(manifests[i], current[i], true));
      continue;
    }
    // Its namespace does not exist yet, so it is tried out in one that always does.
    Manifest moved = manifests[i];
    make_at(moved.document.value, {"metadata", "namespace"}) = moved.key.namespace_ = "default";
    requests.push_back(request_for(moved, current[i], true));
  }
  const std::vector<Result<net::Response>> responses = hub.call_all(requests);
  std::vector<std::string> faults;
  for (std::size_t i = 0; i < manifests.size(); ++i) {
    const Result<net::Response>& response = responses[i];
    if (!response) return std::unexpected(response.error());
    const bool is_due_to_move =
        new_namespaces.contains(manifests[i].key.namespace_) && (response->status == 403 || response->status == 409);
    if (const api::FieldErrors mistakes = manifests[i].mistakes(); !mistakes.empty()) {
      faults.push_back(manifests[i].document.describe(mistakes));
    } else if (!response->is_ok() && !is_due_to_move && !may_become_allowed(manifests[i], *response, manifests)) {
      faults.push_back(describe_refusal(manifests[i], response));
    }
  }
  if (faults.empty()) return {};
  return fail(fmt::format("{}\nNothing was applied.", fmt::join(faults, "\n")));
}

/// Its status and resourceVersion may have moved on by themselves in the meantime.
bool is_unchanged(const Json& before, const Json& after) {
  const auto is_same = [&](JsonPath path) { return at(before, path) == at(after, path); };
  return is_same({"metadata", "generation"}) && is_same({"metadata", "labels"}) && is_same({"metadata", "annotations"});
}

}  // namespace

void print_warnings(const std::string& place, const net::Response& response) {
  for (const auto& [name, value] : response.headers) {
    const std::size_t quote = value.find('"');
    if (!net::equal_ignoring_case(name, "Warning") || quote == std::string::npos) continue;
    const Json text = parse_json(value.substr(quote)).value_or(Json(value));
    fmt::print(stderr, "Warning: {}: {}\n", place, printable(string_at(text, {})));
  }
}

Result<> apply(HubClient& hub, const std::vector<Manifest>& manifests,
               const std::function<void(const std::string&)>& report) {
  const Result<std::vector<Json>> current = read_current(hub, manifests);
  if (!current) return std::unexpected(current.error());
  if (Result<> rehearsed = rehearse(hub, manifests, *current); !rehearsed) return rehearsed;
  for (std::size_t i = 0; i < manifests.size(); ++i) {
    const Manifest& manifest = manifests[i];
    const Json& before = (*current)[i];
    const Result<net::Response> response = hub.call(request_for(manifest, before, false));
    const Result<Json> after = kube::json_of(response);
    if (!after) return fail(describe_refusal(manifest, response));
    print_warnings(manifest.place(), *response);
    const std::string_view outcome = before.is_null()               ? "created"
                                     : is_unchanged(before, *after) ? "unchanged"
                                                                    : "configured";
    report(fmt::format("{} {}", name_of(*manifest.key.kind, string_at(*after, {"metadata", "name"})), outcome));
  }
  return {};
}

}  // namespace berth::cli
