#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace berth::jobs {

/// Indexes of a Job, kept as runs.
class IndexSet {
 public:
  /// Reads the form that `str` gives, such as `0,3-5`, as far as it is well-formed.
  [[nodiscard]] static IndexSet parse(std::string_view text);

  void insert(std::int64_t index) { insert(index, index + 1); }
  void insert(const IndexSet& more);
  /// Those below `limit` that are not in `unwanted`.
  [[nodiscard]] IndexSet below(std::int64_t limit, const IndexSet& unwanted = {}) const;
  /// The lowest index from `start` on that is not in the set.
  [[nodiscard]] std::int64_t first_missing(std::int64_t start) const;
  [[nodiscard]] std::int64_t count_below(std::int64_t limit) const;
  [[nodiscard]] std::string str() const;

 private:
  void insert(std::int64_t first, std::int64_t past);

  /// From the first index to one past the last. No two touch.
  std::map<std::int64_t, std::int64_t> runs_;
};

}  // namespace berth::jobs
