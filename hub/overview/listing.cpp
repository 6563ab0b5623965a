#include "hub/overview/listing.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "common/api/names.h"

namespace berth::overview {
namespace {

using control::phase_names;
using control::WorkloadEntry;

constexpr std::size_t most_changes_told = 200;

Json time_or_null(Time time) { return time == Time{} ? Json() : Json(format_time(time)); }

std::string_view kind_of(const WorkloadEntry& entry) {
  return entry.adapter() != nullptr ? entry.adapter()->kind().name : api::kinds::workload.name;
}

bool is_same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

bool has_word(const WorkloadEntry& entry, std::string_view word) {
  const control::WorkloadSummary& row = entry.summary();
  const auto has = [](std::string_view text, std::string_view part) {
    return part.empty() || !std::ranges::search(text, part, is_same_letter).empty();
  };
  if (const std::size_t slash = word.find('/'); slash != std::string_view::npos) {
    const std::string_view name = word.substr(slash + 1);
    if (std::ranges::equal(entry.key().namespace_, word.substr(0, slash), is_same_letter))
      return has(public_name(entry), name) || has(entry.key().name, name);
  }
  // Only whole, since many a short word would be found in its kind or its hash.
  if (std::ranges::equal(entry.key().name, word, is_same_letter)) return true;
  return std::ranges::any_of(std::array{&public_name(entry), &entry.key().namespace_, &row.queue.str(),
                                        &row.cluster_queue.str(), &row.cluster.str(), &row.user.str()},
                             [&](const std::string* text) { return has(*text, word); });
}

/// A row's place in one order. Sorting these spares following a pointer for each comparison.
struct Rank {
  std::int64_t number = 0;
  std::string_view text;

  const WorkloadEntry* entry = nullptr;
};

using Ranking = Rank (*)(const WorkloadEntry&);

constexpr std::pair<std::string_view, Ranking> orders[] = {
    {"created",
     [](const WorkloadEntry& e) { return Rank{.number = e.summary().created_at.time_since_epoch().count()}; }},
    {"started",
     [](const WorkloadEntry& e) { return Rank{.number = e.summary().started_at.time_since_epoch().count()}; }},
    {"priority", [](const WorkloadEntry& e) { return Rank{.number = e.summary().priority}; }},
    {"pods", [](const WorkloadEntry& e) { return Rank{.number = e.summary().pods}; }},
    {"phase", [](const WorkloadEntry& e) { return Rank{.number = std::to_underlying(e.summary().phase)}; }},
    {"name", [](const WorkloadEntry& e) { return Rank{.text = public_name(e)}; }},
    {"namespace", [](const WorkloadEntry& e) { return Rank{.text = e.key().namespace_}; }},
    {"queue", [](const WorkloadEntry& e) { return Rank{.text = e.summary().queue.str()}; }},
    {"clusterQueue", [](const WorkloadEntry& e) { return Rank{.text = e.summary().cluster_queue.str()}; }},
    {"cluster", [](const WorkloadEntry& e) { return Rank{.text = e.summary().cluster.str()}; }},
    {"user", [](const WorkloadEntry& e) { return Rank{.text = e.summary().user.str()}; }},
};

Result<Ranking> ranking_named(const std::string& name) {
  std::vector<std::string_view> names;
  for (const auto& [known, ranking] : orders) {
    if (known == name) return ranking;
    names.push_back(known);
  }
  return fail(fmt::format("sort: \"{:.40}\" is not one of {}", name, fmt::join(names, ", ")));
}

using Phases = std::array<bool, std::size(phase_names)>;

Result<Phases> phases_named(const std::string& text) {
  Phases phases{};
  phases.fill(text.empty());
  for (const std::string_view name : split(text, ',')) {
    const auto* it = std::ranges::find_if(
        phase_names, [&](std::string_view known) { return std::ranges::equal(known, name, is_same_letter); });
    if (it == std::end(phase_names))
      return fail(fmt::format("phase: \"{:.40}\" is not one of {}", name, fmt::join(phase_names, ", ")));
    phases.at(static_cast<std::size_t>(it - std::begin(phase_names))) = true;
  }
  return phases;
}

void each_entry(const control::ClusterModel& model, const Scope& namespaces, const auto& visit) {
  if (!namespaces) return model.workloads.scan(visit);
  for (const std::string& name : *namespaces) {
    for (auto it = model.workloads.first_in(name);
         it != model.workloads.entries().end() && it->second.key().namespace_ == name; ++it)
      visit(it->second);
  }
}

/// Of all the ranks that it is given, keeps the first so many.
class TopN {
 public:
  TopN(std::size_t size, bool is_descending) : size_(size), goes_first_{is_descending} {}

