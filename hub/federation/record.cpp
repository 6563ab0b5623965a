#include "hub/federation/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/api/codec.h"
#include "common/protocol/codec.h"

namespace berth::hub {
namespace {

constexpr auto phase_names = std::to_array<std::string_view>({"Idle", "Placed", "Started", "Finished"});

Result<> read_admission(const Json& json, std::string_view name, std::optional<api::Admission>& admission) {
  if (at(json, {name}).is_null()) return {};
  auto decoded = api::decode<api::Admission>(at(json, {name}));
  if (!decoded) return fail(fmt::format("{}: {}", name, describe(decoded.error())));
  admission = std::move(*decoded);
  return {};
}

}  // namespace

std::string encode(const Record& record) {
  // One by one, as a list in braces would make an array for each member first.
  Json json;
  json["attempt"] = record.attempt.text();
  json["attempts"] = record.attempts;
  json["cluster"] = record.cluster;
  json["home"] = record.home;
  json["job"] = protocol::encode(record.job);
  json["phase"] = phase_names.at(std::to_underlying(record.phase));
  json["placedAt"] = format_micro_time(record.placed_at);
  if (record.reservation) json["reservation"] = api::encode(*record.reservation);
  if (record.worker_admission) json["workerAdmission"] = api::encode(*record.worker_admission);
  if (record.fence_wait != Duration{}) json["fenceWait"] = format_duration(record.fence_wait);
  if (!record.last_status.is_null()) json["lastStatus"] = *record.last_status;
  if (!record.carried.is_null()) json["carried"] = record.carried;
  if (!record.leftovers.empty()) json["leftovers"] = record.leftovers;
  if (record.grant)
    json["grant"] = {{"cluster", record.grant->cluster}, {"until", format_micro_time(record.grant->until)}};
  return dump(json);
}

Result<Record> decode_record(std::string_view text) {
  const Result<Json> json = parse_json(text);
  if (!json) return std::unexpected(json.error());
  Result<protocol::JobRef> job = protocol::decode_job_ref(at(*json, {"job"}));
  if (!job) return std::unexpected(job.error());
  const auto* phase = std::ranges::find(phase_names, string_at(*json, {"phase"}));
  if (phase == phase_names.end()) return fail(fmt::format("phase: {} is unknown", dump(at(*json, {"phase"}))));

  Record record{.job = std::move(*job),
                .phase = static_cast<Phase>(phase - phase_names.begin()),
                .attempt = protocol::Attempt::parse(string_at(*json, {"attempt"})),
                .cluster = string_at(*json, {"cluster"}),
                .home = string_at(*json, {"home"}),
                .attempts = int_at(*json, {"attempts"}).value_or(0),
                .placed_at = parse_time(string_at(*json, {"placedAt"})).value_or(Time{}),
                .fence_wait = parse_duration(string_at(*json, {"fenceWait"})).value_or(Duration{})};
  record.last_status = at(*json, {"lastStatus"});
  record.carried = at(*json, {"carried"});
  if (auto done = read_admission(*json, "reservation", record.reservation); !done) return std::unexpected(done.error());
  if (auto done = read_admission(*json, "workerAdmission", record.worker_admission); !done)
    return std::unexpected(done.error());
  for (const Json& cluster : array_at(*json, {"leftovers"})) record.leftovers.insert(string_at(cluster, {}));
  if (const Result<Time> until = parse_time(string_at(*json, {"grant", "until"}))) {
    record.grant = {string_at(*json, {"grant", "cluster"}), *until};
  }
  return record;
}

}  // namespace berth::hub
