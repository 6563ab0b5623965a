#include "common/api/schema/crd.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/api/schema/schema.h"
#include "common/manifest/yaml.h"

namespace berth::api {
namespace {

struct Listing {
  const Kind* kind;
  std::vector<std::string_view> short_names;
  std::vector<PrinterColumn> columns;
};

constexpr PrinterColumn age{"Age", "date", ".metadata.creationTimestamp"};
constexpr PrinterColumn active{"Active", "string", ".status.conditions[?(@.type=='Active')].status"};
constexpr PrinterColumn pending{"Pending Workloads", "integer", ".status.pendingWorkloads"};
constexpr PrinterColumn admitted{"Admitted Workloads", "integer", ".status.admittedWorkloads"};
constexpr PrinterColumn active_reason{"Reason", "string", ".status.conditions[?(@.type=='Active')].reason", true};
constexpr PrinterColumn active_message{"Message", "string", ".status.conditions[?(@.type=='Active')].message", true};

const std::vector<Listing>& listings() {
  static const std::vector<Listing> all = {
      {&kinds::admission_check, {"ac"}, {{"Controller", "string", ".spec.controllerName"}, active, age, active_reason}},
      {&kinds::budget,
       {},
       {{"GPU-Hours", "number", ".spec.gpuHours"},
        {"Money", "number", ".spec.money"},
        {"Percent", "integer", ".status.percent"},
        {"State", "string", ".status.conditions[?(@.type=='Spent')].reason"},
        {"End", "string", ".status.end"},
        age,
        {"Message", "string", ".status.conditions[?(@.type=='Spent')].message", true}}},
      {&kinds::capacity_reservation,
       {"reservation", "reservations"},
       {{"Phase", "string", ".status.phase"},
        {"Start", "string", ".status.start"},
        {"End", "string", ".status.end"},
        {"Amount", "string", ".spec.amount"},
        {"Met", "string", ".status.conditions[?(@.type=='Met')].status"},
        age,
        {"Message", "string", ".status.conditions[?(@.type=='Met')].message", true}}},
      {&kinds::cluster_queue,
       {"cq"},
       {{"Cohort", "string", ".spec.cohortName"},
        pending,
        admitted,
        active,
        age,
        {"Strategy", "string", ".spec.queueingStrategy", true},
        active_reason}},
      {&kinds::cohort, {"co"}, {{"Parent", "string", ".spec.parentName"}, pending, admitted, age}},
      {&kinds::local_queue,
       {"queue", "queues", "lq"},
       {{"ClusterQueue", "string", ".spec.clusterQueue"}, pending, admitted, active, age, active_reason}},
      {&kinds::multi_kueue_cluster,
       {"mkc"},
       {{"Connected", "string", active.json_path},
        {"Admitted", "integer", ".status.load.admittedWorkloads"},
        {"Pending", "integer", ".status.load.pendingWorkloads"},
        {"Use", "string", ".status.load.summary"},
        age,
        {"Cordoned", "boolean", ".spec.cordoned", true},
        {"Version", "string", ".status.agent.version", true},
        active_reason}},
      {&kinds::multi_kueue_config, {"mkconf"}, {{"Clusters", "string", ".spec.clusters"}, age}},
      {&kinds::notification_destination,
       {"destination", "destinations"},
       {{"Format", "string", ".spec.format"},
        active,
        {"Waiting", "integer", ".status.waitingEvents"},
        {"Dropped", "integer", ".status.droppedEvents"},
        age,
        active_message}},
      {&kinds::notification_rule,
       {"notification", "notifications"},
       {{"Destination", "string", ".spec.destination"},
        {"Events", "string", ".spec.events"},
        active,
        age,
        active_message}},
      {&kinds::price_list, {"prices"}, {{"Currency", "string", ".spec.currency"}, active, age, active_message}},
      {&kinds::provisioning_request_config, {"prc"}, {{"Class", "string", ".spec.provisioningClassName"}, age}},
      {&kinds::resource_flavor,
       {"flavor", "flavors", "rf"},
       {{"Topology", "string", ".spec.topologyName"}, age, {"Node Labels", "string", ".spec.nodeLabels", true}}},
      {&kinds::topology, {"topo"}, {{"Top Level", "string", ".spec.levels[0].nodeLabel"}, age}},
      {&kinds::workload,
       {"wl", "kwl", "kueueworkload", "kueueworkloads"},
       {
           {"Queue", "string", ".spec.queueName"},
           {"Cluster Queue", "string", ".status.lastClusterQueue"},
           {"Cluster", "string", ".status.lastClusterName"},
           {"Phase", "string", ".status.phase"},
           age,
           {"Quota Reserved", "string", ".status.conditions[?(@.type=='QuotaReserved')].status", true},
           {"Admitted", "string", ".status.conditions[?(@.type=='Admitted')].status", true},
           {"Pods Ready", "string", ".status.conditions[?(@.type=='PodsReady')].status", true},
           {"Evicted", "string", ".status.conditions[?(@.type=='Evicted')].status", true},
           {"Finished", "string", ".status.conditions[?(@.type=='Finished')].status", true},
           {"Reason", "string", ".status.reason", true},
       }},
      {&kinds::workload_priority_class, {"wpc"}, {{"Value", "integer", ".value"}, age}},
  };
  return all;
}

const Listing& listing_of(const Kind& kind) {
  static const Listing none{};
  const auto it = std::ranges::find(listings(), &kind, &Listing::kind);
  return it == listings().end() ? none : *it;
}

/// Follows the JSONPath that the columns use: `.field`, `[0]` and `[?(@.type=='X')]`.
const Json& follow(const Json& value, std::string_view path) {
  static const Json missing;
  if (path.empty()) return at(value, {});
  if (path[0] == '.') {
    const std::size_t end = std::min(path.find_first_of(".[", 1), path.size());
    return follow(at(value, {path.substr(1, end - 1)}), path.substr(end));
  }
  const Json& items = array_at(value, {});
  const auto is_wanted = [&](const Json& item) {
    return path.starts_with("[0]") || path.starts_with(fmt::format("[?(@.type=='{}')]", string_at(item, {"type"})));
  };
  const auto it = std::ranges::find_if(items, is_wanted);
  return it == items.end() ? missing : follow(*it, path.substr(path.find(']') + 1));
}

/// The other kinds' versions differ only in fields that nothing reads, which the API server drops by itself.
bool needs_conversion_webhook(const Kind& kind) {
  return &kind == &kinds::workload || &kind == &kinds::cluster_queue || &kind == &kinds::local_queue ||
         &kind == &kinds::multi_kueue_cluster;
}

void rename(Json& properties, const char* from, const char* to) {
  properties[to] = std::move(properties[from]);
  properties.erase(from);
}

Json literal(std::string_view yaml) {
  Result<std::vector<Document>> documents = parse_documents(yaml, "a schema");
  require(documents && documents->size() == 1, "a schema literal is one YAML document");
  return std::move(documents->front().value);
}

/// A status field that only v1beta1 has. Old clients may send it, and conversion drops it.
Json dropped_field() {
  return literal("{type: object, x-kubernetes-preserve-unknown-fields: true, description: No longer filled in.}");
}

void rewrite_workload_for_v1beta1(Json& spec, Json& status) {
  spec["priorityClassName"] = spec["priorityClassRef"]["properties"]["name"];
  spec["priorityClassName"]["description"] = spec["priorityClassRef"]["description"];
  spec.erase("priorityClassRef");
  spec["priorityClassSource"] = literal(R"(
    type: string
    description: Whether priorityClassName names a WorkloadPriorityClass or a pod PriorityClass.
    default: ""
    enum: [kueue.x-k8s.io/workloadpriorityclass, scheduling.k8s.io/priorityclass, ""])");
  rename(status, "accumulatedPastExecutionTimeSeconds", "accumulatedPastExexcutionTimeSeconds");
  Json& topology =
      make_at(status, {"admission", "properties", "podSetAssignments", "items", "properties", "topologyAssignment"});
  topology["required"] = Json::array({"levels", "domains"});
  topology["properties"].erase("slices");
  topology["properties"]["domains"] = literal(R"(
    type: array
    description: The domains that get pods.
    items:
      type: object
      required: [values, count]
      properties:
        values: {type: array, items: {type: string}, minItems: 1, maxItems: 16, description: Its value at each level.}
        count: {type: integer, format: int32, minimum: 1, description: How many pods go there.})");
}

void rewrite_cluster_queue_for_v1beta1(Json& spec, Json& status) {
  rename(spec, "cohortName", "cohort");
  spec["admissionChecks"] = literal(R"(
    type: array
    description: AdmissionChecks for every flavor. Stored as admissionChecksStrategy, which it replaces.
    maxItems: 64
    items: {type: string, maxLength: 316})");
  Json& strategy = spec["admissionChecksStrategy"];
  strategy.erase("required");
  strategy["properties"]["admissionChecks"].erase("minItems");
  Json& fungibility = spec["flavorFungibility"]["properties"];
  fungibility["whenCanBorrow"]["enum"].push_back("Borrow");
  fungibility["whenCanPreempt"]["enum"].push_back("Preempt");
  status["pendingWorkloadsStatus"] = dropped_field();
  status["fairSharing"]["properties"]["admissionFairSharingStatus"] = dropped_field();
}

/// Fields that only v1beta2 has stay in, so that a write by an old client does not prune them.
Json schema_for_v1beta1(const Kind& kind, Json schema) {
  const auto properties_of = [&](std::string_view part) -> Json& {
    return make_at(schema, {"properties", part, "properties"});
  };
  if (&kind == &kinds::workload) rewrite_workload_for_v1beta1(properties_of("spec"), properties_of("status"));
  if (&kind == &kinds::cluster_queue) rewrite_cluster_queue_for_v1beta1(properties_of("spec"), properties_of("status"));
  if (&kind == &kinds::cohort)
    properties_of("status")["fairSharing"]["properties"]["admissionFairSharingStatus"] = dropped_field();
  if (&kind == &kinds::local_queue) rename(properties_of("status"), "flavorsUsage", "flavorUsage");
  if (&kind == &kinds::admission_check) {
    properties_of("spec")["retryDelayMinutes"] =
        literal("{type: integer, format: int64, default: 15, description: Has no effect.}");
  }
  if (&kind == &kinds::multi_kueue_cluster) {
    Json source = std::move(properties_of("spec")["clusterSource"]);
    schema["properties"]["spec"] = std::move(source);
  }
  return schema;
}

Json make_version(const Kind& kind, std::string_view name, Json schema) {
  const bool is_stored = name == kind.version;
  Json version = Json::object({{"name", name}, {"served", true}, {"storage", is_stored}});
  version["schema"]["openAPIV3Schema"] = std::move(schema);
  if (!is_stored) {
    version["deprecated"] = true;
    version["deprecationWarning"] = fmt::format("{}/{} is deprecated; use {}", kind.group, name, kind.api_version());
  }
  if (kind.has_status) version["subresources"]["status"] = Json::object();
  // The API server refuses these if versions with different schemas all list the same ones.
  if (&kind == &kinds::workload && is_stored) {
    version["selectableFields"] = literal("[jsonPath: .status.admission.clusterQueue, jsonPath: .status.phase]");
  }
  for (const PrinterColumn& column : printer_columns(kind)) {
    const std::string_view path =
        !is_stored && column.json_path == ".spec.cohortName" ? ".spec.cohort" : column.json_path;
    Json entry = Json::object({{"name", column.name}, {"type", column.type}, {"jsonPath", path}});
    if (column.is_wide) entry["priority"] = 1;
    version["additionalPrinterColumns"].push_back(std::move(entry));
  }
  return version;
}

constexpr std::string_view template_head =
    R"({{- /* Written by berth-crds from the tables in common/api. Do not edit. */ -}}
{{- if and .Values.crds.install (ne (toString .Values.home) "embedded") }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    {{- include "berth.injection" . | nindent 4 }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
)";

constexpr std::string_view template_conversion = R"(  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        {{- include "berth.webhookClientConfig" (dict "root" . "path" "/convert") | nindent 8 }}
)";

}  // namespace

std::span<const Kind* const> custom_kinds() {
  static const std::vector<const Kind*> all = [] {
    std::vector<const Kind*> found(listings().size());
    std::ranges::transform(listings(), found.begin(), &Listing::kind);
    return found;
  }();
  return all;
}

std::span<const PrinterColumn> printer_columns(const Kind& kind) { return listing_of(kind).columns; }
std::span<const std::string_view> short_names(const Kind& kind) { return listing_of(kind).short_names; }
const Json& column_value(const PrinterColumn& column, const Json& object) { return follow(object, column.json_path); }

Json make_crd(const Kind& kind) {
  const schema::Type* type = schema::type_of_kind(kind);
  require(type != nullptr, "only the custom kinds have a CRD");
  // The API server would run a Workload's rules on each of its many status writes, so the webhook checks them instead.
  const Json schema = schema::to_openapi(*type, &kind != &kinds::workload);
  std::string singular(kind.name);
  std::ranges::transform(singular, singular.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });

