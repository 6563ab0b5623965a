#include "hub/overview/listing.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <deque>
#include <queue>
#include <ranges>

#include "common/api/names.h"
#include "common/observe/table_walk.h"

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

/// A row's place in one order.
struct Rank {
  std::int64_t number = 0;
  std::string_view text;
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

/// Of all the entries that it is given, remembers those that go first. They may be gone by the time that it is read.
class TopN {
 public:
  struct Kept {
    std::int64_t number = 0;
    std::string text;
    api::ObjectKey key;
  };

  /// With `after`, of those that go after that one.
  TopN(std::size_t size, bool is_descending, std::optional<Kept> after = std::nullopt)
      : size_(size), goes_first_{is_descending}, heap_(goes_first_), after_(std::move(after)) {}

  /// Says whether the entry is among them for now.
  bool add(const Rank& rank, const api::ObjectKey& key) {
    if (size_ == 0 || (last() != nullptr && !goes_first_(rank, key, *last()))) return false;
    if (after_ && (goes_first_(rank, key, *after_) || key == after_->key)) return false;
    if (last() != nullptr) heap_.pop();
    heap_.emplace(rank.number, std::string(rank.text), key);
    return true;
  }

  /// The one that any other must go before. Null while there is room.
  [[nodiscard]] const Kept* last() const { return size_ > 0 && heap_.size() == size_ ? &heap_.top() : nullptr; }

  /// In order.
  [[nodiscard]] std::deque<api::ObjectKey> take_from(std::size_t offset) {
    std::deque<api::ObjectKey> keys;
    for (; heap_.size() > offset; heap_.pop()) keys.push_front(heap_.top().key);
    return keys;
  }

 private:
  struct Order {
    /// Ties stay in the order of namespace and Workload name.
    bool operator()(const Rank& rank, const api::ObjectKey& key, const Kept& other) const {
      const auto order = std::tie(rank.number, rank.text) <=> std::tuple(other.number, std::string_view(other.text));
      return std::is_eq(order) ? key < other.key : std::is_lt(order) != is_descending;
    }
    bool operator()(const Kept& one, const Kept& other) const {
      return (*this)({one.number, one.text}, one.key, other);
    }
    bool is_descending = false;
  };

  std::size_t size_;
  Order goes_first_;
  std::priority_queue<Kept, std::deque<Kept>, Order> heap_;
  std::optional<Kept> after_;
};

class Listing final : public JobListing {
 public:
  Listing(const control::ClusterModel& model, JobQuery query, Ranking ranking, const Phases& phases)
      : model_(model), query_(std::move(query)), ranking_(ranking), phases_(phases) {}

  std::optional<Json> go_on() override {
    if (needs_briefs_only()) {
      read_briefs();
    } else if (!walk_on()) {
      return std::nullopt;
    }
    Json page = rest();
    page["total"] = total_;
    page["offset"] = std::min(query_.offset, total_);
    keys_ = top_.take_from(query_.offset);
    page["items"] = take_rows(keys_.size());
    return page;
  }

  std::optional<Json> next_items() override {
    if (!keys_.empty()) return take_rows(query_.objects_of ? rows_per_piece / 10 : rows_per_piece);
    if (!std::exchange(is_walking_, true)) {
      if (walks_++ > 0 && !last_) return std::nullopt;
      top_ = TopN(query_.limit, query_.is_descending, std::exchange(last_, std::nullopt));
      walk_ = observe::TableWalk(query_.namespaces);
      counts_ = {};
    }
    if (!walk_on()) return Json::array();
    is_walking_ = false;
    if (top_.last() != nullptr) last_ = *top_.last();
    keys_ = top_.take_from(0);
    return Json::array();
  }

  Json rest() override {
    Json page = {{"total", rows_}, {"offset", 0}, {"version", version_}};
    for (std::size_t i = 0; i < counts_.size(); ++i) page["phases"][std::string(phase_names[i])] = counts_.at(i);
    if (!query_.label_selector.empty()) page["labelSelector"] = query_.label_selector;
    return page;
  }

 private:
  static constexpr std::size_t rows_per_piece = 1000;
  // As `TableWalk` counts them. `further` may read an object from the disk.
  static constexpr std::size_t cost_of_keeping = 4;
  static constexpr std::size_t cost_of_further = 50;

  bool walk_on() {
    return walk_.go_on(model_.workloads, [this](const WorkloadEntry& entry) { return look_at(entry); });
  }

