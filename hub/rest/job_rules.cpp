#include "hub/rest/job_rules.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <limits>
#include <set>

#include "common/api/names.h"
#include "common/json/fault_limit.h"
#include "common/net/tls/crypto.h"
#include "hub/federation/dispatch/carried_objects.h"

namespace berth::rest {
namespace {

using api::FieldErrors;
using api::FieldPath;

void check_count(const Json& parent, const FieldPath& path, std::string_view field, FieldErrors& errors) {
  if (at(parent, {field}).is_null()) return;
  const std::int64_t count = int_at(parent, {field}).value_or(-1);
  if (count < 0 || count > std::numeric_limits<std::int32_t>::max()) {
    errors.push_back({path / field, "must be a whole number from 0 to 2147483647"});
  }
}

bool is_absent_or_list_of(const Json& list, bool (*is_item)(const Json&)) {
  return list.is_null() || (list.is_array() && std::ranges::all_of(list, is_item));
}

bool is_variable(const Json& variable) {
  const Json& value = at(variable, {"value"});
  return !string_at(variable, {"name"}).empty() && (value.is_null() || value.is_string());
}

void check_container(const Json& container, const FieldPath& path, std::set<std::string>& names, FieldErrors& errors) {
  const std::string& name = string_at(container, {"name"});
  if (!api::is_dns_label(name)) {
    errors.push_back({path / "name", "must be 1 to 63 lower-case letters, digits and inner dashes"});
  } else if (!names.insert(name).second) {
    errors.push_back({path / "name", fmt::format("\"{}\" is the name of another container", name)});
  }
  if (string_at(container, {"image"}).empty()) errors.push_back({path / "image", "is required"});
  for (const std::string_view field : {"command", "args"}) {
    if (!is_absent_or_list_of(at(container, {field}), [](const Json& word) { return word.is_string(); })) {
      errors.push_back({path / field, "must be a list of strings; put numbers in quotes"});
    }
  }
  if (!is_absent_or_list_of(at(container, {"env"}), is_variable)) {
    errors.push_back({path / "env", "must be a list of variables, each with a name, whose values are strings"});
  }
}

void check_pod(const Json& pod, const FieldPath& path, FieldErrors& errors) {
  if (array_at(pod, {"containers"}).empty()) errors.push_back({path / "containers", "needs at least one container"});
  std::set<std::string> names;
  for (const std::string_view field : {"initContainers", "containers"}) {
    const Json& containers = array_at(pod, {field});
    for (std::size_t i = 0; i < containers.size() && errors.size() < api::most_faults; ++i)
      check_container(containers[i], (path / field)[i], names, errors);
  }
  if (const std::string& policy = string_at(pod, {"restartPolicy"}); policy != "Never" && policy != "OnFailure") {
    errors.push_back({path / "restartPolicy", "must be Never or OnFailure"});
  }
  check_count(pod, path, "terminationGracePeriodSeconds", errors);
}

void check_changes(const Json& job, const Json& old, FieldErrors& errors) {
  const auto hold = [&](std::string_view field, std::string_view rule) {
    if (at(job, {"spec", field}) == at(old, {"spec", field})) return;
    errors.push_back({FieldPath("spec") / field, std::string(rule)});
  };
  for (const std::string_view field : {"completionMode", "managedBy", "selector"}) hold(field, "cannot be changed");
  const bool is_elastic = string_at(job, {"spec", "completionMode"}) == "Indexed" &&
                          at(job, {"spec", "completions"}) == at(job, {"spec", "parallelism"});
  if (!is_elastic) hold("completions", "cannot be changed, except together with an Indexed Job's parallelism");
  if (bool_at(old, {"spec", "suspend"}) != true || !at(old, {"status", "startTime"}).is_null()) {
    hold("template", "cannot be changed once the Job has started");
  }
}

/// Gives the bytes that its values come to.
std::size_t check_data(const Json& object, std::string_view field, bool is_base64, FieldErrors& errors) {
  const Json& data = at(object, {field});
  if (data.is_null()) return 0;
  const FieldPath path(std::string{field});
  if (!data.is_object() || !std::ranges::all_of(data, [](const Json& value) { return value.is_string(); })) {
    errors.push_back({path, "must be a map of strings"});
    return 0;
  }
  const auto is_usual = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  std::size_t bytes = 0;
  for (const auto& [key, value] : data.get_ref<const Json::object_t&>()) {
    const Result<std::string> plain = is_base64 ? net::from_base64(string_at(value, {})) : string_at(value, {});
    if (key.empty() || key.size() > 253 || key == "." || key.starts_with("..") || !std::ranges::all_of(key, is_usual)) {
      errors.push_back({path, fmt::format("\"{:.300}\" is no key, which has letters, digits, -, _ and dots", key)});
    } else if (!plain) {
      errors.push_back({path / key, "must be in base64"});
    }
    if (!errors.empty()) break;
    bytes += plain->size();
  }
  return bytes;
}

}  // namespace

FieldErrors check_job_spec(const Json& job, const Json* old) {
  FieldErrors errors;
  const Json& spec = at(job, {"spec"});
  const FieldPath path("spec");
  for (const std::string_view field :
       {"parallelism", "completions", "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished"}) {
    check_count(spec, path, field, errors);
  }
  if (!bool_at(spec, {"suspend"})) errors.push_back({path / "suspend", "must be true or false"});
  const std::string& mode = string_at(spec, {"completionMode"});
  if (mode != "Indexed" && mode != "NonIndexed") {
    errors.push_back({path / "completionMode", "must be Indexed or NonIndexed"});
  } else if (mode == "Indexed" && at(spec, {"completions"}).is_null()) {
    errors.push_back({path / "completions", "is required for an Indexed Job"});
  }
  check_pod(at(spec, {"template", "spec"}), path / "template" / "spec", errors);
  if (old != nullptr) check_changes(job, *old, errors);
  return errors;
}

FieldErrors settle_data(const api::Kind& kind, Json& object) {
  constexpr std::size_t most_bytes = std::size_t{1} << 20;
  const bool is_secret = &kind == &api::kinds::secret;
  FieldErrors errors;
  if (is_secret) {
    check_data(object, "stringData", false, errors);
    if (!errors.empty()) return errors;
    for (const Json given = at(object, {"stringData"}); const auto& item : given.items())
      make_at(object, {"data", item.key()}) = net::to_base64(string_at(item.value(), {}));
    erase_at(object, {"stringData"});
    if (string_at(object, {"type"}).empty()) object["type"] = "Opaque";
  }
  if (check_data(object, "data", is_secret, errors) + check_data(object, "binaryData", true, errors) > most_bytes)
    errors.push_back({FieldPath("data"), "must come to at most 1 MiB"});
  return errors;
}

std::vector<kube::Access> rights_to_carry(const Json& job, const std::string& namespace_) {
  std::vector<kube::Access> rights;
  for (const api::ObjectKey& key : hub::carried_by(job)) {
    if (rights.size() > hub::most_carried) break;  // It is refused for that.
    rights.push_back(
        {.verb = "get", .resource = std::string(key.kind->plural), .namespace_ = namespace_, .name = key.name});
  }
  return rights;
}

}  // namespace berth::rest
