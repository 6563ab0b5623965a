#include "hub/federation/retries.h"

#include <algorithm>
#include <ranges>

#include "common/control/lifecycle/setbacks.h"
#include "common/jobs/fields.h"

namespace berth::hub {
namespace {

namespace notes = api::annotations;

struct Causes {
  bool has_node = false;
  /// From the first to the last.
  std::vector<std::pair<std::int32_t, std::int32_t>> exit_codes;

  [[nodiscard]] bool include(const protocol::PodFailure& failure) const {
    return failure.is_nodes_fault ? has_node : std::ranges::any_of(exit_codes, [&](const auto& range) {
      return failure.exit_code >= range.first && failure.exit_code <= range.second;
    });
  }
};

/// Such as `node,137,64-78`. Without a text, only a node's failure.
Result<Causes> parse_causes(std::string_view text) {
  Causes causes{.has_node = text.empty()};
  for (const auto part : std::views::split(text, ',')) {
    std::string word(part.begin(), part.end());
    std::erase(word, ' ');
    const std::size_t dash = word.find('-');
    const std::optional<std::int32_t> first = jobs::parse_int32(word.substr(0, dash));
    const std::optional<std::int32_t> last =
        dash == std::string::npos ? first : jobs::parse_int32(word.substr(dash + 1));
    if (word == "node") {
      causes.has_node = true;
    } else if (first > 0 && last >= first) {
      causes.exit_codes.emplace_back(*first, *last);
    } else {
      return fail(fmt::format(R"("{:.40}" is not "node", an exit code above 0, or a range such as 64-78)", word));
    }
  }
  return causes;
}

}  // namespace

api::FieldErrors validate_retries(const Json& object) {
  api::FieldErrors errors;
  if (const std::string& text = jobs::annotation(object, notes::retries); !text.empty()) {
    if (const auto count = jobs::parse_int32(text); !count || *count < 0 || *count > most_retries)
      errors.push_back({jobs::annotation_path(notes::retries),
                        fmt::format(R"("{:.40}" is not a whole number from 0 to {})", text, most_retries)});
  }
  if (const Result<Causes> causes = parse_causes(jobs::annotation(object, notes::retry_on)); !causes)
    errors.push_back({jobs::annotation_path(notes::retry_on), causes.error().message});
  return errors;
}

std::optional<control::Eviction> retry_of(const control::ClusterModel& model, const control::WorkloadSnapshot& snapshot,
                                          const ClusterName& cluster, const protocol::Report& report) {
  const control::WorkloadEntry& entry = snapshot.entry;
  if (snapshot.job == nullptr || !snapshot.workload || entry.ending() ||
      entry.adapter()->restraint() != jobs::Restraint::suspension ||
      entry.adapter()->progress(*report.status).outcome != jobs::Outcome::failed)
    return std::nullopt;
  const std::vector<api::Setback>& setbacks = snapshot.workload->status.setbacks;
  const auto is_retry = [](const api::Setback& setback) { return reason_code(setback.cause) == ReasonCode::retry; };
  // What has been decided stands, whatever a restarted agent still knows of the pods.
  for (const api::Setback& setback : setbacks | std::views::filter(is_retry)) {
    if (setback.attempt == report.attempt.text()) return control::Eviction{.why = {ReasonCode::retry, setback.message}};
  }
  // A copy that has failed cannot be resumed, and removing it would delete its volumes.
  if (!report.pods || !report.volumes.empty()) return std::nullopt;
  const api::ClusterQueue* queue = model.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  const auto setting = [&](std::string_view name) -> const std::string& {
    const std::string& own = jobs::annotation(snapshot.job->json(), name);
    return !own.empty() || queue == nullptr ? own : api::value_of(queue->metadata.annotations, name);
  };
  const std::int32_t allowed = std::min(jobs::parse_int32(setting(notes::retries)).value_or(0), most_retries);
  const std::int64_t number = 1 + std::ranges::count_if(setbacks, is_retry);
  const Causes causes = parse_causes(setting(notes::retry_on)).value_or(Causes{});
  const auto failure =
      std::ranges::find_if(report.pods->failures, [&](const protocol::PodFailure& one) { return causes.include(one); });
  if (number > allowed || failure == report.pods->failures.end()) return std::nullopt;
  const std::string what =
      failure->is_nodes_fault ? "its node failed" : fmt::format("a pod ended with exit code {}", *failure->exit_code);
  const std::string where = failure->node.empty() ? "" : ", node " + failure->node;
  control::Eviction eviction{.why = {ReasonCode::retry, fmt::format("Retry {} of {}, as {} (worker {}{})", number,
                                                                    allowed, what, cluster, where)}};
  eviction.setback = control::setback_of(model, snapshot, eviction.why.reason, eviction.why.message);
  eviction.setback->attempt = report.attempt.text();
  eviction.setback->cluster = cluster;
  eviction.setback->nodes.assign(failure->node.empty() ? 0 : 1, failure->node);
  return eviction;
}

}  // namespace berth::hub
