#include "common/control/chains/dependency.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

namespace notes = api::annotations;

constexpr auto need_names = std::to_array<std::string_view>({"succeeded", "failed", "ended", "started"});

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Trimmed, and without the empty ones.
std::vector<std::string_view> parts_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, begin), text.size());
    if (const std::string_view part = trimmed(text.substr(begin, end - begin)); !part.empty()) parts.push_back(part);
    begin = end + 1;
  }
  return parts;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t longest_quoted = 300;
  return fmt::format("\"{}\"", valid_utf8(std::string(text.substr(0, longest_quoted))));
}

Result<Dependency> parse_name(Need need, std::string_view text) {
  const std::size_t slash = text.find('/');
  Dependency dependency{.need = need, .name = std::string(text)};
  if (slash != std::string_view::npos) {
    dependency.kind = text.substr(0, slash);
    dependency.name = text.substr(slash + 1);
  }
  if (!api::is_dns_subdomain(dependency.name) ||
      (slash != std::string_view::npos && !api::is_dns_label(lower_case(dependency.kind))))
    return fail(quoted(text) + " is no job's name, which has lower-case letters, digits, dashes and dots");
  return dependency;
}

Result<Dependency> parse_selector(Need need, std::string_view text) {
  Dependency dependency{.need = need};
  if (const std::size_t of = text.find(" of "); of != std::string_view::npos) {
    const std::string_view count = trimmed(text.substr(0, of));
    dependency.count = jobs::parse_int32(count).value_or(0);
    if (dependency.count < 1) return fail(quoted(count) + " must be a number of jobs above 0");
    text.remove_prefix(of + std::string_view(" of ").size());
  }
  Result<api::LabelSelector> selector = api::parse_label_selector(text);
  if (!selector) return fail(valid_utf8(selector.error().message.substr(0, 1000)));
  // Jobs are found by a label's value, and nobody means to wait for nearly the whole namespace.
  if (std::ranges::count(selector->match_expressions, api::SelectorOperator::in,
                         &api::SelectorRequirement::operator_) == 0)
    return fail(fmt::format("the selector {} must ask for a label's value, as sweep=lr does", quoted(text)));
  dependency.selector = std::move(*selector);
  return dependency;
}

Result<> parse_clause(std::string_view clause, Dependencies& all) {
  Need need = Need::succeeded;
  if (const std::size_t colon = clause.find(':'); colon != std::string_view::npos) {
    const std::string_view word = trimmed(clause.substr(0, colon));
    const auto known = std::span(need_names).first(std::to_underlying(Need::started));
    const auto found = std::ranges::find(known, word);
    if (found == known.end())
      return fail(fmt::format("{} must be succeeded, failed or ended{}", quoted(word), api::did_you_mean(word, known)));
    need = static_cast<Need>(found - known.begin());
    clause = trimmed(clause.substr(colon + 1));
  }
  const bool is_selector = clause.find_first_of("=(!") != std::string_view::npos;
  const std::vector<std::string_view> parts = is_selector ? std::vector{clause} : parts_of(clause, ",");
  if (parts.empty()) return fail(fmt::format("\"{}:\" must be followed by names or a label selector", name_of(need)));
  for (const std::string_view part : parts) {
    Result<Dependency> dependency = is_selector ? parse_selector(need, part) : parse_name(need, part);
    if (!dependency) return std::unexpected(std::move(dependency.error()));
    if (std::ranges::count(all, dependency->text(), &Dependency::text) > 0) continue;
    if (all.size() == most_dependencies)
      return fail(fmt::format("has more than {} names and selectors; give the jobs a label, and select them by that",
                              most_dependencies));
    all.push_back(std::move(*dependency));
  }
  return {};
}

