#include "hub/cli/installation.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/schema/crd.h"
#include "common/jobs/fields.h"

namespace berth::cli {
namespace {

class Examination {
 public:
  Examination(HubClient& cluster, std::string namespace_) : cluster_(cluster), namespace_(std::move(namespace_)) {}

  Installation run() {
    const Outcome<Json> version = cluster_.ask({.target = "/version"});
    if (!version) {
      add("error", "API server", version.error().message, "Check the kubeconfig and its current context");
      return {findings_};
    }
    if (!has_deployment("berth-hub") && has_deployment("berth-agent")) role_ = "agent";
    look_at_crds();
    look_at_deployment();
    look_at_pods();
    if (is_down_) {
      add("warning", "Webhooks and APIServices",
          fmt::format("Not checked, as no pod of the {} is ready. While its webhooks are registered, new jobs for a "
                      "queue are refused",
                      role_),
          "Mend the first error above, and run this again");
    } else {
      look_at_webhooks();
      look_at_api_services();
    }
    return {findings_, is_down_, role_ == "agent"};
  }

 private:
  /// The name of the chart, and of most of its objects.
  [[nodiscard]] std::string program() const { return "berth-" + role_; }
  [[nodiscard]] std::string reinstall() const {
    return fmt::format("Run helm upgrade --install for the {} chart", program());
  }

  bool has_deployment(const std::string& name) {
    const Result<std::vector<Json>> found = cluster_.list({&api::kinds::deployment}, "app.kubernetes.io/name=" + name);
    return found && !found->empty();
  }

  void add(std::string_view severity, const std::string& subject, const std::string& text,
           const std::string& fix = "") {
    findings_.push_back({{"severity", severity}, {"subject", subject}, {"text", text}, {"fix", fix}});
  }

  /// An error that keeps a replica from running.
  void add_cause(const std::string& subject, const std::string& text, const std::string& fix) {
    add("error", subject, text, fix);
    is_down_ = true;
  }

  /// Null, with a finding, if it is missing or cannot be read.
  Json read(const std::string& subject, const std::string& path, std::string_view severity_if_missing,
            const std::string& if_missing, const std::string& fix) {
    Outcome<Json> object = cluster_.ask({.target = path});
    if (object) return std::move(*object);
    if (object.error().code == Exit::not_found) {
      add(severity_if_missing, subject, if_missing, fix);
    } else {
      add("warning", subject, "Not checked: " + object.error().message, "Run this as an admin of the cluster");
    }
    return nullptr;
  }

  void look_at_crds() {
    const Json served = read("CRDs", fmt::format("/apis/{}", api::kinds::workload.api_version()), "error",
                             "Kueue's API is not served", reinstall());
    if (served.is_null()) return;
    std::vector<std::string_view> missing;
    for (const api::Kind* kind : api::known_kinds()) {
      const bool is_there = std::ranges::any_of(
          array_at(served, {"resources"}), [&](const Json& one) { return string_at(one, {"name"}) == kind->plural; });
      if (kind->group == api::kueue_group && !is_there) missing.push_back(kind->plural);
    }
    missing.empty() ? add("ok", "CRDs", "All are served")
                    : add("error", "CRDs", fmt::format("Missing: {}", fmt::join(missing, ", ")), reinstall());
  }

  /// The items of a list of the program's own objects. Null, with a finding, if it cannot be read.
  Json read_own(const api::Kind& kind, const std::string& namespace_) {
    const Outcome<Json> list =
        cluster_.ask({.target = net::with_query(url_of({&kind, namespace_}),
                                                {{"labelSelector", "app.kubernetes.io/name=" + program()}})});
    if (list) return array_at(*list, {"items"});
    add("warning", fmt::format("The {}'s {}", role_, kind.plural), "Not checked: " + list.error().message,
        "Run this as an admin of the cluster");
    return nullptr;
  }

  /// There are no pods where the program runs outside the cluster, so their absence counts only if Kubernetes says why.
  void look_at_deployment() {
    for (const Json& deployment : read_own(api::kinds::deployment, "")) {
      if (string_at(deployment, {"metadata", "name"}) != program()) continue;
      namespace_ = string_at(deployment, {"metadata", "namespace"});
      const Json& refusal = jobs::true_condition(at(deployment, {"status"}), "ReplicaFailure");
      if (!refusal.is_null()) {
        add_cause("Deployment " + program(), "Its pod was refused: " + string_at(refusal, {"message"}),
                  "Mend what the message names; the values podSecurityContext and priorityClassName may help");
      } else if (int_at(deployment, {"spec", "replicas"}) == 0) {
        add_cause("Deployment " + program(), "It is scaled to 0",
                  fmt::format("Run kubectl scale deployment {} -n {} --replicas=1", program(), namespace_));
      }
    }
  }

  void look_at_claim(const std::string& name) {
    const std::string subject = "PersistentVolumeClaim " + name;
    const Outcome<Json> claim = cluster_.ask({.target = url_of({&api::kinds::volume_claim, namespace_, name})});
    if (!claim && claim.error().code != Exit::not_found)
      return add("warning", subject, "Not checked: " + claim.error().message, "Run this as an admin of the cluster");
    if (!claim)
      return add_cause(subject, "It does not exist, so the hub's pod cannot start",
                       "Create it, or correct persistence.existingClaim");
    if (string_at(*claim, {"status", "phase"}) == "Bound") return;
    const std::string& storage_class = string_at(*claim, {"spec", "storageClassName"});
    add_cause(subject,
              fmt::format("It is {}, so the hub's pod cannot start: {}", string_at(*claim, {"status", "phase"}),
                          storage_class.empty() ? "it has no StorageClass, and the cluster has no default one"
                                                : fmt::format("StorageClass {} has given it no volume", storage_class)),
              storage_class.empty()
                  ? "Install a provisioner and mark its StorageClass as the default, or make a PersistentVolume for it"
                  : fmt::format("See kubectl describe pvc {} -n {}, and the log of that class's provisioner", name,
                                namespace_));
  }

