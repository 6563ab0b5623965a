#pragma once

#include <cstdint>
#include <span>
#include <vector>

/// Balanced placement: a gang takes as few domains as it can, and as evenly as it can. The greedy rule would fill all
/// but the last, which is left with a few pods whose traffic all crosses domains.
namespace berth::admission {

/// A domain on offer, with its room in the unit that is being handed out.
struct Vacancy {
  std::uint32_t domain = 0;
  std::int64_t units = 0;
  /// Negative if it cannot take the extra, such as the gang's leader.
  std::int64_t units_beside = 0;
};

/// One domain of the preferred level, as the domains below it. Where the units must stay whole at that level, it is the
/// domain itself alone.
using Branch = std::vector<Vacancy>;
/// The domains of the preferred level that have one parent.
using Siblings = std::vector<Branch>;

struct Allotment {
  std::uint32_t domain = 0;
  std::int64_t units = 0;
  bool has_extra = false;
};

/// Among one set of siblings, so that the least that any domain gets is as large as can be. Empty if no set holds all.
[[nodiscard]] std::vector<Allotment> balance(std::span<const Siblings> choices, std::int64_t units, bool has_extra);

}  // namespace berth::admission
