#include "common/api/selectors.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "common/api/names.h"

namespace berth::api {
namespace {

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

bool is_less(std::string_view a, std::string_view b) {
  const std::optional<std::int64_t> left = to_integer(a);
  const std::optional<std::int64_t> right = to_integer(b);
  return left && right && *left < *right;
}

bool matches_all(const std::vector<SelectorRequirement>& requirements, const StringMap& labels) {
  return std::ranges::all_of(requirements, [&](const auto& requirement) { return matches(requirement, labels); });
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool is_done() { return rest().empty(); }
  std::string_view rest() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }
  bool take(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }
  std::string word() {
    const std::string_view text = rest();
    std::string word(text.substr(0, text.find_first_of(" \t\r\n=!<>(),")));
    rest_.remove_prefix(word.size());
    return word;
  }

 private:
  std::string_view rest_;
};

Result<SelectorRequirement> parse_requirement(Scanner& scanner) {
  using enum SelectorOperator;
  const bool is_negated = scanner.take("!");
  const std::string key = scanner.word();
  if (!is_qualified_name(key)) return fail(fmt::format(R"("{}" is not a label key)", key));
  if (is_negated) return SelectorRequirement{key, does_not_exist};
  if (scanner.is_done() || scanner.rest().starts_with(',')) return SelectorRequirement{key, exists};
  if (scanner.take("==") || scanner.take("=")) return SelectorRequirement{key, SelectorOperator::in, {scanner.word()}};
  if (scanner.take("!=")) return SelectorRequirement{key, not_in, {scanner.word()}};
  if (const bool is_greater = scanner.take(">"); is_greater || scanner.take("<")) {
    const std::string bound = scanner.word();
    if (!to_integer(bound)) return fail(fmt::format(R"("{}" is not an integer)", bound));
    return SelectorRequirement{key, is_greater ? gt : lt, {bound}};
  }
  const std::string word = scanner.word();
  if (word != "in" && word != "notin") return fail(fmt::format("expected =, !=, <, >, in or notin after {}", key));
  if (!scanner.take("(")) return fail(fmt::format("expected ( after {}", word));
  SelectorRequirement requirement{key, word == "in" ? SelectorOperator::in : not_in};
  do {
    requirement.values.push_back(scanner.word());
  } while (scanner.take(","));
  if (!scanner.take(")")) return fail(fmt::format("expected ) after the values of {}", key));
  return requirement;
}

std::string format_requirement(const SelectorRequirement& requirement) {
  const std::string values = fmt::format("{}", fmt::join(requirement.values, ","));
  switch (requirement.operator_) {
    case SelectorOperator::in:
      return fmt::format("{} in ({})", requirement.key, values);
    case SelectorOperator::not_in:
      return fmt::format("{} notin ({})", requirement.key, values);
    case SelectorOperator::does_not_exist:
      return "!" + requirement.key;
    case SelectorOperator::gt:
      return requirement.key + ">" + values;
    case SelectorOperator::lt:
      return requirement.key + "<" + values;
    case SelectorOperator::exists:
      break;
  }
  return requirement.key;
}

std::string field_text(const Json& object, std::string_view path) {
  const std::size_t dot = path.find('.');
  const Json& member = at(object, {path.substr(0, dot)});
  if (dot != std::string_view::npos) return member.is_object() ? field_text(member, path.substr(dot + 1)) : "";
  if (member.is_null()) return "";
  return member.is_string() ? member.get<std::string>() : dump(member);
}

std::string_view operator_of(const Toleration& toleration) {
  return toleration.operator_.empty() ? "Equal" : std::string_view(toleration.operator_);
}

}  // namespace

bool matches(const SelectorRequirement& requirement, const StringMap& labels) {
  const auto label = labels.find(requirement.key);
  const bool exists = label != labels.end();
  const auto& values = requirement.values;
  switch (requirement.operator_) {
    case SelectorOperator::in:
      return exists && std::ranges::find(values, label->second) != values.end();
    case SelectorOperator::not_in:
      return !exists || std::ranges::find(values, label->second) == values.end();
    case SelectorOperator::exists:
      return exists;
    case SelectorOperator::does_not_exist:
      return !exists;
    case SelectorOperator::gt:
      return exists && values.size() == 1 && is_less(values[0], label->second);
    case SelectorOperator::lt:
      return exists && values.size() == 1 && is_less(label->second, values[0]);
  }
  return false;
}