  void add(const Rank& rank) {
    if (size_ == 0 || (is_full_ && !goes_first_(rank, ranks_[size_ - 1]))) return;
    ranks_.push_back(rank);
    if (ranks_.size() < 2 * size_) return;
    std::ranges::nth_element(ranks_, ranks_.begin() + static_cast<std::ptrdiff_t>(size_ - 1), goes_first_);
    ranks_.resize(size_);
    is_full_ = true;
  }

  /// One that whatever is to be kept must go before. Null until there is one.
  [[nodiscard]] const Rank* last() const { return is_full_ ? &ranks_[size_ - 1] : nullptr; }

  /// In order.
  [[nodiscard]] std::span<const Rank> from(std::size_t offset) {
    const auto first = ranks_.begin() + static_cast<std::ptrdiff_t>(std::min(offset, ranks_.size()));
    const auto last = ranks_.begin() + static_cast<std::ptrdiff_t>(std::min(size_, ranks_.size()));
    if (first >= last) return {};
    std::ranges::nth_element(ranks_, first, goes_first_);
    std::partial_sort(first, last, ranks_.end(), goes_first_);
    return {first, last};
  }

 private:
  struct Order {
    /// Ties stay in the order of namespace and Workload name.
    bool operator()(const Rank& a, const Rank& b) const {
      const auto order = std::tie(a.number, a.text) <=> std::tie(b.number, b.text);
      return std::is_eq(order) ? a.entry->key() < b.entry->key() : std::is_lt(order) != is_descending;
    }
    bool is_descending = false;
  };

