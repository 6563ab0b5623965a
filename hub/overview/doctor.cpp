#include "hub/overview/doctor.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "common/api/names.h"
#include "common/api/validation/idle_settings.h"
#include "hub/overview/billing_findings.h"
#include "hub/overview/job_findings.h"
#include "hub/overview/nodes.h"
#include "hub/overview/notification_findings.h"

namespace berth::overview {
namespace {

using Members = std::vector<hub::Worker*>;

std::string some_of(std::span<const std::string_view> names) {
  constexpr std::size_t most_named = 10;
  const std::string first = fmt::format("{}", fmt::join(names.first(std::min(names.size(), most_named)), ", "));
  return names.size() > most_named ? fmt::format("{} and {} more", first, names.size() - most_named) : first;
}

class Examination {
 public:
  Examination(hub::Hub& hub, const std::string& release)
      : hub_(hub), catalog_(hub.model().catalog), release_(release) {}

  Json run() && {
    part("clusters", hub_.registry().clusters().size(), &Examination::examine_clusters, "All are connected");
    examine_nodes();
    examine_capacity(hub_, findings_);
    part("admission checks", catalog_.checks().size(), &Examination::examine_checks, "All are active");
    part("ClusterQueues", catalog_.cluster_queues().size(), &Examination::examine_cluster_queues,
         "All admit workloads");
    part("LocalQueues", catalog_.local_queues().size(), &Examination::examine_local_queues,
         "All lead to a ClusterQueue, here and on each of their clusters that is connected");
    part("Jobs", std::nullopt, &Examination::examine_jobs,
         "No queued job waits for something that will not come by itself, and no started one is late with its pods");
    examine_notifications(hub_.model(), findings_);
    examine_billing(hub_, findings_);
    part("Configuration", std::nullopt, &Examination::examine_configuration, "Every setting has its effect");
    return std::move(findings_);
  }

 private:
  /// Where there are objects to count and there is none, nothing was looked at, so nothing is said to be well.
  void part(const std::string& subject, std::optional<std::size_t> count, void (Examination::*examine)(),
            const std::string& well) {
    const std::size_t known = findings_.size();
    (this->*examine)();
    if (findings_.size() != known || count == 0) return;
    const std::string_view noun = std::string_view(subject).substr(0, subject.size() - (count == 1 ? 1 : 0));
    findings_.push_back(finding("ok", count ? fmt::format("{} {}", *count, noun) : subject, well));
  }
  void add(std::string_view severity, const std::string& subject, const std::string& text, const std::string& fix,
           std::string_view cause = "") {
    findings_.push_back(finding(severity, subject, text, fix));
    if (!cause.empty()) findings_.back()["cause"] = cause;
  }

  void examine_cordons(const Members& members, const std::vector<std::string_view>& queues) {
    const auto takes_jobs = [](const hub::Worker* worker) { return worker->is_connected() && !worker->is_cordoned(); };
    if (std::ranges::any_of(members, takes_jobs) || std::ranges::none_of(members, &hub::Worker::is_cordoned)) return;
    add("warning", (queues.size() == 1 ? "ClusterQueue " : "ClusterQueues ") + some_of(queues),
        "No job can start, as every cluster is cordoned or not connected", "Uncordon a cluster");
  }

