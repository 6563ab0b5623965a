#include "hub/rest/job_rules.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>
#include <set>

#include "common/api/names.h"
#include "common/json/fault_limit.h"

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

}  // namespace berth::rest
