#include "hub/shares/shares.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "common/admission/model/units.h"
#include "common/api/names.h"

namespace berth::hub {

Result<Shares> Shares::parse(std::string_view text) {
  Shares shares;
  for (const auto part : std::views::split(text, ',')) {
    std::string word(part.begin(), part.end());
    std::erase_if(word, [](char one) { return one == ' ' || one == '\n'; });
    const std::size_t equals = word.find('=');
    const std::string flavor = equals == std::string::npos ? "" : word.substr(0, equals);
    const std::string_view figure = std::string_view(word).substr(equals + 1);
    double percent = -1;
    const char* const last =
        std::from_chars(std::to_address(figure.begin()), std::to_address(figure.end()), percent).ptr;
    if (std::string_view(last, std::to_address(figure.end())) != "%" || std::isnan(percent) || percent < 0 ||
        percent > 100 || (equals != std::string::npos && !api::is_dns_subdomain(flavor)))
      return fail(fmt::format(R"("{:.60}" is not a share from 0% to 100%, such as 25% or nvidia-h100=40%)", word));
    if (!shares.by_flavor_.emplace(flavor, std::llround(percent / 100 * whole_share)).second)
      return fail(fmt::format("it has two shares for {}", flavor.empty() ? "all flavors" : flavor));
  }
  return shares;
}

Share Shares::of(const std::string& flavor) const {
  auto it = by_flavor_.find(flavor);
  if (it == by_flavor_.end()) it = by_flavor_.find("");
  return it != by_flavor_.end() ? Share(it->second) : std::nullopt;
}

std::vector<std::string> Shares::flavors() const {
  std::vector<std::string> names;
  for (const auto& [name, share] : by_flavor_) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

std::vector<std::int64_t> divide(std::int64_t total, std::span<const Share> shares) {
  using admission::Amount;
  std::int64_t named = 0;
  for (const Share& share : shares) named += share.value_or(0);
  const std::int64_t others = std::max<std::int64_t>(1, std::ranges::count(shares, Share()));
  const Amount whole = Amount{std::max(named, whole_share)} * others;
  std::vector<std::int64_t> parts;
  std::vector<std::pair<Amount, std::size_t>> remainders;
  Amount left = 0;
  for (const Share& share : shares) {
    const Amount exact = Amount{total} * (share ? *share * others : std::max<std::int64_t>(0, whole_share - named));
    remainders.emplace_back(-(exact % whole), parts.size());
    parts.push_back(static_cast<std::int64_t>(exact / whole));
    left += exact % whole;
  }
  std::ranges::sort(remainders);
  for (const auto& [remainder, index] : std::span(remainders).first(static_cast<std::size_t>(left / whole)))
    ++parts[index];
  return parts;
}

}  // namespace berth::hub