Result<Dependencies> parse_after(std::string_view text) {
  if (text.size() > longest_dependency_text)
    return fail(fmt::format("is longer than {} bytes", longest_dependency_text));
  Dependencies all;
  for (const std::string_view clause : parts_of(text, ";\n")) {
    if (Result<> done = parse_clause(clause, all); !done) return std::unexpected(std::move(done.error()));
  }
  // A variable that was not filled in would else let the job run at once.
  if (all.empty()) return fail("must name a job or a label selector, or be left out");
  return all;
}

bool has_annotation(const Json& job, std::string_view name) {
  return at(job, {"metadata", "annotations", name}).is_string();
}

std::string written_name(const Dependency& dependency) {
  return dependency.kind.empty() ? dependency.name : fmt::format("{}/{}", dependency.kind, dependency.name);
}

}  // namespace

std::string_view name_of(Need need) { return need_names.at(std::to_underlying(need)); }

std::string_view annotation_of(Need need) { return need == Need::started ? notes::same_cluster_as : notes::after; }

bool Dependency::takes(const api::Kind& candidate) const {
  if (kind.empty()) return true;
  const std::string word = lower_case(kind);
  return word == lower_case(std::string(candidate.name)) || word == candidate.plural;
}

bool Dependency::matches(const api::ObjectKey& job, const api::StringMap& labels) const {
  return is_named() ? job.name == name && takes(*job.kind) : api::matches(selector, labels);
}

std::string Dependency::selector_text() const {
  std::vector<std::string> parts;
  for (const api::SelectorRequirement& one : selector.match_expressions) {
    const bool is_in = one.operator_ == api::SelectorOperator::in;
    const bool is_plain = one.values.size() == 1 && (is_in || one.operator_ == api::SelectorOperator::not_in);
    parts.push_back(is_plain ? fmt::format("{}{}{}", one.key, is_in ? "=" : "!=", one.values.front())
                             : api::format_label_selector({.match_expressions = {one}}));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

std::string Dependency::text() const {
  if (is_named()) return fmt::format("{}: {}", name_of(need), written_name(*this));
  return fmt::format("{}: {}{}", name_of(need), count > 0 ? fmt::format("{} of ", count) : "", selector_text());
}

std::string Dependency::subject() const {
  if (is_named()) return kind.empty() ? name : fmt::format("{} {}", kind, name);
  return fmt::format("{} job{} with \"{}\"", count > 0 ? std::to_string(count) : "the", count == 1 ? "" : "s",
                     selector_text());
}

bool has_dependencies(const Json& job) {
  return (has_annotation(job, notes::after) || has_annotation(job, notes::same_cluster_as)) && !jobs::is_copy(job) &&
         jobs::annotation(job, jobs::marks::remote_job).empty();
}

std::expected<Dependencies, api::FieldError> read_dependencies(const Json& job) {
  const auto refuse = [](std::string_view name, Error error) {
    return std::unexpected(api::FieldError{jobs::annotation_path(name), std::move(error.message)});
  };
  Result<Dependencies> all;
  if (has_annotation(job, notes::after)) all = parse_after(jobs::annotation(job, notes::after));
  if (!all) return refuse(notes::after, std::move(all.error()));
  if (has_annotation(job, notes::same_cluster_as)) {
    Result<Dependency> other = parse_name(Need::started, trimmed(jobs::annotation(job, notes::same_cluster_as)));
    if (!other) return refuse(notes::same_cluster_as, std::move(other.error()));
    all->push_back(std::move(*other));
  }
  return std::move(*all);
}

void write_dependencies(std::span<const Dependency> dependencies, api::StringMap& annotations) {
  for (const std::string_view name : {notes::after, notes::same_cluster_as}) annotations.erase(std::string(name));
  for (const Dependency& dependency : dependencies) {
    std::string& text = annotations[std::string(annotation_of(dependency.need))];
    if (dependency.need == Need::started) {
      text = written_name(dependency);
    } else {
      text += (text.empty() ? "" : "; ") + dependency.text();
    }
  }
}

}  // namespace berth::control