bool matches(const LabelSelector& selector, const StringMap& labels) {
  return has_labels(labels, selector.match_labels) && matches_all(selector.match_expressions, labels);
}

bool has_labels(const StringMap& labels, const StringMap& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& pair) {
    const auto it = labels.find(pair.first);
    return it != labels.end() && it->second == pair.second;
  });
}

Result<LabelSelector> parse_label_selector(std::string_view text) {
  const auto refuse = [&](std::string_view why) { return fail(fmt::format(R"(label selector "{}": {})", text, why)); };
  LabelSelector selector;
  Scanner scanner(text);
  if (scanner.is_done()) return selector;
  do {
    Result<SelectorRequirement> requirement = parse_requirement(scanner);
    if (!requirement) return refuse(requirement.error().message);
    for (const std::string& value : requirement->values) {
      if (!is_label_value(value)) return refuse(fmt::format(R"("{}" is not a label value)", value));
    }
    selector.match_expressions.push_back(std::move(*requirement));
  } while (scanner.take(","));
  if (!scanner.is_done()) return refuse(fmt::format(R"(expected a comma before "{}")", scanner.rest()));
  return selector;
}

std::string format_label_selector(const LabelSelector& selector) {
  std::vector<std::string> parts;
  parts.reserve(selector.match_labels.size() + selector.match_expressions.size());
  for (const auto& [key, value] : selector.match_labels) parts.push_back(fmt::format("{}={}", key, value));
  for (const auto& requirement : selector.match_expressions) parts.push_back(format_requirement(requirement));
  return fmt::format("{}", fmt::join(parts, ","));
}

Result<FieldSelector> parse_field_selector(std::string_view text) {
  FieldSelector selector;
  for (std::string_view rest = text; !rest.empty();) {
    Scanner scanner(rest);
    if (scanner.take(",")) {
      rest = scanner.rest();
      continue;
    }
    FieldRequirement requirement{.path = scanner.word()};
    requirement.is_negated = scanner.take("!=");
    if (requirement.path.empty() || !(requirement.is_negated || scanner.take("==") || scanner.take("="))) {
      return fail(fmt::format(R"(field selector "{}": each part must be FIELD=VALUE or FIELD!=VALUE)", text));
    }
    for (rest = scanner.rest(); !rest.empty() && rest[0] != ','; rest.remove_prefix(1)) {
      if (rest[0] == '\\' && rest.size() > 1) rest.remove_prefix(1);
      requirement.value += rest[0];
    }
    selector.requirements.push_back(std::move(requirement));
  }
  return selector;
}

bool matches(const FieldSelector& selector, const Json& object) {
  return std::ranges::all_of(selector.requirements, [&](const FieldRequirement& requirement) {
    return (field_text(object, requirement.path) == requirement.value) != requirement.is_negated;
  });
}

bool matches(const NodeSelectorTerm& term, const StringMap& labels, std::string_view node_name) {
  if (term.match_fields.empty()) return !term.match_expressions.empty() && matches_all(term.match_expressions, labels);
  return matches_all(term.match_expressions, labels) &&
         matches_all(term.match_fields, {{"metadata.name", std::string(node_name)}});
}

bool matches(const NodeSelector& selector, const StringMap& labels, std::string_view node_name) {
  return std::ranges::any_of(selector.node_selector_terms,
                             [&](const NodeSelectorTerm& term) { return matches(term, labels, node_name); });
}

bool Toleration::operator==(const Toleration& other) const {
  return key == other.key && operator_of(*this) == operator_of(other) && value == other.value &&
         effect == other.effect && toleration_seconds == other.toleration_seconds;
}

bool tolerates(const Toleration& toleration, const Taint& taint) {
  if (!toleration.effect.empty() && toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  const std::string_view comparison = operator_of(toleration);
  if (comparison == "Equal") return toleration.value == taint.value;
  if (comparison == "Gt") return is_less(toleration.value, taint.value);
  if (comparison == "Lt") return is_less(taint.value, toleration.value);
  return comparison == "Exists";
}

bool tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) { return tolerates(toleration, taint); });
}

bool blocks_scheduling(const Taint& taint) {
  return taint.effect == effects::no_schedule || taint.effect == effects::no_execute;
}

}  // namespace berth::api
