#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/meta.h"
#include "common/base/error.h"
#include "common/json/json.h"

namespace berth::api {

/// `gt` and `lt` are for node selectors and the text form only.
enum class SelectorOperator { in, not_in, exists, does_not_exist, gt, lt };

struct SelectorRequirement {
  std::string key;
  SelectorOperator operator_ = SelectorOperator::in;
  std::vector<std::string> values;
  bool operator==(const SelectorRequirement&) const = default;
};

/// An empty selector matches everything.
struct LabelSelector {
  StringMap match_labels;
  std::vector<SelectorRequirement> match_expressions;
  bool operator==(const LabelSelector&) const = default;
};

[[nodiscard]] bool matches(const SelectorRequirement& requirement, const StringMap& labels);
[[nodiscard]] bool matches(const LabelSelector& selector, const StringMap& labels);
/// Whether `labels` has every pair of `wanted`, as a pod's `nodeSelector` asks.
[[nodiscard]] bool has_labels(const StringMap& labels, const StringMap& wanted);

/// The form that `kubectl -l` takes: `team=vision,tier notin (test,dev),!draining`.
[[nodiscard]] Result<LabelSelector> parse_label_selector(std::string_view text);
[[nodiscard]] std::string format_label_selector(const LabelSelector& selector);

struct FieldRequirement {
  std::string path;  ///< Dotted, such as `metadata.name`.
  std::string value;
  bool is_negated = false;
  bool operator==(const FieldRequirement&) const = default;
};

struct FieldSelector {
  std::vector<FieldRequirement> requirements;
  bool operator==(const FieldSelector&) const = default;
};

/// The form that `kubectl --field-selector` takes: `metadata.name=a,status.phase!=Finished`.
[[nodiscard]] Result<FieldSelector> parse_field_selector(std::string_view text);
/// A missing field counts as the empty string.
[[nodiscard]] bool matches(const FieldSelector& selector, const Json& object);

struct NodeSelectorTerm {
  std::vector<SelectorRequirement> match_expressions;
  std::vector<SelectorRequirement> match_fields;
  bool operator==(const NodeSelectorTerm&) const = default;
};

struct NodeSelector {
  std::vector<NodeSelectorTerm> node_selector_terms;
  bool operator==(const NodeSelector&) const = default;
};

/// Every requirement must hold. As in Kubernetes, an empty term matches no node.
[[nodiscard]] bool matches(const NodeSelectorTerm& term, const StringMap& labels, std::string_view node_name);
/// One term must match.
[[nodiscard]] bool matches(const NodeSelector& selector, const StringMap& labels, std::string_view node_name);

namespace effects {
inline constexpr std::string_view no_schedule = "NoSchedule";
inline constexpr std::string_view prefer_no_schedule = "PreferNoSchedule";
inline constexpr std::string_view no_execute = "NoExecute";
}  // namespace effects

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
  std::optional<Time> time_added;
  bool operator==(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  std::string operator_;  ///< `Exists`, `Gt`, `Lt` or `Equal`; empty means `Equal`.
  std::string value;
  std::string effect;
  std::optional<std::int64_t> toleration_seconds;
  /// An empty operator equals `Equal`.
  bool operator==(const Toleration& other) const;
};

[[nodiscard]] bool tolerates(const Toleration& toleration, const Taint& taint);
[[nodiscard]] bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);
/// Whether the taint keeps away pods that do not tolerate it: `NoSchedule` and `NoExecute` do.
[[nodiscard]] bool blocks_scheduling(const Taint& taint);

}  // namespace berth::api
