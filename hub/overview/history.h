#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "hub/overview/listing.h"
#include "storage/model/queue_rows.h"

namespace berth::overview {

/// The history of these milestones that the federation does not write itself.
[[nodiscard]] std::vector<storage::HistoryRow> history_of(std::span<const control::Milestone> milestones);

/// Something that a user did through the hub. `uid` is empty unless it was done to a job.
[[nodiscard]] storage::HistoryRow action_row(const std::string& user, const std::string& action,
                                             const std::string& target, Time now,
                                             const control::WorkloadEntry* job = nullptr);
[[nodiscard]] Json action_of(const storage::HistoryRow& row);

/// A job's `timeline`, and the `evidence` of its attempts. `submitted` is the epoch if the job is gone.
[[nodiscard]] Json story_of(const std::vector<storage::HistoryRow>& rows, Time submitted, const std::string& user);
/// The log lines in an attempt's evidence, as `logs` shows them. Empty filters take all.
[[nodiscard]] std::string kept_lines(const Json& evidence, const std::string& pod, const std::string& container,
                                     std::size_t most_lines);

}  // namespace berth::overview
