#include "common/control/outlines.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/workload.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

/// A longer one would be little quicker to read than its object.
constexpr std::size_t longest_pattern = 4096;
/// Bounds the memory for finding equal patterns, where few are.
constexpr std::size_t most_patterns_remembered = 100'000;

bool has_condition(const Json& object, std::string_view type) {
  return !jobs::true_condition(at(object, {"status"}), type).is_null();
}

bool is_over(const Json& job) { return has_condition(job, "Complete") || has_condition(job, "Failed"); }

/// The labels and annotations that mean something to Berth, but for the one that no two objects share.
void print_marks(const Json& object, JsonWriter& out) {
  for (const std::string_view field : {"annotations", "labels"}) {
    out.name(field).object([&] {
      for (const auto& item : at(object, {"metadata", field}).items()) {
        const std::string_view prefix = std::string_view(item.key()).substr(0, item.key().find('/'));
        if ((prefix == api::berth_group || prefix == api::kueue_group) && item.key() != api::labels::job_uid)
          out.name(item.key()).tree(item.value());
      }
    });
  }
}

std::string job_pattern(const Json& job) {
  if (is_over(job) || !at(job, {"metadata", "ownerReferences"}).is_null()) return "";
  JsonWriter out;
  out.object([&] {
    out.name("metadata").object([&] { print_marks(job, out); });
    out.name("spec").object([&] { out.name("managedBy").string(string_at(job, {"spec", "managedBy"})); });
  });
  return std::move(out).take();
}

/// Nothing has happened to it yet, so its status says no more than why it waits.
bool has_only_waited(const Json& workload) {
  const JsonPath usual = {"admissionChecks", "conditions", "phase", "reason", "resourceRequests"};
  for (const auto& item : at(workload, {"status"}).items()) {
    if (std::ranges::count(usual, item.key()) == 0) return false;
  }
  return std::ranges::none_of(array_at(workload, {"status", "conditions"}),
                              [](const Json& condition) { return string_at(condition, {"status"}) == "True"; });
}

std::string workload_pattern(const Json& workload) {
  const Json& owner = jobs::controller_of(workload);
  if (!has_only_waited(workload) || string_at(owner, {"kind"}) != api::kinds::job.name ||
      string_at(owner, {"uid"}) != jobs::label(workload, api::labels::job_uid))
    return "";
  const auto spec = api::decode<api::WorkloadSpec>(at(workload, {"spec"}));
  if (!spec) return "";
  JsonWriter out;
  out.object([&] {
    out.name("metadata").object([&] {
      print_marks(workload, out);
      out.name("generation").tree(at(workload, {"metadata", "generation"}));
    });
    api::print(*spec, out.name("spec"));
    out.name("status").object([&] { out.name("reason").string(string_at(workload, {"status", "reason"})); });
  });
  return std::move(out).take();
}

/// Takes the space after it too.
std::uint64_t take_number(std::string_view& line) {
  std::uint64_t number = 0;
  line = {std::from_chars(line.begin(), line.end(), number).ptr, line.end()};
  if (line.starts_with(' ')) line.remove_prefix(1);
  return number;
}

}  // namespace

bool is_at_rest(const api::Kind& kind, const Json& object) {
  if (!at(object, {"metadata", "deletionTimestamp"}).is_null()) return false;
  if (&kind == &api::kinds::job) return bool_at(object, {"spec", "suspend"}) == true || is_over(object);
  if (&kind != &api::kinds::workload) return false;
  return has_condition(object, api::conditions::finished) ? array_at(object, {"metadata", "finalizers"}).empty()
                                                          : at(object, {"status", "admission"}).is_null();
}

std::string outline_of(const api::Kind& kind, const Json& object) {
  if (!is_at_rest(kind, object)) return "";
  const std::string pattern = &kind == &api::kinds::job ? job_pattern(object) : workload_pattern(object);
  const Result<Time> created = parse_time(string_at(object, {"metadata", "creationTimestamp"}));
  if (pattern.empty() || pattern.size() > longest_pattern || !created) return std::to_string(version_of(object));
  return fmt::format("{} {} {}", version_of(object), created->time_since_epoch() / std::chrono::seconds(1), pattern);
}

std::uint64_t OutlineReader::version_in(std::string_view line) { return take_number(line); }

void OutlineReader::give_outline(const api::Kind& kind, const Document& document, std::string_view line) {
  take_number(line);
  const Time created{std::chrono::seconds(static_cast<std::uint32_t>(take_number(line)))};
  if (line.empty()) return;
  auto known = patterns_.find(line);
  if (known == patterns_.end()) {
    if (!parse_json(line).value_or(Json()).is_object()) return;
    if (patterns_.size() == most_patterns_remembered) patterns_.clear();
    known = patterns_.emplace(line, Document({&kind}, line, "")).first;
  }
  document.set_outline({created, known->second});
}

}  // namespace berth::control