  std::size_t size_;
  Order goes_first_;
  std::vector<Rank> ranks_;
  bool is_full_ = false;
};

}  // namespace

Json job_row(const WorkloadEntry& entry) {
  const control::WorkloadSummary& row = entry.summary();
  const protocol::Trouble* trouble = entry.keeps_quota() ? entry.reservation()->trouble() : nullptr;
  Json requests = Json::object();
  if (row.requests != nullptr) {
    for (const auto& [name, quantity] : *row.requests) requests[name] = quantity.str();
  }
  const bool has_place = row.phase != control::ShownPhase::pending && row.phase != control::ShownPhase::reserved;
  return {{"namespace", entry.key().namespace_},
          {"name", public_name(entry)},
          {"kind", kind_of(entry)},
          {"uid", public_uid(entry)},
          {"workload", entry.workload_uid().empty() ? "" : entry.key().name},
          {"queue", row.queue.str()},
          {"clusterQueue", row.cluster_queue.str()},
          {"cluster", has_place ? row.cluster.str() : ""},
          {"user", row.user.str()},
          {"phase", phase_names[std::to_underlying(row.phase)]},
          {"reason", row.reason.str()},
          {"message", trouble != nullptr ? trouble->message : ""},
          {"priority", row.priority},
          {"priorityClass", row.priority_class.str()},
          {"pods", row.pods},
          {"requests", std::move(requests)},
          {"createdAt", time_or_null(row.created_at)},
          {"startedAt", time_or_null(row.started_at)},
          {"endedAt", time_or_null(row.ended_at)}};
}

Result<Json> list_jobs(const control::ClusterModel& model, const JobQuery& query) {
  const Result<Ranking> ranking = ranking_named(query.sort);
  const Result<Phases> phases = phases_named(query.phases);
  if (!ranking || !phases) return std::unexpected(ranking ? phases.error() : ranking.error());
  const std::vector<std::string_view> words = split(query.search, ' ');
  const auto is = [](const std::string& wanted, const control::Label& label) {
    return wanted.empty() || wanted == label.str();
  };
  std::array<std::int64_t, std::size(phase_names)> counts{};
  std::size_t total = 0;
  TopN top(query.limit == 0 ? 0 : query.offset + query.limit, query.is_descending);
  // Whether it may be on the page.
  const auto count = [&](control::ShownPhase phase) {
    ++counts.at(std::to_underlying(phase));
    if (!phases->at(std::to_underlying(phase))) return false;
    ++total;
    return query.limit > 0;
  };
  const auto rank = [&](const WorkloadEntry& entry) {
    Rank place = (*ranking)(entry);
    place.entry = &entry;
    top.add(place);
  };
  const bool is_filtered = query.namespaces || query.further || !words.empty() ||
                           !(query.queue + query.cluster_queue + query.cluster + query.user).empty();
  const bool is_newest_first = query.sort == "created" && query.is_descending;
  if (!is_filtered && (is_newest_first || query.limit == 0)) {
    std::uint32_t earliest = 0;
    model.workloads.scan_briefs([&](const control::BriefSummary& brief, const WorkloadEntry& entry) {
      if (!count(brief.phase) || brief.created_second < earliest) return;
      rank(entry);
      if (const Rank* last = top.last()) earliest = control::BriefSummary::second_of(Time(Duration(last->number)));
    });
  } else {
    each_entry(model, query.namespaces, [&](const WorkloadEntry& entry) {
      const control::WorkloadSummary& row = entry.summary();
      const bool has_place = row.phase != control::ShownPhase::pending && row.phase != control::ShownPhase::reserved;
      if (row.is_listed && is(query.queue, row.queue) && is(query.cluster_queue, row.cluster_queue) &&
          is(query.user, row.user) && is(query.cluster, has_place ? row.cluster : control::Label()) &&
          std::ranges::all_of(words, [&](std::string_view word) { return has_word(entry, word); }) &&
          (!query.further || query.further(entry)) && count(row.phase))
        rank(entry);
    });
  }

  Json page = {{"items", Json::array()},
               {"total", total},
               {"offset", std::min(query.offset, total)},
               {"version", model.summaries.version()}};
  for (const Rank& rank : top.from(query.offset)) page["items"].push_back(job_row(*rank.entry));
  for (std::size_t i = 0; i < counts.size(); ++i) page["phases"][std::string(phase_names[i])] = counts.at(i);
  return page;
}

std::set<std::string> busy_namespaces(const control::ClusterModel& model) {
  std::set<std::string> names;
  for (const auto& [name, queue] : model.catalog.local_queues()) names.insert(name.first);
  const auto& entries = model.workloads.entries();
  for (auto it = entries.begin(); it != entries.end();
       it = model.workloads.first_in(it->second.key().namespace_ + '\0')) {
    names.insert(it->second.key().namespace_);
  }
  return names;
}

Result<const WorkloadEntry*> find_job(const control::ClusterModel& model, const std::string& namespace_,
                                      const std::string& name, const std::string& kind) {
  std::vector<const WorkloadEntry*> found = model.workloads.jobs_called(namespace_, name);
  const auto is_of_kind = [&](const api::Kind& own) {
    return kind.empty() || std::ranges::equal(own.name, kind, is_same_letter) ||
           std::ranges::equal(own.plural, kind, is_same_letter);
  };
  std::erase_if(found, [&](const WorkloadEntry* entry) {
    return !entry->summary().is_listed || !is_of_kind(entry->adapter()->kind());
  });
  if (found.empty()) {
    const WorkloadEntry* workload =
        is_of_kind(api::kinds::workload) ? model.workloads.find({&api::kinds::workload, namespace_, name}) : nullptr;
    return workload != nullptr && workload->summary().is_listed ? workload : nullptr;
  }
  for (const WorkloadEntry* other : found) {
    if (kind_of(*other) == kind_of(*found.front())) continue;
    return fail(fmt::format("both a {0} and a {1} are called \"{2}\"; write {0}/{2} or {1}/{2}",
                            kind_of(*found.front()), kind_of(*other), name));
  }
  // A deleted job lingers beside its namesake until its pods are gone.
  return *std::ranges::max_element(
      found, {}, [](const WorkloadEntry* entry) { return std::pair(entry->summary().created_at, !entry->ending()); });
}

Json changes_since(const control::ClusterModel& model, std::uint64_t version, const Scope& namespaces) {
  const auto& amendments = model.summaries.amendments();
  Json changes = {{"type", "changes"},
                  {"version", model.summaries.version()},
                  {"jobs", Json::array()},
                  {"removed", Json::array()},
                  {"isComplete", amendments.empty() || amendments.front().version <= version + 1}};
  std::set<std::string_view> told;
  for (const control::Amendment& amendment : amendments | std::views::reverse) {
    if (amendment.version <= version) break;
    if (amendment.uid.empty() || (namespaces && !namespaces->contains(amendment.workload.namespace_)) ||
        !told.insert(amendment.uid).second)
      continue;
    if (told.size() > most_changes_told) {
      changes["isComplete"] = false;
      break;
    }
    const WorkloadEntry* entry = model.workloads.find(amendment.workload);
    if (entry != nullptr && entry->summary().is_listed && public_uid(*entry) == amendment.uid) {
      changes["jobs"].push_back(job_row(*entry));
    } else {
      changes["removed"].push_back(amendment.uid);
    }
  }
  return changes;
}

}  // namespace berth::overview