  void examine_clusters() {
    std::set<std::string> used;
    std::map<const Members*, std::size_t> seen;
    std::vector<std::pair<const Members*, std::vector<std::string_view>>> groups;
    for (const auto& [name, queue] : catalog_.cluster_queues()) {
      const Members& members = hub_.registry().workers_of(queue);
      const auto [group, is_new] = seen.try_emplace(&members, groups.size());
      if (is_new) groups.emplace_back().first = &members;
      groups[group->second].second.emplace_back(name);
    }
    for (const auto& [members, queues] : groups) {
      for (const hub::Worker* worker : *members) used.insert(worker->name);
      examine_cordons(*members, queues);
    }
    if (hub_.registry().clusters().empty())
      add("warning", "Clusters", "No worker has joined",
          "Run `berthctl join-token NAME`, and the helm command that it prints");
    for (const std::string& name : used) {
      if (!hub_.registry().contains(ClusterName(name)))
        add("error", "Cluster " + name, "A MultiKueueConfig names it, but it has no MultiKueueCluster",
            fmt::format("Run `berthctl join-token {}`, or take it out of the MultiKueueConfig", name),
            "No MultiKueueCluster");
    }
    for (const auto& [name, cluster] : hub_.registry().clusters()) {
      const std::string subject = "Cluster " + name;
      const control::Activity activity = hub_.registry().activity(cluster);
      const hub::Worker& worker = hub_.workers().at(name);
      if (!activity.is_active) {
        add("error", subject, activity.message,
            !cluster.spec.cluster_source.agent
                ? "Check the credentials that its clusterSource names, and that the hub can reach its API server"
            : activity.code() == ReasonCode::disconnected
                ? "Read the agent's log on that cluster, and check that it can reach the hub's advertised address"
                : fmt::format("Run `berthctl join-token {}`, and the helm command that it prints", name),
            cluster.spec.cluster_source.agent && activity.code() != ReasonCode::disconnected ? "No agent has joined"
                                                                                             : "Not connected");
        continue;
      }
      if (!used.contains(name))
        add("warning", subject, "No ClusterQueue sends jobs to it",
            "Add it to spec.clusters of the MultiKueueConfig that your queues' check names");
      if (worker.release != release_)
        add("warning", subject, fmt::format("Its agent is {}, and the hub {}", worker.release, release_),
            "Upgrade the agent's chart", "The agent's version is not the hub's");
      if (!worker.strangers.empty())
        add("warning", subject, activity.message, "Delete those jobs on the worker if nobody wants them",
            "Jobs that the hub does not know");
    }
  }

  void examine_checks() {
    for (const auto& [name, check] : catalog_.checks()) {
      if (is_true(check.status.conditions, api::conditions::active)) continue;
      const api::Condition* active = find_condition(check.status.conditions, api::conditions::active);
      add("error", "AdmissionCheck " + name, active != nullptr ? active->message : "No controller has taken it up",
          active != nullptr
              ? "Mend what the message names"
              : fmt::format("Install the controller {}, or correct spec.controllerName", check.spec.controller_name));
    }
  }

  void examine_cluster_queues() {
    if (catalog_.cluster_queues().empty())
      add("warning", "ClusterQueues", "There is none, so no job can be admitted",
          "Apply a ResourceFlavor, a ClusterQueue and a LocalQueue");
    for (const auto& [name, queue] : catalog_.cluster_queues()) {
      const std::string subject = "ClusterQueue " + name;
      const control::Activity activity = catalog_.activity(queue);
      if (activity.code() == ReasonCode::stopped) {
        add("warning", subject, activity.message, "Set spec.stopPolicy to None");
      } else if (!activity.is_active) {
        add("error", subject, activity.message,
            activity.reason.ends_with("NotFound") ? "Create that object, or correct its name in the ClusterQueue"
                                                  : "Mend what the message names");
      }
      if (!queue.spec.namespace_selector)
        add("error", subject, "It has no namespaceSelector, so it accepts no namespace",
            "Set spec.namespaceSelector to {} to accept all");
    }
  }

