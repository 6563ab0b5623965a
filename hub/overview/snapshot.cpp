#include "hub/overview/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/api/schema/codec.h"
#include "common/api/validation/configuration_rules.h"
#include "common/jobs/fields.h"
#include "common/observe/table_walk.h"
#include "hub/inspect/inspector.h"
#include "hub/inspect/simulation_marks.h"
#include "hub/overview/listing.h"
#include "hub/shares/shares.h"

namespace berth::overview {
namespace {

namespace kinds = api::kinds;
namespace marks = inspection::marks;
using control::WorkloadEntry;

/// Without what the API server adds, and without anything that may be secret.
Json manifest_of(const Json& object) {
  Json manifest = object;
  Json metadata = Json::object();
  for (const char* kept : {"name", "namespace", "labels", "creationTimestamp"}) {
    if (const Json& value = at(object, {"metadata", kept}); !value.is_null()) metadata[kept] = value;
  }
  manifest["metadata"] = std::move(metadata);
  manifest.erase("status");
  return manifest;
}

/// With what a simulation needs of its pods, and no more. Absent if the entry has none.
std::optional<api::Workload> workload_of(const control::ClusterModel& model, const WorkloadEntry& entry) {
  const control::Document* document = model.cache.find(entry.key());
  const auto decoded = document != nullptr ? document->workload().value_or(nullptr) : nullptr;
  model.cache.release(entry.key());
  if (!decoded) return std::nullopt;
  api::Workload workload{decoded->metadata, decoded->spec};
  std::ignore = model.catalog.pod_defaults().adjust(entry.key().namespace_, workload.spec.pod_sets);
  for (api::PodSet& pod_set : workload.spec.pod_sets) {
    pod_set.template_.metadata = {};
    inspection::ask_for_devices_outright(pod_set);
  }
  workload.spec.priority = entry.summary().priority;
  return workload;
}

Json manifest(const api::Kind& kind, const std::string& name, const ClusterName& cluster) {
  Json object = {{"apiVersion", kind.api_version()}, {"kind", kind.name}, {"metadata", {{"name", name}}}};
  object["metadata"]["labels"][marks::cluster_label] = cluster;
  return object;
}

class Snapshot final : public LongList {
 public:
  Snapshot(const control::ClusterModel& model, std::optional<PastJobs> past) : model_(model), past_(std::move(past)) {
    const api::Configuration& own = model.configuration;
    items_.push_back(api::encode(api::Configuration{.fair_sharing = own.fair_sharing,
                                                    .admission_fair_sharing = own.admission_fair_sharing,
                                                    .resources = own.resources,
                                                    .feature_gates = own.feature_gates}));
    for (const api::Kind* kind : {&kinds::resource_flavor, &kinds::topology, &kinds::cohort,
                                  &kinds::workload_priority_class, &kinds::priority_class})
      add_all(*kind, "", manifest_of);
    add_all(kinds::node, "",
            [](const Json& node) { return api::encode(api::decode<api::Node>(node).value_or(api::Node{})); });
    for (const std::string& name : busy_namespaces(model)) {
      add({&kinds::namespace_, "", name}, manifest_of);
      add_all(kinds::local_queue, name, manifest_of);
    }
    add_queues(past_.has_value());
    for (const WorkloadEntry* entry : model.summaries.holders()) {
      if (!is_live(*entry) || !entry->reservation()) continue;
      holders_.emplace(std::pair(entry->reservation()->reserved_at, entry->key()), *entry->reservation());
      holder_keys_.insert(entry->key());
    }
  }

  /// Without workers, a quota that follows them stands for itself.
  void add_queues(bool has_workers) {
    add_all(kinds::cluster_queue, "", [&](const Json& object) {
      Json queue = manifest_of(object);
      const Json& groups = at(object, {"status", "effectiveQuotas", "resourceGroups"});
      if (!groups.is_null() && !has_workers) queue["spec"]["resourceGroups"] = groups;
      if (const std::string& share = jobs::annotation(object, hub::share_annotation); !share.empty() && has_workers)
        make_at(queue, {"metadata", "annotations", hub::share_annotation}) = share;
      return queue;
    });
    if (!has_workers) return;
    for (const api::Kind* kind : {&kinds::admission_check, &kinds::multi_kueue_config, &kinds::multi_kueue_cluster,
                                  &kinds::capacity_reservation})
      add_all(*kind, "", manifest_of);
  }