  Json take_rows(std::size_t most) {
    Json rows = Json::array();
    for (; most > 0 && !keys_.empty(); --most, keys_.pop_front()) {
      // It may have changed since its slice.
      const WorkloadEntry* entry = model_.workloads.find(keys_.front());
      if (entry == nullptr || !matches_summary(*entry) || !phases_.at(std::to_underlying(entry->summary().phase)) ||
          (query_.further && !query_.further(*entry)))
        continue;
      Json& row = rows.emplace_back(job_row(*entry));
      if (query_.objects_of) row["objects"] = query_.objects_of(*entry);
    }
    rows_ += rows.size();
    return rows;
  }

  [[nodiscard]] bool needs_briefs_only() const {
    const bool is_filtered = query_.namespaces || query_.further || !words_.empty() ||
                             !(query_.queue + query_.cluster_queue + query_.cluster + query_.user).empty();
    const bool wants_newest = query_.sort == "created" && query_.is_descending &&
                              (query_.offset + query_.limit) * cost_of_keeping < observe::TableWalk::slice;
    return !is_filtered && (wants_newest || query_.limit == 0);
  }

  void read_briefs() {
    std::uint32_t earliest = 0;
    model_.workloads.scan_briefs([&](const control::BriefSummary& brief, const WorkloadEntry& entry) {
      if (!count(brief.phase) || brief.created_second < earliest) return;
      top_.add(ranking_(entry), entry.key());
      if (const auto* last = top_.last()) earliest = control::BriefSummary::second_of(Time(Duration(last->number)));
    });
  }

  std::size_t look_at(const WorkloadEntry& entry) {
    std::size_t cost = 1 + words_.size();
    if (!matches_summary(entry)) return cost;
    if (query_.further) cost += cost_of_further;
    if (query_.further && !query_.further(entry)) return cost;
    return count(entry.summary().phase) && top_.add(ranking_(entry), entry.key()) ? cost + cost_of_keeping : cost;
  }

  [[nodiscard]] bool matches_summary(const WorkloadEntry& entry) const {
    const auto is = [](const std::string& wanted, const control::Label& label) {
      return wanted.empty() || wanted == label.str();
    };
    const control::WorkloadSummary& row = entry.summary();
    const bool has_place = row.phase != control::ShownPhase::pending && row.phase != control::ShownPhase::reserved;
    return row.is_listed && is(query_.queue, row.queue) && is(query_.cluster_queue, row.cluster_queue) &&
           is(query_.user, row.user) && is(query_.cluster, has_place ? row.cluster : control::Label()) &&
           std::ranges::all_of(words_, [&](std::string_view word) { return has_word(entry, word); });
  }

  /// Says whether it may be on the page.
  bool count(control::ShownPhase phase) {
    ++counts_.at(std::to_underlying(phase));
    if (!phases_.at(std::to_underlying(phase))) return false;
    ++total_;
    return query_.limit > 0;
  }

  const control::ClusterModel& model_;
  JobQuery query_;
  Ranking ranking_;
  Phases phases_;
  std::vector<std::string_view> words_ = split(query_.search, ' ');
  /// Whoever follows the changes from here on misses none that came between two slices.
  std::uint64_t version_ = model_.summaries.version();
  observe::TableWalk walk_{query_.namespaces};
  TopN top_{query_.limit == 0 ? 0 : query_.offset + query_.limit, query_.is_descending};
  std::array<std::int64_t, std::size(phase_names)> counts_{};
  std::size_t total_ = 0;
  /// Those that are yet to become rows, and how many have.
  std::deque<api::ObjectKey> keys_;
  std::size_t rows_ = 0;
  // Of a `LongList`. `last_` is that of the latest walk, if more may come after it.
  std::size_t walks_ = 0;
  bool is_walking_ = false;
  std::optional<TopN::Kept> last_;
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

Result<std::unique_ptr<JobListing>> JobListing::begin(const control::ClusterModel& model, JobQuery query) {
  const Result<Ranking> ranking = ranking_named(query.sort);
  const Result<Phases> phases = phases_named(query.phases);
  if (!ranking || !phases) return std::unexpected(ranking ? phases.error() : ranking.error());
  return std::make_unique<Listing>(model, std::move(query), *ranking, *phases);
}

Result<Json> list_jobs(const control::ClusterModel& model, const JobQuery& query) {
  const Result<std::unique_ptr<JobListing>> listing = JobListing::begin(model, query);
  if (!listing) return std::unexpected(listing.error());
  for (;;) {
    if (std::optional<Json> page = (*listing)->go_on()) return std::move(*page);
  }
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
