#include "common/jobs/described.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"

namespace berth::jobs {
namespace {

using api::find_at;
using api::Steps;
using api::steps_of;
using api::operator+;

const api::Kind& kind_of(const api::KindDescription& description) {
  const std::string_view api_version = description.api_version;
  const std::size_t slash = api_version.find('/');
  return api::declare_kind(
      {api_version.substr(0, slash), api_version.substr(slash + 1), description.kind, description.plural, true, true});
}

bool is_positive(const Json* value) { return int_at(*value, {}) > 0; }

bool is_among(const Json& value, const std::vector<std::string>& values) {
  return std::ranges::count(values, value.is_string() ? string_at(value, {}) : dump(value)) > 0;
}

bool holds(const api::StatusTest& test, const Json& status) {
  return (test.condition.empty() || !true_condition(status, test.condition).is_null()) &&
         (test.unless_condition.empty() || true_condition(status, test.unless_condition).is_null()) &&
         (test.positive.empty() || std::ranges::any_of(api::find_all(status, steps_of(test.positive)), is_positive)) &&
         std::ranges::all_of(test.fields, [&](const auto& field) {
           return std::ranges::any_of(api::find_all(status, steps_of(field.first)),
                                      [&](const Json* value) { return is_among(*value, field.second); });
         });
}

/// Null if none does.
const api::StatusTest* first_to_hold(const std::vector<api::StatusTest>& tests, const Json& status) {
  const auto it = std::ranges::find_if(tests, [&](const api::StatusTest& test) { return holds(test, status); });
  return it == tests.end() ? nullptr : &*it;
}

/// Changes as little of the status as it takes for the test to fail.
void refute(const api::StatusTest& test, Json& status) {
  // These point into `status`, which is not const.
  const auto writable = [](const Json* value) -> Json& { return const_cast<Json&>(*value); };
  if (!test.condition.empty()) {
    writable(&true_condition(status, test.condition))["status"] = "False";
  } else if (!test.positive.empty()) {
    for (const Json* value : api::find_all(status, steps_of(test.positive))) {
      if (is_positive(value)) writable(value) = 0;
    }
  } else {
    const auto& [path, values] = *test.fields.begin();
    for (const Json* value : api::find_all(status, steps_of(path))) {
      if (!is_among(*value, values)) continue;
      writable(value) = value->is_string() ? Json("") : value->is_boolean() ? Json(false) : Json(0);
    }
  }
}

/// Changes the status so that the test holds, as far as that can be done without making counts up.
void bring_about(const api::StatusTest& test, const Reason& why, Time now, Json& status) {
  if (!test.condition.empty()) {
    Json conditions = array_at(status, {"conditions"});
    std::erase_if(items_of(conditions),
                  [&](const Json& condition) { return string_at(condition, {"type"}) == test.condition; });
    conditions.push_back({{"type", test.condition},
                          {"status", "True"},
                          {"reason", why.reason},
                          {"message", why.message},
                          {"lastTransitionTime", format_time(now)}});
    make_at(status, {"conditions"}) = std::move(conditions);
  }
  for (const auto& [path, values] : test.fields) {
    if (path.contains('*') || values.empty()) continue;
    // A RayJob that has failed may also say Complete.
    api::reach(status, steps_of(path)) = std::ranges::count(values, "Failed") > 0 ? "Failed" : values.front();
  }
}

void read_pod_set(const api::PodSetDescription& description, const Json& job, const Steps& base, std::string name,
                  PodSetReader& reader) {
  Steps place = base + steps_of(description.template_);
  if (find_at(job, place).is_null()) return;  // A role that this job does not have.
  std::int32_t count = 1;
  for (const std::string& factor : description.count) {
    const Steps path = base + steps_of(factor);
    const Json& value = find_at(job, path);
    if (!value.is_null() && int_at(value, {}).value_or(-1) < 0)
      reader.refuse(api::field_path(path), fmt::format("{} is not a number of pods", dump(value)));
    count = times(count, count_at(value, {}, 1));
  }
  if (!description.name_from.empty()) name = string_at(find_at(job, base + steps_of(description.name_from)), {});
  index_pods(reader.read(name, count, std::move(place)).pod_set, description.pod_index_label);
}

}  // namespace

Described::Described(api::KindDescription description)
    : description_(std::move(description)),
      kind_(kind_of(description_)),
      framework_(api::framework_of(description_)),
      suspend_(steps_of(description_.suspend)),
      managed_by_(steps_of(description_.managed_by)) {
  for (const std::string& field : description_.live_fields) live_fields_.push_back(steps_of(field));
}

PodSetSources Described::pod_sets(const Json& job) const {
  PodSetReader reader(job);
  for (const api::PodSetDescription& description : description_.pod_sets) {
    if (description.each.empty()) {
      read_pod_set(description, job, {}, description.name, reader);
      continue;
    }
    const Steps list = steps_of(description.each);
    for (std::size_t i = 0; i < array_at(find_at(job, list), {}).size(); ++i)
      read_pod_set(description, job, list + Steps{std::to_string(i)}, fmt::format("{}-{}", description.name, i),
                   reader);
  }
  return reader.finish();
}

std::string Described::priority_class(const Json& job) const {
  return description_.priority_class.empty() ? "" : string_at(find_at(job, steps_of(description_.priority_class)), {});
}

std::vector<api::ReclaimablePod> Described::reclaimable(const Json& /*job*/, const Json& /*status*/) const {
  return {};
}

Progress Described::progress(const Json& status) const {
  const api::StatusDescription& tests = description_.status;
  const api::StatusTest* success = first_to_hold(tests.succeeded, status);
  const api::StatusTest* end = success != nullptr ? success : first_to_hold(tests.failed, status);
  if (end == nullptr) {
    return {.is_active = first_to_hold(tests.active, status) != nullptr,
            .is_halted = first_to_hold(tests.suspended, status) != nullptr};
  }
  const Json& message = tests.message.empty() ? at(true_condition(status, end->condition), {"message"})
                                              : find_at(status, steps_of(tests.message));
  return {.outcome = success != nullptr ? Outcome::succeeded : Outcome::failed, .message = string_at(message, {})};
}

bool Described::are_pods_ready(const Json& job) const {
  const api::StatusDescription& tests = description_.status;
  return first_to_hold(tests.ready.empty() ? tests.active : tests.ready, at(job, {"status"})) != nullptr;
}

api::FieldErrors Described::validate(const Json& job, const Json* old) const {
  // Not every CRD sees to this, and the job could then run on the manager as well as on a worker.
  if (old == nullptr || managed_by(job) == managed_by(*old)) return {};
  return {{api::field_path(managed_by_), "cannot change"}};
}

bool Described::is_suspended(const Json& job) const { return find_at(job, suspend_) == true; }

void Described::set_suspended(Json& job, bool is_suspended) const { api::reach(job, suspend_) = is_suspended; }

std::string Described::managed_by(const Json& job) const {
  if (managed_by_.empty()) return {};
  const std::string& controller = string_at(find_at(job, managed_by_), {});
  return controller == description_.own_controller ? "" : controller;
}

void Described::set_managed_by(Json& job, std::string_view controller) const {
  if (!managed_by_.empty()) api::reach(job, managed_by_) = controller;
}

std::optional<Json> Described::failed_status(const Json& job, const Reason& why, Time now) const {
  const api::StatusDescription& tests = description_.status;
  for (const api::StatusTest& test : tests.failed) {
    Json status = at(job, {"status"});
    bring_about(test, why, now, status);
    if (!tests.message.empty()) api::reach(status, steps_of(tests.message)) = why.message;
    if (progress(status).outcome == Outcome::failed) return status;
  }
  return std::nullopt;
}

void Described::make_portable(Json& job) const {
  api::remove_at(job, managed_by_);
  for (const std::string& field : description_.local_fields) api::remove_at(job, steps_of(field));
}

Json Described::project(const Json& job, const Projection& projection) const {
  if (!projection.current.is_null()) return projection.current;
  Json status = projection.carried.is_null() ? at(job, {"status"}) : projection.carried;
  for (const auto* tests : {&description_.status.active, &description_.status.ready}) {
    for (const api::StatusTest& test : *tests) {
      if (holds(test, status)) refute(test, status);
    }
  }
  return status;
}

Json Described::carry(const Json& /*job*/, const Json& /*carried*/, const Json& last) const { return last; }

}  // namespace berth::jobs
