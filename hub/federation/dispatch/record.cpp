#include "hub/federation/dispatch/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/api/schema/codec.h"
#include "common/protocol/codec.h"

namespace berth::hub {
namespace {

constexpr auto phase_names = std::to_array<std::string_view>({"Idle", "Placed", "Started", "Finished"});
constexpr auto meter_names = std::to_array<std::string_view>({"Unknown", "Hub", "Worker"});

void print(const Tab& tab, JsonWriter& out) {
  out.object([&] {
    out.name("queue").string(tab.queue);
    out.name("clusterQueue").string(tab.cluster_queue);
    out.name("user").string(tab.user);
    out.name("attempt").string(tab.attempt.text());
    out.name("cluster").string(tab.cluster);
    out.name("meter").string(meter_names.at(std::to_underlying(tab.meter)));
    if (!tab.outcome.empty()) out.name("outcome").string(tab.outcome);
    if (!tab.usage.empty()) protocol::print(tab.usage, out.name("usage"));
    Json billed;
    for (const auto& [attempt, time] : tab.billed)
      make_at(billed, {attempt}) = time == never ? "" : format_micro_time(time);
    if (!billed.is_null()) out.name("billed").tree(billed);
  });
}

Tab tab_in(const Json& json, const Record& record) {
  if (json.is_null()) return {.attempt = record.attempt, .cluster = record.cluster, .meter = Meter::hub};
  const auto* meter = std::ranges::find(meter_names, string_at(json, {"meter"}));
  Tab tab{.queue = string_at(json, {"queue"}),
          .cluster_queue = string_at(json, {"clusterQueue"}),
          .user = string_at(json, {"user"}),
          .attempt = protocol::Attempt::parse(string_at(json, {"attempt"})),
          .cluster = ClusterName(string_at(json, {"cluster"})),
          .meter = meter == meter_names.end() ? Meter::unknown : static_cast<Meter>(meter - meter_names.begin()),
          .outcome = string_at(json, {"outcome"}),
          .usage = protocol::decode_usage(at(json, {"usage"})).value_or(protocol::Usage{})};
  for (const auto& item : at(json, {"billed"}).items())
    tab.billed[item.key()] = parse_time(string_at(item.value(), {})).value_or(never);
  return tab;
}

Result<> read_admission(const Json& json, std::string_view name, std::optional<api::Admission>& admission) {
  if (at(json, {name}).is_null()) return {};
  auto decoded = api::decode<api::Admission>(at(json, {name}));
  if (!decoded) return fail(fmt::format("{}: {}", name, describe(decoded.error())));
  admission = std::move(*decoded);
  return {};
}

}  // namespace

std::string encode(const Record& record) {
  JsonWriter out;
  out.object([&] {
    protocol::print(record.job, out.name("job"));
    out.name("phase").string(phase_names.at(std::to_underlying(record.phase)));
    out.name("attempt").string(record.attempt.text());
    out.name("attempts").number(record.attempts);
    out.name("cluster").string(record.cluster);
    out.name("home").string(record.cluster_uid);
    out.name("placedAt").string(format_micro_time(record.placed_at));
    if (record.reservation) api::print(*record.reservation, out.name("reservation"));
    if (record.worker_admission) api::print(*record.worker_admission, out.name("workerAdmission"));
    if (record.fence_wait != Duration{}) out.name("fenceWait").string(format_duration(record.fence_wait));
    if (!record.last_status.is_null()) out.name("lastStatus").tree(*record.last_status);
    if (!record.carried.is_null()) out.name("carried").tree(record.carried);
    if (!record.leftovers.empty()) out.name("leftovers").tree(record.leftovers);
    if (record.has_pods_left) out.name("podsLeft").boolean(true);
    Json volumes;
    for (const auto& [cluster, names] : record.volumes) make_at(volumes, {cluster}) = names;
    if (!volumes.is_null()) out.name("volumes").tree(volumes);
    print(record.tab, out.name("tab"));
    if (record.grant)
      out.name("grant").tree({{"cluster", record.grant->cluster}, {"until", format_micro_time(record.grant->until)}});
  });
  return std::move(out).take();
}

Result<Record> decode_record(std::string_view text) {
  const Result<Json> json = parse_json(text);
  if (!json) return std::unexpected(json.error());
  Result<protocol::JobRef> job = protocol::decode_job_ref(at(*json, {"job"}));
  if (!job) return std::unexpected(job.error());
  const auto* phase = std::ranges::find(phase_names, string_at(*json, {"phase"}));
  if (phase == phase_names.end()) return fail(fmt::format("phase: {} is unknown", dump(at(*json, {"phase"}))));

  Record record{.job = std::move(*job),
                .phase = static_cast<AttemptPhase>(phase - phase_names.begin()),
                .attempt = protocol::Attempt::parse(string_at(*json, {"attempt"})),
                .cluster = ClusterName(string_at(*json, {"cluster"})),
                .cluster_uid = string_at(*json, {"home"}),
                .attempts = int_at(*json, {"attempts"}).value_or(0),
                .placed_at = parse_time(string_at(*json, {"placedAt"})).value_or(Time{}),
                .fence_wait = parse_duration(string_at(*json, {"fenceWait"})).value_or(Duration{})};
  record.last_status = at(*json, {"lastStatus"});
  record.carried = at(*json, {"carried"});
  if (auto done = read_admission(*json, "reservation", record.reservation); !done) return std::unexpected(done.error());
  if (auto done = read_admission(*json, "workerAdmission", record.worker_admission); !done)
    return std::unexpected(done.error());
  for (const Json& cluster : array_at(*json, {"leftovers"})) record.leftovers.emplace(string_at(cluster, {}));
  record.has_pods_left = bool_at(*json, {"podsLeft"}) == true;
  for (const auto& item : at(*json, {"volumes"}).items()) {
    for (const Json& name : array_at(item.value(), {}))
      record.volumes[ClusterName(item.key())].push_back(string_at(name, {}));
  }
  if (const Result<Time> until = parse_time(string_at(*json, {"grant", "until"}))) {
    record.grant = {ClusterName(string_at(*json, {"grant", "cluster"})), *until};
  }
  record.tab = tab_in(at(*json, {"tab"}), record);
  return record;
}

}  // namespace berth::hub
