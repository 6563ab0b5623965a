#include "common/admission/fit/balance.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

namespace berth::admission {
namespace {

struct Wish {
  std::int64_t units = 0;
  bool has_extra = false;
};

/// What it takes to hold a wish in the largest domains.
struct Greedy {
  std::size_t domains = 0;
  std::int64_t smallest = 0;
};

std::optional<Greedy> greedy(std::vector<Vacancy> vacancies, Wish wish) {
  if (wish.has_extra) {
    const auto host = std::ranges::max_element(vacancies, {}, &Vacancy::units_beside);
    if (host == vacancies.end() || host->units_beside < 0) return std::nullopt;
    host->units = host->units_beside;
    std::iter_swap(vacancies.begin(), host);
  }
  std::ranges::sort(vacancies.begin() + (wish.has_extra ? 1 : 0), vacancies.end(), std::greater(), &Vacancy::units);
  Greedy taken{.smallest = wish.units};
  for (const Vacancy& vacancy : vacancies) {
    taken = {taken.domains + 1, std::min(taken.smallest, vacancy.units)};
    wish.units -= vacancy.units;
    if (wish.units <= 0) return taken;
  }
  return std::nullopt;
}

/// As few as `greedy` takes, and among those the ones with the least room together. Earlier ones win a tie. The room of
/// the one that takes the extra is what is left beside that.
std::vector<Allotment> tightest(const std::vector<Vacancy>& vacancies, Wish wish) {
  const std::optional<Greedy> fewest = greedy(vacancies, wish);
  if (!fewest) return {};
  const std::int64_t largest = std::ranges::max(vacancies, {}, &Vacancy::units).units;
  // For each number of domains, by whether the extra has its place and by their room together.
  std::vector<std::map<std::pair<bool, std::int64_t>, std::vector<Allotment>>> sets(fewest->domains + 1);
  sets[0][{!wish.has_extra, 0}];
  for (const Vacancy& vacancy : vacancies) {
    for (std::size_t size = fewest->domains; size > 0; --size) {
      const std::int64_t least = wish.units - static_cast<std::int64_t>(fewest->domains - size) * largest;
      for (const auto& [state, smaller] : sets[size - 1]) {
        const auto add = [&](std::int64_t room, bool takes_extra) {
          if (state.second + room < least) return;
          const auto [set, is_new] = sets[size].try_emplace({state.first || takes_extra, state.second + room}, smaller);
          if (is_new) set->second.push_back({vacancy.domain, room, takes_extra});
        };
        if (!state.first && vacancy.units_beside >= 0) add(vacancy.units_beside, true);
        if (vacancy.units > 0) add(vacancy.units, false);
      }
    }
  }
  const auto found = sets.back().lower_bound({true, wish.units});
  return found == sets.back().end() ? std::vector<Allotment>{} : found->second;
}

/// Without the domains that could not take that many.
Siblings pruned(Siblings siblings, std::int64_t least) {
  for (Branch& branch : siblings) {
    std::erase_if(branch, [&](const Vacancy& vacancy) { return vacancy.units < least; });
    for (Vacancy& vacancy : branch) vacancy.units_beside = vacancy.units_beside < least ? -1 : vacancy.units_beside;
  }
  return siblings;
}

/// Each is numbered by its place among the siblings.
std::vector<Vacancy> sums_of(const Siblings& siblings) {
  std::vector<Vacancy> sums;
  for (const Branch& branch : siblings) {
    Vacancy& sum = sums.emplace_back(static_cast<std::uint32_t>(sums.size()), 0, -1);
    for (const Vacancy& vacancy : branch) sum.units += vacancy.units;
    for (const Vacancy& vacancy : branch) {
      if (vacancy.units_beside >= 0)
        sum.units_beside = std::max(sum.units_beside, sum.units - vacancy.units + vacancy.units_beside);
    }
  }
  return sums;
}

/// The entropy of its room, which is highest where that is spread evenly.
double evenness_of(const Branch& branch, std::int64_t total) {
  double entropy = 0;
  for (const Vacancy& vacancy : branch) {
    const double part = static_cast<double>(vacancy.units) / static_cast<double>(total);
    entropy -= part * std::log2(part);
  }
  return entropy;
}

struct Choice {
  /// What each domain gets at least.
  std::int64_t least = 0;
  std::size_t branches = 0;
  Siblings siblings;
};

Choice best_of(std::span<const Siblings> choices, Wish wish) {
  Choice best;
  for (const Siblings& siblings : choices) {
    std::vector<Vacancy> all;
    for (const Branch& branch : siblings) all.insert(all.end(), branch.begin(), branch.end());
    const std::optional<Greedy> taken = greedy(all, wish);
    if (!taken) continue;
    const std::int64_t least = std::min(taken->smallest, wish.units / static_cast<std::int64_t>(taken->domains));
    if (least == 0 || least < best.least) continue;
    Siblings left = pruned(siblings, least);
    const std::optional<Greedy> branches = greedy(sums_of(left), wish);
    if (branches && (least > best.least || branches->domains < best.branches))
      best = {least, branches->domains, std::move(left)};
  }
  return best;
}

}  // namespace

std::vector<Allotment> balance(std::span<const Siblings> choices, std::int64_t units, bool has_extra) {
  const Wish wish{units, has_extra};
  const Choice best = best_of(choices, wish);
  std::vector<Vacancy> sums = sums_of(best.siblings);
  std::ranges::sort(sums, {}, [&](const Vacancy& sum) {
    return std::tuple(-sum.units, -evenness_of(best.siblings[sum.domain], sum.units), sum.domain);
  });
  std::vector<Vacancy> vacancies;
  for (const Allotment& branch : tightest(sums, wish))
    std::ranges::copy(best.siblings[branch.domain], std::back_inserter(vacancies));
  std::ranges::sort(vacancies, {}, &Vacancy::domain);

  std::vector<Allotment> allotments = tightest(vacancies, wish);
  std::int64_t rest = units - std::ssize(allotments) * best.least;
  if (rest < 0) return {};
  std::ranges::sort(allotments, {},
                    [](const Allotment& one) { return std::tuple(!one.has_extra, -one.units, one.domain); });
  for (Allotment& allotment : allotments) {
    const std::int64_t more = std::min(rest, allotment.units - best.least);
    allotment.units = best.least + more;
    rest -= more;
  }
  return allotments;
}

}  // namespace berth::admission