  Json crd = literal("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}");
  crd["metadata"]["name"] = fmt::format("{}.{}", kind.plural, kind.group);
  Json& spec = crd["spec"];
  spec["group"] = kind.group;
  spec["scope"] = kind.is_namespaced ? "Namespaced" : "Cluster";
  Json& names = spec["names"];
  names["kind"] = kind.name;
  names["listKind"] = fmt::format("{}List", kind.name);
  names["plural"] = kind.plural;
  names["singular"] = singular;
  names["shortNames"] = listing_of(kind).short_names;
  spec["versions"].push_back(make_version(kind, kind.version, schema));
  if (kind.group == kueue_group)
    spec["versions"].push_back(make_version(kind, "v1beta1", schema_for_v1beta1(kind, schema)));
  return crd;
}

std::vector<CrdTemplate> crd_templates() {
  std::vector<CrdTemplate> templates;
  for (const Kind* kind : custom_kinds()) {
    const Json crd = make_crd(*kind);
    const std::string spec = to_yaml(Json::object({{"spec", at(crd, {"spec"})}}));
    templates.push_back({fmt::format("{}.yaml", kind->plural),
                         fmt::format("{}  name: {}\n{}{}{}\n", template_head, string_at(crd, {"metadata", "name"}),
                                     spec, needs_conversion_webhook(*kind) ? template_conversion : "", "{{- end }}")});
  }
  return templates;
}

}  // namespace berth::api
