#include "common/api/kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <mutex>
#include <set>
#include <tuple>

namespace berth::api {
namespace {

struct Declared {
  std::mutex mutex;
  std::set<std::string, std::less<>> texts;
  std::deque<Kind> kinds;
};

Declared& declared() {
  static Declared all;
  return all;
}

std::string guess_plural(std::string_view name) {
  std::string word(name);
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (word.ends_with('y')) return word.substr(0, word.size() - 1) + "ies";
  return word + (word.ends_with('s') ? "es" : "s");
}

const Kind* find_fixed(std::string_view group, std::string_view name) {
  static constexpr const Kind* more[] = {&kinds::deployment,
                                         &kinds::stateful_set,
                                         &kinds::leader_worker_set,
                                         &kinds::config_map,
                                         &kinds::service_account,
                                         &kinds::volume_claim,
                                         &kinds::volume,
                                         &views::single_pod,
                                         &views::pod_group,
                                         &views::leader_worker_group};
  for (const std::span<const Kind* const> some : {known_kinds(), std::span<const Kind* const>(more)}) {
    const auto it =
        std::ranges::find_if(some, [&](const Kind* kind) { return kind->name == name && kind->group == group; });
    if (it != some.end()) return *it;
  }
  return nullptr;
}

}  // namespace

std::string Kind::api_version() const {
  return group.empty() ? std::string(version) : std::string(group).append("/").append(version);
}

const Kind* find_kind(std::string_view api_version, std::string_view name) {
  const std::size_t slash = api_version.find('/');
  const std::string_view group = slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  if (const Kind* fixed = find_fixed(group, name)) return fixed;
  const std::scoped_lock lock(declared().mutex);
  const Kind* found = nullptr;
  for (const Kind& kind : declared().kinds) {
    if (kind.name == name && kind.group == group && (found == nullptr || kind.version == api_version.substr(slash + 1)))
      found = &kind;
  }
  return found;
}

const Kind& declare_kind(const Kind& kind) {
  if (const Kind* fixed = find_fixed(kind.group, kind.name)) return *fixed;
  Declared& all = declared();
  const std::scoped_lock lock(all.mutex);
  const auto it = std::ranges::find_if(all.kinds, [&](const Kind& other) {
    return other.group == kind.group && other.version == kind.version && other.name == kind.name;
  });
  if (it != all.kinds.end()) return *it;
  const auto keep = [&](std::string_view text) -> std::string_view { return *all.texts.emplace(text).first; };
  return all.kinds.emplace_back(keep(kind.group), keep(kind.version), keep(kind.name),
                                kind.plural.empty() ? keep(guess_plural(kind.name)) : keep(kind.plural),
                                kind.is_namespaced, kind.has_status);
}

std::strong_ordering ObjectKey::operator<=>(const ObjectKey& other) const {
  if (kind != other.kind)
    return std::tie(kind->name, kind->group, kind->version) <=>
           std::tie(other.kind->name, other.kind->group, other.kind->version);
  return std::tie(namespace_, name) <=> std::tie(other.namespace_, other.name);
}

std::string describe(const ObjectKey& key) {
  return fmt::format("{} {}{}{}", key.kind->name, key.namespace_, key.namespace_.empty() ? "" : "/", key.name);
}

std::string path_of(const ObjectKey& key) {
  std::string path = (key.kind->group.empty() ? "/api/" : "/apis/") + key.kind->api_version();
  if (!key.namespace_.empty()) path += "/namespaces/" + key.namespace_;
  path += fmt::format("/{}", key.kind->plural);
  if (!key.name.empty()) path += "/" + key.name;
  return path;
}

}  // namespace berth::api
