#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/protocol/messages.h"

namespace berth::hub {

enum class AttemptPhase : std::uint8_t {
  /// No attempt is under way.
  idle,
  /// A cluster is chosen, and may have been told to start.
  placed,
  started,
  finished,
};

/// The one cluster that may preempt for a job.
struct Grant {
  ClusterName cluster;
  /// By when that cluster's agent has given it up for certain, even if it is never heard of again.
  Time until;

  bool operator==(const Grant&) const = default;
};

/// Whose clock an attempt is billed by.
enum class Meter : std::uint8_t { unknown, hub, worker };

/// What is needed to bill a job's attempts once each, by their workers' reports.
struct Tab {
  std::string queue;
  std::string cluster_queue;
  std::string user;
  /// This field and the next four are of the latest attempt.
  protocol::Attempt attempt;
  ClusterName cluster;
  Meter meter = Meter::unknown;
  std::string outcome;
  /// What it has held. That is left out while it follows from the admission, and once it is billed.
  protocol::Usage usage;
  /// By attempt: up to when it is billed, or `never` once all of it is.
  std::map<std::string, Time> billed;

  bool operator==(const Tab&) const = default;
};

/// What the hub stores of a job for as long as any worker may hold a copy of it or preempt for it.
struct Record {
  protocol::JobRef job;
  AttemptPhase phase = AttemptPhase::idle;
  /// This field and the next two are of the latest attempt, and stay when that is over.
  protocol::Attempt attempt;
  ClusterName cluster;
  /// That cluster's own identity, as another may join under its name; empty if not known.
  std::string cluster_uid;
  /// The highest number that an attempt has had. An adopted attempt may have a lower one.
  std::int64_t attempts = 0;
  /// While an attempt is under way: the global quota that it holds, and the worker's own admission.
  std::optional<api::Admission> reservation;
  std::optional<api::Admission> worker_admission;
  Time placed_at;
  /// How long the worker must have been silent before a fenced attempt has stopped for certain; zero if not fenced.
  Duration fence_wait{};
  /// The last status of the latest attempt once that is over, and what is carried from those before it.
  SharedJson last_status;
  Json carried;
  /// Clusters that may still hold a copy from an attempt that is over.
  std::set<ClusterName> leftovers;
  /// The latest attempt is over, but its worker still has pods of it, and they keep its quota.
  bool has_pods_left = false;
  /// The PersistentVolumeClaims of its copies, which are kept for as long as the job is.
  std::map<ClusterName, std::vector<std::string>> volumes;
  std::optional<Grant> grant;
  Tab tab;

  bool operator==(const Record&) const = default;
  [[nodiscard]] bool is_under_way() const { return phase == AttemptPhase::placed || phase == AttemptPhase::started; }
  [[nodiscard]] bool may_have_pods() const { return is_under_way() || has_pods_left; }
};

/// The stored form. Fields may be added, but none renamed.
[[nodiscard]] std::string encode(const Record& record);
[[nodiscard]] Result<Record> decode_record(std::string_view text);

}  // namespace berth::hub
