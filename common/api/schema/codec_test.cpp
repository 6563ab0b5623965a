#include "common/api/schema/codec.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <ranges>

#include "common/api/capacity_reservation.h"
#include "common/api/schema/conversion.h"
#include "common/api/schema/crd.h"
#include "common/api/schema/schema.h"
#include "common/api/testing.h"
#include "common/api/validation/validation.h"
#include "common/json/patch.h"

namespace berth::api {
namespace {

using namespace fixtures;
using testing::HasSubstr;

template <class T>
std::string faults(std::string_view text, Strictness strictness = Strictness::strict) {
  const std::expected<T, FieldErrors> decoded = decode<T>(yaml(text), strictness);
  return decoded ? "" : describe(decoded.error());
}

template <class... Kinds>
void expect_round_trips() {
  const auto check = []<class T>() {
    for (const Document& document : full_objects()) {
      if (string_at(document.value, {"kind"}) != schema::type_of<T>().kind) continue;
      const std::expected<T, FieldErrors> decoded = decode<T>(document.value, Strictness::strict);
      ASSERT_TRUE(decoded) << document.describe(decoded.error());
      EXPECT_EQ(make_json_patch(document.value, encode(*decoded)), Json::array()) << schema::type_of<T>().kind;
    }
  };
  (check.template operator()<Kinds>(), ...);
}

/// Notes every field that can be reached from `type`, and whether `json` has it.
void note_fields(const schema::Type& type, const Json& json, std::map<const schema::Field*, bool>& used) {
  if (type.shape == schema::Shape::optional) return note_fields(*type.element, json, used);
  if (type.element != nullptr) {
    for (const Json& item : json) note_fields(*type.element, item, used);
  }
  for (const schema::Field& field : type.fields) {
    used[&field] |= schema::has(json, field.name);
    note_fields(*field.type, at(json, {field.name}), used);
  }
}

TEST(Codec, AnEmptyStringDoesNotComeBackAsItsDefault) {
  const Admission admission{.cluster_queue = "q", .pod_set_assignments = {{.name = ""}}};
  EXPECT_EQ(decode<Admission>(encode(admission)).value().pod_set_assignments.at(0).name, "");
}

TEST(Codec, EveryFieldOfEveryKindSurvivesARoundTrip) {
  expect_round_trips<AdmissionCheck, CapacityReservation, ClusterQueue, Cohort, LocalQueue, MultiKueueCluster,
                     MultiKueueConfig, NotificationDestination, NotificationRule, PriceList, Budget,
                     ProvisioningRequestConfig, ResourceFlavor, Topology, Workload, WorkloadPriorityClass>();
  std::map<const schema::Field*, bool> used;
  for (const Kind* kind : custom_kinds()) {
    for (const Document& document : full_objects()) {
      note_fields(*schema::type_of_kind(*kind),
                  string_at(document.value, {"kind"}) == kind->name ? document.value : Json(), used);
    }
  }
  for (const auto& [field, is_used] : used) EXPECT_TRUE(is_used) << "testdata/kinds.yaml lacks " << field->name;
}

/// The object's own JSON, and that with each member or item left out in turn, at any depth.
std::vector<Json> variants_of(const Json& json) {
  std::vector<Json> variants = {json};
  if (!json.is_structured()) return variants;
  std::size_t index = 0;
  for (const auto& item : json.items()) {
    Json& without = variants.emplace_back(json);
    json.is_array() ? without.erase(index) : void(without.erase(item.key()));
    for (std::vector<Json> inners = variants_of(item.value()); Json & inner : inners | std::views::drop(1)) {
      Json& changed = variants.emplace_back(json);
      (json.is_array() ? changed[index] : changed[item.key()]) = std::move(inner);
    }
    ++index;
  }
  return variants;
}

template <class T>
void expect_texts_like_trees(const Json& json) {
  const T whole = decode<T>(json).value();
  ASSERT_NE(whole, T{});
  std::vector<Json> variants = variants_of(json);
  variants.emplace_back();
  for (const Json& variant : variants) {
    const T part = decode<T>(variant).value();
    JsonWriter out;
    print(part, out);
    ASSERT_EQ(out.text(), dump(encode(part)));
    ASSERT_EQ(patch_between(whole, part), dump(make_merge_patch(encode(whole), encode(part))));
    ASSERT_EQ(patch_between(part, whole), dump(make_merge_patch(encode(part), encode(whole))));
  }
}

TEST(Codec, PrintsAndPatchesAsByWayOfTrees) {
  expect_texts_like_trees<WorkloadSpec>(at(full_object("Workload"), {"spec"}));
  expect_texts_like_trees<WorkloadStatus>(at(full_object("Workload"), {"status"}));
  expect_texts_like_trees<ClusterQueueSpec>(at(full_object("ClusterQueue"), {"spec"}));
  expect_texts_like_trees<LocalQueue>(full_object("LocalQueue"));
}

TEST(Codec, AppliesDefaultsAndKeepsAbsenceApart) {
  const WorkloadSpec spec = decode<WorkloadSpec>(yaml("{podSets: [{count: null}], priority: 0}")).value();
  EXPECT_EQ(spec, (WorkloadSpec{.pod_sets = {{.name = "main", .count = 1}}, .priority = 0, .active = true}));
  EXPECT_FALSE(decode<ClusterQueueSpec>(Json())->namespace_selector);
  const ClusterQueueSpec open = decode<ClusterQueueSpec>(yaml("namespaceSelector: {}")).value();
  EXPECT_EQ(encode(open)["namespaceSelector"], Json::object());
  EXPECT_FALSE(encode(open).contains("admissionChecksStrategy"));
  EXPECT_EQ(name_of(open.queueing_strategy), "BestEffortFIFO");
  EXPECT_EQ(encode(ClusterQueueStatus()), yaml("{pendingWorkloads: 0, reservingWorkloads: 0, admittedWorkloads: 0}"));
}

TEST(Codec, SpellingsOfAQuantityDecodeEqual) {
  EXPECT_EQ(decode<ResourceList>(yaml("{memory: 1.1Gi, cpu: 0.5}")).value(),
            decode<ResourceList>(yaml("{memory: 1181116006400m, cpu: 500m}")).value());
}

TEST(Codec, NamesEveryFaultWithItsPath) {
  EXPECT_EQ(faults<ClusterQueue>("spec: {cohort: a, stopPolicy: hold}"),
            R"(spec.cohort: unknown field; did you mean "cohortName"?; )"
            R"(spec.stopPolicy: must be one of None, Hold, HoldAndDrain, not "hold"; did you mean "Hold"?)");
  EXPECT_EQ(faults<ClusterQueue>("spec: {cohort: a}", Strictness::lenient), "");
  EXPECT_EQ(faults<PodSet>("template: {spec: {volumes: [], containers: [{image: a}]}}"), "");
  EXPECT_THAT(faults<Workload>("spec: {podSets: [{}, template: {spec: {overhead: {memory: 8GB}}}]}"),
              HasSubstr(R"(spec.podSets[1].template.spec.overhead[memory]: "8GB" is not a quantity)"));
  EXPECT_EQ(faults<PodSet>("count: 4294967297"), "count: must be between -2147483648 and 2147483647, not 4294967297");
  EXPECT_EQ(faults<PodSet>("count: 1.5"), "count: must be a whole number, not 1.5");
  EXPECT_EQ(faults<ObjectMeta>("labels: {spot: yes}"), "labels[spot]: must be a string in quotes, not true");
  EXPECT_EQ(faults<Workload>("[]"), "must be a map, not a list");
}

TEST(Conversion, AStoredObjectSurvivesAnOldClient) {
  for (const Document& document : full_objects()) {
    Json object = document.value;
    if (string_at(object, {"apiVersion"}) != v1beta2) continue;
    object["spec"]["fromTheFuture"] = 1;
    const Json old = convert(object, v1beta1).value();
    const Json back = convert(old, v1beta2).value();
    EXPECT_EQ(convert(back, v1beta1).value(), old);
    // The same domains may come back sliced differently.
    for (const Json& change : make_json_patch(object, back)) {
      EXPECT_THAT(string_at(change, {"path"}), HasSubstr("/topologyAssignment/slices/"));
    }
  }
}

TEST(Conversion, SpellsAWorkloadTheOldWay) {
  Json old = convert(full_object("Workload"), v1beta1).value();
  EXPECT_EQ(old["spec"]["priorityClassSource"], "kueue.x-k8s.io/workloadpriorityclass");
  EXPECT_EQ(old["status"]["accumulatedPastExexcutionTimeSeconds"], 12);
  Json& domains = old["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]["domains"];
  EXPECT_EQ(domains, yaml("[{values: [b1, rack-1.east], count: 1}, {values: [b1, rack-2.east], count: 2}, {values: "
                          "[b2, rack-9], count: 1}]"));
  EXPECT_EQ(describe(validate_object(kinds::workload, convert(old, v1beta2).value(), nullptr, {})), "");
  domains[0]["values"].erase(0);
  EXPECT_THAT(error_of(convert(old, v1beta2)), HasSubstr("a value for each level"));
}

TEST(Conversion, UpgradesOldSpellings) {
  const struct {
    const char *kind, *old, *want;
  } cases[] = {
      {"ClusterQueue",
       "{cohort: lab, admissionChecks: [a], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}}",
       "{cohortName: lab, admissionChecksStrategy: {admissionChecks: [name: a]}, "
       "flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}}"},
      {"Workload", "{priorityClassName: p, priorityClassSource: scheduling.k8s.io/priorityclass}",
       "priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: p}"},
      {"Workload", "priorityClassSource: ''", "{}"},
      {"AdmissionCheck", "{controllerName: c, retryDelayMinutes: 15}", "controllerName: c"},
      {"MultiKueueCluster", "kubeConfig: {location: s}", "clusterSource: {kubeConfig: {location: s}}"},
      {"MultiKueueCluster", "{kubeConfig: {location: ''}, agent: {}}", "clusterSource: {agent: {}}"},
  };
  for (const auto& c : cases) {
    const Json old = Json::object({{"apiVersion", v1beta1}, {"kind", c.kind}, {"spec", yaml(c.old)}});
    EXPECT_EQ(convert(old, v1beta2).value()["spec"], yaml(c.want)) << c.old;
  }
  EXPECT_THAT(error_of(convert(yaml("{apiVersion: kueue.x-k8s.io/v1alpha1, kind: Cohort}"), v1beta2)),
              HasSubstr("cannot convert"));
}

TEST(Conversion, AQueueReadsBackInTheOldSpellingsWhileTheyCanSayWhatItHas) {
  const Json written = yaml(R"({apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: q},
      spec: {admissionChecks: [a, b], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: MayStopSearch}}})");
  Json stored = convert(written, v1beta2).value();
  EXPECT_EQ(convert(stored, v1beta1).value(), written);
  stored["spec"]["admissionChecksStrategy"]["admissionChecks"][0]["onFlavors"] = {"spot"};
  stored["spec"]["flavorFungibility"]["whenCanBorrow"] = "TryNextFlavor";
  EXPECT_EQ(convert(stored, v1beta1).value()["spec"], stored["spec"]);
}

TEST(Crds, TheChartsAreUpToDate) {
  const std::vector<CrdTemplate> templates = crd_templates();
  for (const std::string folder : {"charts/berth-hub/templates/crds/", "charts/berth-agent/templates/crds/"}) {
    EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder)), templates.size());
    for (const auto& [file_name, text] : templates) {
      EXPECT_TRUE(read_file(folder + file_name) == text)
          << folder << file_name
          << " is stale. Run: build/bin/berth-crds charts/berth-hub/templates/crds && ./dev format";
    }
  }
}

