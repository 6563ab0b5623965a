#include "common/jobs/references.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/fields.h"

namespace berth::jobs {
namespace {

namespace kinds = api::kinds;

/// As an AppWrapper does, whose components may be of any kind.
bool holds_manifest_of(const Json& value, const api::ObjectKey& key) {
  if (string_at(value, {"kind"}) == key.kind->name && name_of(value) == key.name) return true;
  return value.is_structured() &&
         std::ranges::any_of(value, [&](const Json& part) { return holds_manifest_of(part, key); });
}

class Collector {
 public:
  Collector(References& references, const Json& job) : references_(references), job_(job) {}

  void read_pod(const Json& spec) {
    const std::string& account = string_at(spec, {"serviceAccountName"});
    add(kinds::service_account, account.empty() ? string_at(spec, {"serviceAccount"}) : account, true);
    // The node may have credentials of its own.
    for (const Json& secret : array_at(spec, {"imagePullSecrets"}))
      add(kinds::secret, string_at(secret, {"name"}), false);
    for (const Json& volume : array_at(spec, {"volumes"})) read_volume(volume);
    for (const char* list : {"initContainers", "containers"}) {
      for (const Json& container : array_at(spec, {list})) read_container(container);
    }
  }

 private:
  void read_container(const Json& container) {
    if (const Json& variables = array_at(container, {"env"}); may_mention(variables, "valueFrom")) {
      for (const Json& variable : variables) {
        read(kinds::config_map, at(variable, {"valueFrom", "configMapKeyRef"}));
        read(kinds::secret, at(variable, {"valueFrom", "secretKeyRef"}));
      }
    }
    for (const Json& source : array_at(container, {"envFrom"})) {
      read(kinds::config_map, at(source, {"configMapRef"}));
      read(kinds::secret, at(source, {"secretRef"}));
    }
  }

  void read_volume(const Json& volume) {
    // A StatefulSet puts a claim of its own making in the place of a volume of that name.
    if (std::ranges::count(array_at(job_, {"spec", "volumeClaimTemplates"}), string_at(volume, {"name"}), name_of) > 0)
      return;
    read(kinds::config_map, at(volume, {"configMap"}));
    read(kinds::volume_claim, at(volume, {"persistentVolumeClaim"}), "claimName");
    for (const Json& source : array_at(volume, {"projected", "sources"})) {
      read(kinds::config_map, at(source, {"configMap"}));
      read(kinds::secret, at(source, {"secret"}));
    }
    // Each driver that needs credentials names them in one of these ways.
    for (const Json& source : volume) {
      read(kinds::secret, source, "secretName");
      read(kinds::secret, at(source, {"secretRef"}));
      read(kinds::secret, at(source, {"nodePublishSecretRef"}));
    }
  }

  void read(const api::Kind& kind, const Json& reference, std::string_view field = "name") {
    add(kind, string_at(reference, {field}), bool_at(reference, {"optional"}) != true);
  }

  void add(const api::Kind& kind, const std::string& name, bool is_required) {
    const bool is_everywhere = (&kind == &kinds::service_account && name == "default") ||
                               (&kind == &kinds::config_map && name == "kube-root-ca.crt");
    if (name.empty() || is_everywhere || !api::is_dns_subdomain(name)) return;
    const api::ObjectKey key{&kind, namespace_of(job_), name};
    if (references_.contains(key) || !holds_manifest_of(at(job_, {"spec"}), key)) references_[key] |= is_required;
  }

  References& references_;
  const Json& job_;
};

}  // namespace

void add_references(References& references, const Json& job, const Json& pod_spec) {
  Collector(references, job).read_pod(pod_spec);
}

References references_of(const Adapter& adapter, const Json& job) {
  References references;
  // The commonest kind is spared the decoding of its pod set.
  if (&adapter.kind() == &kinds::job) {
    add_references(references, job, at(job, {"spec", "template", "spec"}));
    return references;
  }
  for (const PodSetSource& source : adapter.pod_sets(job).value_or(std::vector<PodSetSource>{}))
    add_references(references, job, at(source.whole_template(job), {"spec"}));
  return references;
}

bool can_be_carried(const api::Kind& kind) { return &kind == &kinds::config_map || &kind == &kinds::secret; }

Result<std::set<api::ObjectKey>> parse_carried(std::string_view text, const std::string& namespace_) {
  constexpr std::string_view separators = ", \t\r\n";
  std::set<api::ObjectKey> keys;
  for (std::size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, begin);
    const std::string_view item = text.substr(begin, end - begin);
    begin = text.find_first_not_of(separators, end);
    const std::size_t slash = item.find('/');
    const std::string word = lower_case(std::string(item.substr(0, slash)));
    const api::Kind* kind = word == "configmap" || word == "configmaps" || word == "cm" ? &kinds::config_map
                            : word == "secret" || word == "secrets"                     ? &kinds::secret
                                                                                        : nullptr;
    if (kind == nullptr || slash == std::string_view::npos || !api::is_dns_subdomain(item.substr(slash + 1)))
      return fail(fmt::format("\"{:.300}\" is neither configmap/NAME nor secret/NAME", item));
    keys.insert({kind, namespace_, std::string(item.substr(slash + 1))});
  }
  return keys;
}

std::string format_carried(const std::set<api::ObjectKey>& keys) {
  std::string text;
  for (const api::ObjectKey& key : keys)
    text += fmt::format("{}{}/{}", text.empty() ? "" : ",", lower_case(std::string(key.kind->name)), key.name);
  return text;
}

}  // namespace berth::jobs
