#include "common/jobs/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "common/api/kinds.h"
#include "common/api/names.h"

namespace berth::jobs {
namespace {

using api::FieldPath;

/// Each type's fields. After a colon comes the type of a field's value, or of its items, if that is looked into.
constexpr std::pair<std::string_view, std::string_view> layout_texts[] = {
    {"Job", "apiVersion kind metadata:Meta spec:JobSpec status"},
    {"Pod", "apiVersion kind metadata:Meta spec:PodSpec status"},
    {"Node", "apiVersion kind metadata:Meta spec:NodeSpec status:NodeStatus"},
    {"Namespace", "apiVersion kind metadata:Meta spec status"},
    {"PriorityClass", "apiVersion kind metadata:Meta value globalDefault description preemptionPolicy"},
    {"Meta",
     "name generateName namespace labels annotations ownerReferences finalizers uid resourceVersion generation "
     "creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink"},
    {"JobSpec",
     "template:Template parallelism completions completionMode suspend managedBy backoffLimit backoffLimitPerIndex "
     "maxFailedIndexes activeDeadlineSeconds ttlSecondsAfterFinished podFailurePolicy successPolicy "
     "podReplacementPolicy selector manualSelector"},
    {"Template", "metadata:Meta spec:PodSpec"},
    {"PodSpec",
     "containers:Container initContainers:Container ephemeralContainers restartPolicy resources:Resources overhead "
     "resourceClaims nodeSelector nodeName affinity:Affinity tolerations:Toleration topologySpreadConstraints "
     "schedulerName schedulingGates priority priorityClassName preemptionPolicy runtimeClassName volumes os "
     "terminationGracePeriodSeconds activeDeadlineSeconds serviceAccountName serviceAccount securityContext "
     "automountServiceAccountToken imagePullSecrets hostNetwork hostPID hostIPC hostUsers hostAliases hostname "
     "hostnameOverride subdomain setHostnameAsFQDN dnsPolicy dnsConfig shareProcessNamespace readinessGates "
     "enableServiceLinks"},
    {"Container",
     "name image command args resources:Resources env:Variable envFrom workingDir ports volumeMounts:Mount "
     "volumeDevices restartPolicy restartPolicyRules resizePolicy imagePullPolicy securityContext lifecycle "
     "livenessProbe readinessProbe startupProbe terminationMessagePath terminationMessagePolicy stdin stdinOnce tty"},
    {"Resources", "requests limits claims"},
    {"Variable", "name value valueFrom"},
    {"Mount", "name mountPath readOnly recursiveReadOnly subPath subPathExpr mountPropagation"},
    {"Toleration", "key operator value effect tolerationSeconds"},
    {"Affinity", "nodeAffinity:NodeAffinity podAffinity podAntiAffinity"},
    {"NodeAffinity",
     "requiredDuringSchedulingIgnoredDuringExecution:NodeSelector preferredDuringSchedulingIgnoredDuringExecution"},
    {"NodeSelector", "nodeSelectorTerms:Term"},
    {"Term", "matchExpressions:Requirement matchFields:Requirement"},
    {"Requirement", "key operator values"},
    {"NodeSpec", "taints:Taint unschedulable podCIDR podCIDRs providerID configSource externalID"},
    {"Taint", "key value effect timeAdded"},
    {"NodeStatus",
     "allocatable capacity conditions addresses phase daemonEndpoints nodeInfo images volumesInUse volumesAttached "
     "config runtimeHandlers features"},
};

struct Layout {
  std::vector<std::string_view> names;
  /// For each name. Null if its value is not looked into.
  std::vector<const Layout*> inner;

  [[nodiscard]] bool has(std::string_view name) const { return std::ranges::find(names, name) != names.end(); }
};

const Layout& layout_of(std::string_view type) {
  static const std::map<std::string_view, Layout> layouts = [] {
    std::map<std::string_view, Layout> made;
    for (auto [name, text] : layout_texts) {
      while (!text.empty()) {
        const std::string_view word = text.substr(0, text.find(' '));
        const std::size_t colon = word.find(':');
        made[name].names.push_back(word.substr(0, colon));
        made[name].inner.push_back(colon == std::string_view::npos ? nullptr : &made[word.substr(colon + 1)]);
        text.remove_prefix(std::min(word.size() + 1, text.size()));
      }
    }
    return made;
  }();
  return layouts.at(type);
}

/// The name from which `word` differs by case, and by at most two letters in one place. That is stricter than
/// `nearest`, since Kubernetes names new fields after old ones.
std::string_view misspelt_from(std::string_view word, std::span<const std::string_view> names) {
  const std::string_view name = api::nearest(word, names);
  const auto is_same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  const auto [in_word, in_name] = std::ranges::mismatch(word, name, is_same);
  const auto [word_end, name_end] = std::mismatch(word.rbegin(), std::reverse_iterator(in_word), name.rbegin(),
                                                  std::reverse_iterator(in_name), is_same);
  return word_end.base() - in_word <= 2 && name_end.base() - in_name <= 2 ? name : "";
}

/// A value being looked at. They live on the stack, and become a path only for a finding.
struct Place {
  const Layout& layout;
  const Place* outer = nullptr;
  /// For the outermost, the whole path to it.
  std::string_view name;
  std::optional<std::size_t> index;

