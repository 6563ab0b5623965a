#include "hub/overview/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/api/schema/codec.h"
#include "common/api/validation/configuration_rules.h"
#include "common/jobs/fields.h"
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

class Snapshot {
 public:
  explicit Snapshot(const control::ClusterModel& model) : model_(model) {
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

  /// Those that hold quota go in the order in which they got it, by which victims are chosen. Gives their UIDs.
  std::set<std::string> add_live_jobs(std::optional<Time> since) {
    std::multimap<Time, const WorkloadEntry*> in_order;
    for (const auto& [key, entry] : model_.workloads.entries()) {
      if (entry.id() && entry.summary().is_listed && !entry.ending())
        in_order.emplace(entry.reservation() ? entry.reservation()->reserved_at : Time::max(), &entry);
    }
    std::set<std::string> uids;
    for (const auto& [time, entry] : in_order) {
      const std::optional<api::Workload> workload = workload_of(model_, *entry);
      if (!workload || (since && !workload->spec.active)) continue;
      uids.insert(public_uid(*entry));
      Json& job = items_.emplace_back(manifest_of(api::encode(*workload)));
      const Time start = entry->reservation() ? entry->reservation()->admitted_at.value_or(never) : never;
      if (entry->reservation() && (!since || start < *since))
        make_at(job, {"metadata", "annotations", marks::admission}) =
            dump(api::encode(entry->reservation()->admission));
      if (!since) continue;
      job["metadata"]["name"] = unused_name(entry->key().namespace_, public_name(*entry));
      // Nobody knows yet when it ends.
      std::optional<Duration> run_time;
      if (const auto limit = workload->spec.maximum_execution_time_seconds) run_time = std::chrono::seconds(*limit);
      set_times(job, *since, {entry->summary().created_at, start, run_time, entry->summary().cluster.str()});
    }
    return uids;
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

  Json finish() && { return {{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(items_)}}; }

 private:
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
  Json items_ = Json::array();
  std::map<std::pair<std::string, std::string>, int> names_;
};

}  // namespace

Json snapshot(const control::ClusterModel& model) {
  Snapshot snapshot(model);
  snapshot.add_queues(false);
  snapshot.add_live_jobs(std::nullopt);
  return std::move(snapshot).finish();
}

void PastJobs::add(const storage::UsageRow& row) {
  storage::UsageRow& last = last_rows[row.uid];
  if (row.end >= last.end) last = row;
}

bool follows_nodes(const hub::Worker& worker) {
  return std::ranges::any_of(worker.capacity, [](const auto& pair) { return !pair.second.flavors.empty(); });
}

Json snapshot(hub::Hub& hub, const PastJobs& past, const std::map<ClusterName, protocol::NodeList>& nodes) {
  Snapshot snapshot(hub.model());
  snapshot.add_queues(true);
  Json warnings = Json::array();
  for (const auto& [name, cluster] : hub.registry().clusters()) {
    const hub::Worker& worker = hub.workers().at(name);
    if (const auto list = nodes.find(name); list != nodes.end()) {
      snapshot.add_nodes(worker, list->second);
    } else if (worker.is_connected()) {
      snapshot.add_quota(worker);
    } else {
      warnings.push_back(fmt::format("cluster {} is left out, as it is not connected", name));
    }
  }
  const std::set<std::string> live = snapshot.add_live_jobs(past.since);
  std::multimap<Time, const storage::UsageRow*> in_order;
  for (const auto& [uid, row] : past.last_rows) {
    if (!live.contains(uid)) in_order.emplace(row.attempt_start, &row);
  }
  std::int64_t unknown = 0;
  for (const auto& [start, row] : in_order) unknown += snapshot.add_past_job(*row, past.since) ? 0 : 1;
  if (unknown > 0)
    warnings.push_back(fmt::format("{} jobs are left out, as the history does not have their pods", unknown));
  Json list = std::move(snapshot).finish();
  if (!warnings.empty()) list["warnings"] = std::move(warnings);
  return list;
}

}  // namespace berth::overview
