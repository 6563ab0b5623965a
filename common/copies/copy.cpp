#include "common/copies/copy.h"

#include <fmt/format.h>

#include <ranges>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/references.h"

namespace berth::agent {

// A later release must read these annotations: add fields, but rename none.
void write_placement(const Placement& placement, Json& copy) {
  JsonWriter out;
  // In the order of their names, so that a placement has the same text in every release.
  out.object([&] {
    const bool is_fenced = placement.fence != Duration{};
    api::print(placement.admission, out.name("admission"));
    out.name("admittedAt").string(format_micro_time(placement.admitted_at));
    if (!placement.avoided_nodes.empty()) out.name("avoidedNodes").tree(placement.avoided_nodes);
    if (!placement.carried.empty()) out.name("carried").string(jobs::format_carried(placement.carried));

    if (is_fenced) out.name("fence").string(format_duration(placement.fence));
    if (is_fenced) out.name("heardAt").string(format_micro_time(placement.heard_at));
    if (placement.limit != Duration{}) out.name("limit").string(format_duration(placement.limit));
    out.name("priority").number(placement.priority);
    out.name("queuedAt").string(format_micro_time(placement.queued_at));
    if (const auto& stop = placement.stop)
      out.name("stop").tree({{"message", stop->message}, {"reason", stop->reason}});
    out.name("uid").string(placement.uid);
    if (placement.yields) out.name("yields").boolean(true);
  });
  make_at(copy, {"metadata", "annotations", jobs::marks::attempt}) = placement.attempt.text();
  make_at(copy, {"metadata", "annotations", jobs::marks::placement}) = std::move(out).take();
}

Result<Placement> read_placement(const Json& copy) {
  const Result<Json> json = parse_json(jobs::annotation(copy, jobs::marks::placement));
  if (!json) return fail(fmt::format("{}: {}", jobs::marks::placement, json.error().message));
  auto admission = api::decode<api::Admission>(at(*json, {"admission"}));
  if (!admission) return fail(fmt::format("{}: admission: {}", jobs::marks::placement, describe(admission.error())));
  const auto time_at = [&](std::string_view name) { return parse_time(string_at(*json, {name})).value_or(Time{}); };
  Placement placement{.uid = JobUid(string_at(*json, {"uid"})),
                      .attempt = protocol::Attempt::parse(jobs::annotation(copy, jobs::marks::attempt)),
                      .priority = static_cast<std::int32_t>(int_at(*json, {"priority"}).value_or(0)),
                      .queued_at = time_at("queuedAt"),
                      .admission = std::move(*admission),
                      .admitted_at = time_at("admittedAt"),

                      .fence = parse_duration(string_at(*json, {"fence"})).value_or(Duration{}),
                      .heard_at = time_at("heardAt"),
                      .carried = jobs::parse_carried(string_at(*json, {"carried"}), jobs::namespace_of(copy))
                                     .value_or(std::set<api::ObjectKey>{})};
  if (const std::string& limit = string_at(*json, {"limit"}); !limit.empty())
    placement.limit = parse_duration(limit).value_or(Duration{});
  placement.yields = bool_at(*json, {"yields"}).value_or(false);
  for (const Json& node : array_at(*json, {"avoidedNodes"})) placement.avoided_nodes.push_back(string_at(node, {}));
  if (at(*json, {"stop"}).is_object())
    placement.stop = {string_at(*json, {"stop", "reason"}), string_at(*json, {"stop", "message"})};
  if (placement.uid.empty() || placement.attempt.number == 0) return fail("its annotations name no job or no attempt");
  return placement;
}

std::string write_copy_note(const CopyNote& note) {
  return fmt::format("{} {} {} {} {}", note.job.api_version, note.job.kind, note.job.name, note.attempt.text(),
                     note.cluster_queue);
}

std::optional<CopyNote> read_copy_note(std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, ' ')) words.emplace_back(word.begin(), word.end());
  if (words.size() < 5 || protocol::Attempt::parse(words[3]).number == 0) return std::nullopt;
  return CopyNote{
      {.api_version = words[0], .kind = words[1], .name = words[2]}, protocol::Attempt::parse(words[3]), words[4]};
}

}  // namespace berth::agent