void expect_described(const Json& schema, const std::string& path) {
  for (const auto& [name, property] : at(schema, {"properties"}).items()) {
    const std::string here = fmt::format("{}.{}", path, name);
    const bool is_standard = !path.contains('.') && (name == "apiVersion" || name == "kind" || name == "metadata");
    EXPECT_TRUE(is_standard || !string_at(property, {"description"}).empty()) << here;
    expect_described(property.contains("items") ? property["items"] : property, here);
  }
}

TEST(Crds, DescribeEveryFieldAndSpareWorkloadsFromRules) {
  for (const Kind* kind : custom_kinds()) {
    const Json crd = make_crd(*kind);
    for (const Json& version : array_at(crd, {"spec", "versions"}))
      expect_described(at(version, {"schema", "openAPIV3Schema"}), std::string(kind->name));
  }
  EXPECT_FALSE(dump(make_crd(kinds::workload)).contains("x-kubernetes-validations"));
  EXPECT_TRUE(dump(make_crd(kinds::topology)).contains("x-kubernetes-validations"));
}

TEST(Crds, ColumnsShowWhereAWorkloadRan) {
  const Json workload = full_object("Workload");
  std::string row;
  for (const PrinterColumn& column : printer_columns(kinds::workload)) {
    row += fmt::format("{}{} ", column.is_wide ? "+" : "", string_at(column_value(column, workload), {}));
  }
  EXPECT_EQ(row, "research shared east Admitted 2025-03-01T10:00:00Z +True + + + + +Admitted ");
}

}  // namespace
}  // namespace berth::api