  void add_nodes(const hub::Worker& worker, const protocol::NodeList& list) {
    std::map<std::string, api::StringMap> labels;
    for (const auto& [name, capacity] : worker.capacity) {
      for (const protocol::NodeFlavor& flavor : capacity.flavors) labels[flavor.name] = flavor.node_labels;
    }
    for (const protocol::NodeRow& row : list.nodes) {
      if (!row.is_usable) continue;
      Json& node = items_.emplace_back(manifest(kinds::node, row.name, worker.name));
      node["metadata"]["labels"].update(Json(labels[row.flavor]));
      node["metadata"]["labels"][marks::flavor_label] = row.flavor;
      node["status"]["allocatable"] = api::encode(row.allocatable);
    }
  }

  void add_quota(const hub::Worker& worker) {
    std::set<std::string> flavors;
    for (const auto& [name, capacity] : worker.capacity) {
      std::map<std::string, api::FlavorQuotas> quotas;
      for (const protocol::FreeQuota& one : capacity.quota)
        quotas[one.flavor].resources.push_back({one.resource, api::quantity_of(one.resource, one.nominal)});
      std::map<std::vector<std::string>, api::ResourceGroup> groups;
      for (auto& [flavor, quota] : quotas) {
        if (flavors.insert(flavor).second) items_.push_back(manifest(kinds::resource_flavor, flavor, worker.name));
        std::vector<std::string> covered;
        covered.reserve(quota.resources.size());
        for (const api::ResourceQuota& one : quota.resources) covered.push_back(one.name);
        quota.name = flavor;
        groups.try_emplace(covered, api::ResourceGroup{covered}).first->second.flavors.push_back(std::move(quota));
      }
      api::ClusterQueueSpec spec{.namespace_selector = api::LabelSelector{}};
      for (auto& [covered, group] : groups) spec.resource_groups.push_back(std::move(group));
      items_.emplace_back(manifest(kinds::cluster_queue, name, worker.name))["spec"] = api::encode(spec);
    }
    for (const auto& [local, queue] : std::map(worker.routes.begin(), worker.routes.end())) {
      if (queue.empty()) continue;
      Json& route = items_.emplace_back(manifest(kinds::local_queue, local.second, worker.name));
      route["metadata"]["namespace"] = local.first;
      route["spec"]["clusterQueue"] = queue;
    }
  }

  void warn(std::string text) { warnings_.push_back(std::move(text)); }

  std::optional<Json> next_items() override {
    if (!items_.empty()) return std::exchange(items_, Json::array());
    if (!holders_.empty()) {
      add_holders();
    } else if (!has_walked_) {
      add_waiting_jobs();
    } else if (!ended_.empty()) {
      for (; !ended_.empty() && items_.size() < jobs_per_piece; ended_.erase(ended_.begin()))
        unknown_ += add_past_job(*ended_.begin()->second, past_->since) ? 0 : 1;
    } else {
      return std::nullopt;
    }
    return std::exchange(items_, Json::array());
  }

  Json rest() override {
    if (unknown_ > 0) warn(fmt::format("{} jobs are left out, as the history does not have their pods", unknown_));
    Json list = {{"apiVersion", "v1"}, {"kind", "List"}};
    if (!warnings_.empty()) list["warnings"] = std::move(warnings_);
    return list;
  }

 private:
  static constexpr std::size_t jobs_per_piece = 500;

  static bool is_live(const WorkloadEntry& entry) { return entry.id() && entry.summary().is_listed && !entry.ending(); }

  void add_holders() {
    for (; !holders_.empty() && items_.size() < jobs_per_piece; holders_.erase(holders_.begin())) {
      const auto& [order, reservation] = *holders_.begin();
      if (const WorkloadEntry* entry = model_.workloads.find(order.second)) add_live_job(*entry, &reservation);
    }
  }

  void add_waiting_jobs() {
    has_walked_ = walk_.go_on(model_.workloads, [&](const WorkloadEntry& entry) -> std::size_t {
      if (!is_live(entry) || holder_keys_.contains(entry.key())) return 1;
      add_live_job(entry, nullptr);
      return observe::TableWalk::slice / jobs_per_piece;
    });
    if (!has_walked_ || !past_) return;
    for (const auto& [uid, row] : past_->last_rows) ended_.emplace(row.attempt_start, &row);
  }

  void add_live_job(const WorkloadEntry& entry, const control::Reservation* reservation) {
    const std::optional<api::Workload> workload = workload_of(model_, entry);
    if (!workload || (past_ && !workload->spec.active)) return;
    Json& job = items_.emplace_back(manifest_of(api::encode(*workload)));
    const Time start = reservation != nullptr ? reservation->admitted_at.value_or(never) : never;
    if (reservation != nullptr && (!past_ || start < past_->since))
      make_at(job, {"metadata", "annotations", marks::admission}) = dump(api::encode(reservation->admission));
    if (!past_) return;
    past_->last_rows.erase(public_uid(entry));
    job["metadata"]["name"] = unused_name(entry.key().namespace_, public_name(entry));
    // Nobody knows yet when it ends.
    std::optional<Duration> run_time;
    if (const auto limit = workload->spec.maximum_execution_time_seconds) run_time = std::chrono::seconds(*limit);
    set_times(job, past_->since, {entry.summary().created_at, start, run_time, entry.summary().cluster.str()});
  }

