#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/control/model/workload_table.h"

namespace berth::observe {

/// Goes through a table's entries in their order, a slice at a time, so that the logic can have its turns in between.
/// An entry that is there throughout is visited once.
class TableWalk {
 public:
  /// In units of what a look at one summary costs.
  static constexpr std::size_t slice = 25'000;

  /// Of those namespaces, or if absent of all.
  explicit TableWalk(std::optional<std::set<std::string>> namespaces = std::nullopt)
      : namespaces_(std::move(namespaces)) {}

  /// `visit` gives what its work has cost. True once the last entry has been visited.
  [[nodiscard]] bool go_on(const control::WorkloadTable& table, const auto& visit) {
    std::size_t spent = 0;
    for (auto it = table.entries().lower_bound(next_); it != table.entries().end();) {
      const api::ObjectKey& key = it->second.key();
      if (spent >= slice) {
        next_ = key;
        return false;
      }
      if (namespaces_ && !namespaces_->contains(key.namespace_)) {
        const auto later = namespaces_->upper_bound(key.namespace_);
        it = later == namespaces_->end() ? table.entries().end() : table.first_in(*later);
      } else {
        spent += visit(it++->second);
      }
    }
    return true;
  }

 private:
  std::optional<std::set<std::string>> namespaces_;
  api::ObjectKey next_{&api::kinds::workload};
};

}  // namespace berth::observe