  [[nodiscard]] FieldPath path() const {
    const FieldPath field = (outer == nullptr ? FieldPath() : outer->path()) / name;
    return index ? field[*index] : field;
  }
};

void note_unknown(const Place& place, std::string_view name, Spelling& found) {
  constexpr std::size_t most = 100;
  const auto note = [&](api::FieldErrors& errors, std::string message) {
    if (errors.size() < most) errors.push_back({place.path() / name, std::move(message)});
  };
  const Layout& layout = place.layout;
  if (place.outer != nullptr && place.outer->layout.has(name))
    return note(found.mistakes, fmt::format("unknown field; it belongs beside {}, not inside it", place.name));
  for (std::size_t i = 0; i < layout.names.size(); ++i) {
    if (layout.inner[i] != nullptr && layout.inner[i]->has(name))
      return note(found.mistakes, fmt::format("unknown field; it belongs inside {}", layout.names[i]));
  }
  if (const std::string_view meant = misspelt_from(name, layout.names); !meant.empty())
    return note(found.mistakes, fmt::format(R"(unknown field; did you mean "{}"?)", meant));
  note(found.strangers, "unknown field" + api::did_you_mean(name, layout.names));
}

void look_at(const Json& value, const Place& place, Spelling& found) {
  if (!value.is_object()) return;
  const Layout& layout = place.layout;
  for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
    const auto known = std::ranges::find(layout.names, name);
    if (known == layout.names.end()) {
      note_unknown(place, name, found);
    } else if (const Layout* inner = layout.inner[static_cast<std::size_t>(known - layout.names.begin())]) {
      look_at(member, {*inner, &place, name}, found);
      for (std::size_t i = 0; member.is_array() && i < member.size(); ++i)
        look_at(member[i], {*inner, &place, name, i}, found);
    }
  }
}

}  // namespace

Spelling check_spelling(const Json& object, const Adapter* adapter) {
  namespace kinds = api::kinds;
  Spelling found;
  const api::Kind* kind = api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"}));
  const auto look_at_template = [&](const Json& pod, const FieldPath& path) {
    look_at(pod, {layout_of(string_at(pod, {"kind"}) == "Pod" ? "Pod" : "Template"), nullptr, path.str()}, found);
  };
  if (kind == &kinds::job || kind == &kinds::pod || kind == &kinds::node || kind == &kinds::namespace_ ||
      kind == &kinds::priority_class) {
    look_at(object, {layout_of(kind->name)}, found);
  } else if (kind == &kinds::workload) {
    for (std::size_t i = 0; const Json& pod_set : array_at(object, {"spec", "podSets"}))
      look_at_template(at(pod_set, {"template"}), FieldPath("spec.podSets")[i++] / "template");
  } else if (adapter != nullptr) {
    // Several pod sets may share a template, and some kinds have fields of their own in place of one.
    std::set<api::Steps> seen;
    for (const PodSetSource& source : adapter->pod_sets(object).value_or(std::vector<PodSetSource>{})) {
      const Json& pod = api::find_at(object, source.place);
      if (at(pod, {"spec", "containers"}).is_array() && seen.insert(source.place).second)
        look_at_template(pod, api::field_path(source.place));
    }
  }
  return found;
}

api::FieldErrors misspelt_kind(const Json& object) {
  const std::string& version = string_at(object, {"apiVersion"});
  const std::string& name = string_at(object, {"kind"});
  if (api::find_kind(version, name) != nullptr) return {};
  std::vector<std::string_view> names;
  for (const api::Kind* kind : api::known_kinds()) {
    if (api::find_kind(version, kind->name) == kind) names.push_back(kind->name);
  }
  const std::string_view meant = misspelt_from(name, names);
  if (meant.empty()) return {};
  return {{FieldPath("kind"), fmt::format(R"("{}" is no kind that Berth knows; did you mean "{}"?)", name, meant)}};
}

}  // namespace berth::jobs