  /// Says whether its shape was kept.
  bool add_past_job(const storage::UsageRow& row, Time since) {
    const Json shares = parse_json(row.shares).value_or(Json::array());
    if (shares.empty() || !shares.back().is_object()) return false;
    const Json& shape = shares.back();
    Json job = {
        {"apiVersion", kinds::workload.api_version()}, {"kind", kinds::workload.name}, {"spec", at(shape, {"spec"})}};
    job["metadata"] = {{"name", unused_name(row.namespace_, string_at(shape, {"name"}))},
                       {"namespace", row.namespace_}};
    const Time created = parse_time(string_at(shape, {"created"})).value_or(row.attempt_start);
    set_times(job, since, {created, row.attempt_start, row.end - row.attempt_start, row.cluster});
    items_.push_back(std::move(job));
    return true;
  }

  struct Times {
    Time created;
    Time start;
    std::optional<Duration> run_time;
    std::string cluster;
  };

  /// The latest creation is where a simulation's calendar begins.
  static void set_times(Json& job, Time since, const Times& times) {
    const auto mark = [&](std::string_view key, const std::string& value) {
      make_at(job, {"metadata", "annotations", key}) = value;
    };
    const auto text = [](Duration time) {
      return format_duration(std::chrono::ceil<std::chrono::milliseconds>(std::max(time, Duration{})));
    };
    job["metadata"]["creationTimestamp"] = format_time(std::min(times.created, since));
    if (times.created > since) mark(marks::arrival, text(times.created - since));
    if (times.start < since && !times.cluster.empty()) mark(marks::cluster, times.cluster);
    if (times.run_time) mark(marks::run_time, text(*times.run_time - (since - std::min(times.start, since))));
  }

  std::string unused_name(const std::string& namespace_, const std::string& name) {
    std::string unused = name;
    for (int& uses = names_[{namespace_, name}]; uses++ > 0;) {
      unused = fmt::format("{}-{}", name, uses);
      if (names_.try_emplace({namespace_, unused}, 1).second) break;
    }
    return unused;
  }

  void add(const api::ObjectKey& key, const auto& make) {
    if (const control::Document* document = model_.cache.find(key)) items_.push_back(make(document->json()));
    model_.cache.release(key);
  }

  void add_all(const api::Kind& kind, const std::string& namespace_, const auto& make) {
    for (const api::ObjectKey& key : model_.cache.keys(kind, namespace_)) add(key, make);
  }

  const control::ClusterModel& model_;
  std::optional<PastJobs> past_;
  /// As they were at the start, in the order in which they got their quota, by which victims are chosen.
  std::map<std::pair<Time, api::ObjectKey>, control::Reservation> holders_;
  std::set<api::ObjectKey> holder_keys_;
  observe::TableWalk walk_;
  bool has_walked_ = false;
  /// Those of `past_` that are over, by their starts.
  std::multimap<Time, const storage::UsageRow*> ended_;
  std::int64_t unknown_ = 0;
  Json warnings_ = Json::array();
  /// Those that have yet to be given.
  Json items_ = Json::array();
  std::map<std::pair<std::string, std::string>, int> names_;
};

}  // namespace

std::unique_ptr<LongList> snapshot(const control::ClusterModel& model) {
  return std::make_unique<Snapshot>(model, std::nullopt);
}

void PastJobs::add(const storage::UsageRow& row) {
  storage::UsageRow& last = last_rows[row.uid];
  if (row.end >= last.end) last = row;
}

bool follows_nodes(const hub::Worker& worker) {
  return std::ranges::any_of(worker.capacity, [](const auto& pair) { return !pair.second.flavors.empty(); });
}

std::unique_ptr<LongList> snapshot(hub::Hub& hub, PastJobs past,
                                   const std::map<ClusterName, protocol::NodeList>& nodes) {
  auto snapshot = std::make_unique<Snapshot>(hub.model(), std::move(past));
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    const hub::Worker& worker = hub.workers().at(name);
    if (const auto list = nodes.find(name); list != nodes.end()) {
      snapshot->add_nodes(worker, list->second);
    } else if (worker.is_connected()) {
      snapshot->add_quota(worker);
    } else {
      snapshot->warn(fmt::format("cluster {} is left out, as it is not connected", name));
    }
  }
  return snapshot;
}

}  // namespace berth::overview
