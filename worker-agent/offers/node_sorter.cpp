#include "worker-agent/offers/node_sorter.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"

namespace berth::agent {
namespace {

constexpr std::size_t most_values = 128;
/// Keys and values, of all sorts together.
constexpr std::size_t most_words = 10'000;

}  // namespace

void NodeSorter::add(const std::string& flavor, const api::ResourceList& allocatable,
                     const std::vector<api::Taint>& taints, const api::StringMap& labels, std::int64_t nodes) {
  std::string key = flavor;
  for (const auto& [resource, quantity] : allocatable) {
    if (api::is_device(resource)) key += fmt::format(" {}*{}", resource, quantity.str());
  }
  for (const api::Taint& taint : taints) key += fmt::format(" {}={}:{}", taint.key, taint.value, taint.effect);
  Sum& sum = sums_.try_emplace(std::move(key), Sum{{.flavor = flavor, .taints = taints}}).first->second;
  sum.sort.nodes += nodes;
  for (const auto& [resource, quantity] : allocatable) {
    api::Quantity& most = sum.sort.allocatable[resource];
    most = std::max(most, quantity);
  }
  for (const auto& [name, value] : labels) {
    Label& label = sum.labels[name];
    label.nodes += nodes;
    if (label.values.size() <= most_values) label.values.insert(value);
  }
}

std::vector<protocol::NodeSort> NodeSorter::sorts() const {
  std::vector<protocol::NodeSort> sorts;
  std::size_t words = 0;
  for (const auto& [key, sum] : sums_) {
    protocol::NodeSort& sort = sorts.emplace_back(sum.sort);
    for (const auto& [name, label] : sum.labels) {
      sort.labels.push_back({.key = name, .is_partial = label.nodes < sort.nodes});
      if (label.values.size() <= most_values)
        sort.labels.back().values.assign(label.values.begin(), label.values.end());
      words += 1 + sort.labels.back().values.size();
    }
    if (words > most_words) return {};
  }
  return sorts;
}

}  // namespace berth::agent