  void look_at_pods() {
    const Json pods = read_own(api::kinds::pod, namespace_);
    const auto is_ready = [](const Json& pod) { return !jobs::true_condition(at(pod, {"status"}), "Ready").is_null(); };
    for (const Json& pod : pods) {
      if (is_ready(pod)) continue;
      const std::string& name = string_at(pod, {"metadata", "name"});
      for (const Json& volume : array_at(pod, {"spec", "volumes"})) {
        const std::string& claim = string_at(volume, {"persistentVolumeClaim", "claimName"});
        if (!claim.empty()) look_at_claim(claim);
      }
      std::string why = string_at(pod, {"status", "phase"});
      for (const Json& condition : array_at(pod, {"status", "conditions"})) {
        if (string_at(condition, {"type"}) == "PodScheduled" && string_at(condition, {"status"}) == "False")
          why = string_at(condition, {"message"});
      }
      for (const Json& status : array_at(pod, {"status", "containerStatuses"})) {
        const Json& waiting = at(status, {"state", "waiting"});
        if (const std::string& message = string_at(waiting, {"message"}); !waiting.is_null())
          why = string_at(waiting, {"reason"}) + (message.empty() ? "" : ": " + message);
      }
      add_cause("Pod " + name, "It is not ready: " + why,
                fmt::format("See kubectl describe pod {0} -n {1}, and kubectl logs {0} -n {1}", name, namespace_));
    }
    if (std::ranges::any_of(pods, is_ready)) is_down_ = false;
  }

  void look_at_webhooks() {
    bool are_well = true;
    for (const std::string kind : {"mutating", "validating"}) {
      const std::string subject = fmt::format("The {} webhooks", kind);
      const Json object = read(
          subject, fmt::format("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations/{}", kind, program()),
          "error", "They are not registered, so jobs pass their queues by", reinstall());
      const bool is_untrusted = std::ranges::any_of(array_at(object, {"webhooks"}), [](const Json& one) {
        return string_at(one, {"clientConfig", "caBundle"}).empty();
      });
      if (is_untrusted)
        add("error", subject, "They have no CA bundle, so every job for a queue is refused",
            fmt::format(
                "The {} puts it there when it runs; if the certificate comes from elsewhere, have its issuer inject it",
                role_));
      are_well &= !object.is_null() && !is_untrusted;
    }
    if (!are_well) return;
    // Nothing is stored, and the API server says why if it cannot call them.
    const Json flavor = {{"apiVersion", api::kinds::resource_flavor.api_version()},
                         {"kind", "ResourceFlavor"},
                         {"metadata", {{"generateName", "berth-doctor-"}}}};
    const Outcome<Json> tried =
        cluster_.ask({"POST", url_of({&api::kinds::resource_flavor}) + "?dryRun=All", {}, dump(flavor)});
    if (tried) return add("ok", "Webhooks", "The API server reaches them");
    if (tried.error().code == Exit::forbidden)
      return add("warning", "Webhooks", "Not tried: " + tried.error().message, "Run this as an admin of the cluster");
    add("error", "Webhooks", tried.error().message,
        fmt::format("Check that the {} is running, and that no firewall or NetworkPolicy keeps the API server from its "
                    "webhook port",
                    role_));
  }

  void look_at_api_services() {
    std::vector<std::string> names = {"v1beta2.visibility.kueue.x-k8s.io"};
    if (role_ == "hub") names.emplace_back("v1.api.berth.dev");
    for (const std::string& name : names) {
      const std::string subject = "APIService " + name;
      const Json service =
          read(subject, "/apis/apiregistration.k8s.io/v1/apiservices/" + name, "warning",
               fmt::format(
                   "It is not registered. The {} withdraws one that the API server cannot reach, and tries again later",
                   role_),
               fmt::format("See the {}'s log, and that visibility.enabled is true in the chart's values", role_));
      for (const Json& condition : array_at(service, {"status", "conditions"})) {
        if (string_at(condition, {"type"}) != "Available") continue;
        if (string_at(condition, {"status"}) == "True") {
          add("ok", subject, "Available");
        } else {
          add("error", subject, string_at(condition, {"message"}),
              fmt::format("Let the API server reach the {}'s visibility port, or set visibility.enabled=false", role_));
        }
      }
    }
  }

  HubClient& cluster_;
  std::string namespace_;
  /// Whose installation is examined: "agent" on a cluster that has an agent and no hub.
  std::string role_ = "hub";
  Json findings_ = Json::array();
  bool is_down_ = false;
};

}  // namespace

Installation examine_installation(system::EventLoop& loop, const Connection& connection) {
  if (connection.names_a_hub() && connection.kubeconfig.empty()) return {};
  Outcome<HubClient> cluster = HubClient::connect_to_cluster(loop, connection);
  return cluster ? Examination(*cluster, connection.hub_namespace).run() : Installation();
}

}  // namespace berth::cli