  /// The connected clusters that cannot run each queue's jobs. Worker by worker, which is many times faster.
  [[nodiscard]] std::map<const control::LocalQueueName*, Members> unfit_clusters() const {
    std::map<const Members*, std::vector<const control::LocalQueueName*>> servers;
    for (const auto& [name, local] : catalog_.local_queues()) {
      if (const api::ClusterQueue* queue = catalog_.cluster_queue(local.spec.cluster_queue))
        servers[&hub_.registry().workers_of(*queue)].push_back(&name);
    }
    std::map<const control::LocalQueueName*, Members> unfit;
    for (const auto& [members, names] : servers) {
      for (hub::Worker* worker : *members | std::views::filter(&hub::Worker::is_connected)) {
        for (const control::LocalQueueName* name : names) {
          const protocol::Capacity* capacity = std::as_const(*worker).capacity_behind(*name);
          if (capacity == nullptr || capacity->quota.empty()) unfit[name].push_back(worker);
        }
      }
    }
    return unfit;
  }

  void examine_local_queues() {
    auto unfit = unfit_clusters();
    for (const auto& [name, local] : catalog_.local_queues()) {
      const std::string subject = fmt::format("LocalQueue {}/{}", name.first, name.second);
      const api::ClusterQueue* queue = catalog_.cluster_queue(local.spec.cluster_queue);
      if (queue == nullptr) {
        add("error", subject, catalog_.activity(local).message,
            "Create that ClusterQueue, or make the LocalQueue again with the right name");
        continue;
      }
      const api::Namespace* namespace_ = catalog_.namespace_(name.first);
      if (namespace_ != nullptr && queue->spec.namespace_selector &&
          !matches(*queue->spec.namespace_selector, namespace_->metadata.labels)) {
        add("error", subject, fmt::format("ClusterQueue {} does not accept its namespace", queue->metadata.name),
            "Label the namespace, or widen the ClusterQueue's namespaceSelector");
      }
      if (!catalog_.manages(name.first))
        add("error", subject, "Jobs in its namespace are not queued",
            "Widen managedJobsNamespaceSelector in the Configuration");
      // By the name that the LocalQueue must have there.
      std::map<std::string, std::vector<std::string_view>> lacking;
      for (const hub::Worker* worker : unfit[&name]) {
        const auto& manager = worker->spec.cluster_source.manager;
        lacking[manager ? manager->local_queue : name.second].emplace_back(worker->name);
      }
      for (const auto& [wanted, clusters] : lacking) {
        const bool is_one = clusters.size() == 1;
        add("warning", subject, fmt::format("Cluster{} {} cannot run its jobs", is_one ? "" : "s", some_of(clusters)),
            fmt::format(
                R"(On {}, create the namespace "{}" and in it a LocalQueue "{}" that leads to a ClusterQueue with quota)",
                is_one ? clusters.front() : "each", name.first, wanted));
      }
    }
  }

  void examine_jobs() { overview::examine_jobs(hub_, findings_); }

  void examine_nodes() {
    const auto report = [&](const protocol::AvoidedNode& node, const std::string& where, const std::string& command) {
      add("warning", fmt::format("Node {}{}", node.name, where),
          fmt::format("It gets no jobs until {}: {}", format_time(node.until), node.why),
          fmt::format("Mend or cordon it. If it is well, run `{}`", command));
    };
    for (const auto& [name, cluster] : hub_.registry().clusters()) {
      for (const protocol::AvoidedNode& node : hub_.workers().at(name).avoided_nodes)
        report(node, " of " + name, fmt::format("berthctl clear-node {} {}", name, node.name));
    }
    for (const protocol::AvoidedNode& node : hub_.model().census.nodes().avoided())
      report(node, "",
             fmt::format("kubectl annotate --overwrite node {} {}=$(date +%s)", node.name, api::annotations::cleared));
  }

  void examine_configuration() {
    for (const api::IdleSetting& idle : api::idle_settings(hub_.model().configuration)) {
      add("warning", "Setting " + idle.name, fmt::format("It has no effect: {}", idle.why),
          "Take it out of the Configuration");
    }
  }

  hub::Hub& hub_;
  const control::Catalog& catalog_;
  const std::string& release_;
  Json findings_ = Json::array();
};

}  // namespace

Json examine(hub::Hub& hub, const std::string& release) { return Examination(hub, release).run(); }

}  // namespace berth::overview
