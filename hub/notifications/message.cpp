#include "hub/notifications/message.h"

#include <algorithm>
#include <utility>

namespace berth::notifications {
namespace {

/// In the order of `JobEvent`.
constexpr std::string_view types[] = {"job.started", "job.failed",         "job.preempted",
                                      "job.stuck",   "job.near_run_limit", "job.finished"};

JobNote decode_job(const Json& job) {
  return {.id = string_at(job, {"eventId"}),
          .at = parse_time(string_at(job, {"time"})).value_or(Time{}),
          .kind = string_at(job, {"kind"}),
          .name = string_at(job, {"name"}),
          .uid = string_at(job, {"uid"}),
          .user = string_at(job, {"user"}),
          .queue = string_at(job, {"queue"}),
          .cluster = string_at(job, {"cluster"}),
          .reason = string_at(job, {"reason"}),
          .message = string_at(job, {"message"})};
}

}  // namespace

std::string_view type_of(api::JobEvent event) { return types[std::to_underlying(event)]; }

std::optional<api::JobEvent> event_of(std::string_view type) {
  const auto* found = std::ranges::find(types, type);
  if (found == std::end(types)) return std::nullopt;
  return static_cast<api::JobEvent>(found - std::begin(types));
}

Json encode(const JobNote& job) {
  return {{"eventId", job.id},    {"time", format_time(job.at)},
          {"kind", job.kind},     {"name", job.name},
          {"uid", job.uid},       {"user", job.user},
          {"queue", job.queue},   {"cluster", job.cluster},
          {"reason", job.reason}, {"message", job.message}};
}

std::string encode(const Message& message) {
  Json jobs = Json::array();
  for (const JobNote& job : message.jobs) jobs.push_back(encode(job));
  return dump({{"id", message.id},
               {"destination", message.destination},
               {"namespace", message.namespace_},
               {"type", type_of(message.event)},
               {"time", format_micro_time(message.at)},
               {"count", message.count},
               {"jobs", std::move(jobs)},
               {"dropped", message.dropped}});
}

Result<Message> decode_message(std::string_view text) {
  const Result<Json> json = parse_json(text);
  if (!json) return std::unexpected(json.error());
  const std::optional<api::JobEvent> event = event_of(string_at(*json, {"type"}));
  const Result<Time> time = parse_time(string_at(*json, {"time"}));
  if (!event || !time || array_at(*json, {"jobs"}).empty()) return fail("it lacks its type, its time or its jobs");
  Message message{.id = string_at(*json, {"id"}),
                  .destination = string_at(*json, {"destination"}),
                  .namespace_ = string_at(*json, {"namespace"}),
                  .event = *event,
                  .at = *time,
                  .count = int_at(*json, {"count"}).value_or(1),
                  .dropped = int_at(*json, {"dropped"}).value_or(0)};
  for (const Json& job : array_at(*json, {"jobs"})) message.jobs.push_back(decode_job(job));
  return message;
}

}  // namespace berth::notifications
