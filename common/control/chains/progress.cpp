#include "common/control/chains/progress.h"

#include <boost/crc.hpp>

#include "common/api/names.h"

namespace berth::control {

std::uint32_t digest_of_dependencies(const Json& job) {
  boost::crc_32_type hash;
  for (const std::string_view name : {api::annotations::after, api::annotations::same_cluster_as}) {
    const Json& value = at(job, {"metadata", "annotations", name});
    const std::string& text = string_at(value, {});
    hash.process_bytes(text.data(), text.size());
    hash.process_byte(value.is_string() ? 1 : 0);
  }
  return hash.checksum();
}

std::string encode(const ChainProgress& progress) {
  Json json = {{"of", progress.digest}, {"since", format_time(progress.since)}, {"met", progress.met}};
  if (progress.cluster) json["cluster"] = *progress.cluster;
  return dump(json);
}

std::optional<ChainProgress> decode_progress(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const Json json = parse_json(text).value_or(Json());
  const std::optional<std::int64_t> digest = int_at(json, {"of"});
  const Result<Time> since = parse_time(string_at(json, {"since"}));
  if (!digest || !since) return std::nullopt;
  ChainProgress progress{.digest = static_cast<std::uint32_t>(*digest), .since = *since};
  for (const Json& place : array_at(json, {"met"}))
    progress.met.insert(static_cast<std::size_t>(int_at(place, {}).value_or(-1)));
  if (at(json, {"cluster"}).is_string()) progress.cluster = string_at(json, {"cluster"});
  return progress;
}

}  // namespace berth::control
