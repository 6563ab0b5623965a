#include "common/runtime/manifests.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/billing.h"
#include "common/api/names.h"
#include "common/api/notifications.h"
#include "common/api/schema/conversion.h"
#include "common/api/validation/validation.h"
#include "common/jobs/batch_job.h"
#include "common/jobs/spelling.h"
#include "common/json/patch.h"
#include "common/system/inputs.h"

namespace berth::runtime {
namespace {

namespace kinds = api::kinds;
using api::FieldPath;

constexpr std::string_view last_applied = "kubectl.kubernetes.io/last-applied-configuration";

/// Each kind comes after those that it refers to.
constexpr const api::Kind* creation_order[] = {&kinds::namespace_,
                                               &kinds::priority_class,
                                               &kinds::workload_priority_class,
                                               &kinds::topology,
                                               &kinds::resource_flavor,
                                               &kinds::multi_kueue_cluster,
                                               &kinds::multi_kueue_config,
                                               &kinds::provisioning_request_config,
                                               &kinds::admission_check,
                                               &kinds::cohort,
                                               &kinds::cluster_queue,
                                               &kinds::local_queue,
                                               &kinds::capacity_reservation,
                                               &kinds::notification_destination,
                                               &kinds::notification_rule,
                                               &kinds::price_list,
                                               &kinds::budget,
                                               &kinds::workload,
                                               &kinds::job};

/// What the API server adds to a Job for the sake of its pods, and refuses to be given.
void erase_generated_selector(Json& job) {
  if (bool_at(job, {"spec", "manualSelector"}) == true) return;
  const auto is_generated = [&](std::string_view key) {
    return !at(job, {"spec", "selector", "matchLabels", key}).is_null();
  };
  if (!is_generated("controller-uid") && !is_generated("batch.kubernetes.io/controller-uid")) return;
  erase_at(job, {"spec", "selector"});
  for (const std::string_view key :
       {"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}) {
    erase_at(job, {"metadata", "labels", key});
    erase_at(job, {"spec", "template", "metadata", "labels", key});
  }
  // Left empty, they would be removed as a whole, labels and all, when the manifest is next applied without them.
  const auto erase_if_empty = [&](JsonPath path) {
    if (at(job, path).empty()) erase_at(job, path);
  };
  erase_if_empty({"metadata", "labels"});
  erase_if_empty({"spec", "template", "metadata", "labels"});
  erase_if_empty({"spec", "template", "metadata", "creationTimestamp"});
  erase_if_empty({"spec", "template", "metadata"});
}

std::expected<const api::Kind*, api::FieldError> kind_of(const Json& object) {
  const std::string& name = string_at(object, {"kind"});
  const std::string& version = string_at(object, {"apiVersion"});
  if (!object.is_object()) return std::unexpected(api::FieldError{{}, std::string(api::not_a_manifest)});
  if (name.empty()) return std::unexpected(api::FieldError{FieldPath("kind"), "is required"});
  std::vector<std::string_view> names;
  for (const api::Kind* kind : creation_order) {
    names.push_back(kind->name);
    if (kind->name != name) continue;
    if (version == kind->api_version() || (kind->group == api::kueue_group && version == api::v1beta1)) return kind;
    return std::unexpected(
        api::FieldError{FieldPath("apiVersion"), fmt::format("must be {} for a {}", kind->api_version(), name)});
  }
  return std::unexpected(api::FieldError{
      FieldPath("kind"), fmt::format("Berth does not apply \"{}\"{}", name, api::did_you_mean(name, names))});
}

Result<Manifest> manifest_of(api::Document document, const std::string& default_namespace) {
  const auto refuse = [&](const api::FieldError& error) { return fail(document.describe({error})); };
  const auto kind = kind_of(document.value);
  if (!kind) return refuse(kind.error());
  Result<Json> object = api::convert(document.value, (*kind)->api_version());
  if (!object) return refuse({FieldPath("apiVersion"), object.error().message});

  api::ObjectKey key{*kind, "", string_at(*object, {"metadata", "name"})};
  if (key.name.empty() ? string_at(*object, {"metadata", "generateName"}).empty() : !api::is_dns_subdomain(key.name)) {
    return refuse(
        {FieldPath("metadata.name"), "must be a string of lower-case letters, digits, inner dashes and dots"});
  }
  if ((*kind)->is_namespaced) {
    const Json& given = at(*object, {"metadata", "namespace"});
    key.namespace_ = given.is_null() || given == "" ? default_namespace : string_at(given, {});
    if (!api::is_dns_label(key.namespace_)) {
      return refuse(
          {FieldPath("metadata.namespace"), "must be a string of lower-case letters, digits and inner dashes"});
    }
  }
  for (const std::string_view field :
       {"namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
        "deletionGracePeriodSeconds", "managedFields", "selfLink"}) {
    erase_at(*object, {"metadata", field});
  }
  if (!key.namespace_.empty()) make_at(*object, {"metadata", "namespace"}) = key.namespace_;
  erase_at(*object, {"metadata", "annotations", last_applied});
  erase_at(*object, {"status"});
  if (*kind == &kinds::job) erase_generated_selector(*object);
  document.value = std::move(*object);
  return Manifest{std::move(key), std::move(document)};
}

}  // namespace

std::string Manifest::place() const { return fmt::format("{}:{}", document.file, document.line); }

Json Manifest::creation() const {
  Json object = document.value;
  const Json& annotations = at(object, {"metadata", "annotations"});
  // Anything else is left for the server to refuse.
  if (annotations.is_null() || annotations.is_object()) {
    make_at(object, {"metadata", "annotations", last_applied}) = dump(document.value);
  }
  return object;
}

Json Manifest::patch_for(const Json& current) const {
  const Result<Json> recorded = parse_json(string_at(current, {"metadata", "annotations", last_applied}));
  Json before = recorded ? api::convert(*recorded, key.kind->api_version()).value_or(Json::object()) : Json::object();
  erase_at(before, {"status"});
  if (key.kind == &kinds::job) erase_generated_selector(before);
  const Json wanted = creation();
  Json patch = api::make_merge_patch(before, wanted);
  // Berth itself sets fields of a job, such as `suspend`, so there only the user's own changes are sent.
  if (key.kind != &kinds::job) api::apply_merge_patch(patch, wanted);
  return patch;
}

api::FieldErrors Manifest::faults(const api::Configuration& configuration) const {
  Json object = document.value;
  api::apply_defaults(*key.kind, object, configuration);
  api::FieldErrors errors = api::validate_object(*key.kind, object, nullptr, configuration);
  if (key.kind == &kinds::job) {
    if (const jobs::PodSetSources sources = jobs::batch_job().pod_sets(object); !sources)
      std::ranges::copy(sources.error(), std::back_inserter(errors));
  }
  std::ranges::move(mistakes(), std::back_inserter(errors));
  return errors;
}

api::FieldErrors Manifest::mistakes() const { return jobs::check_spelling(document.value).mistakes; }

Result<std::vector<Manifest>> load_manifests(const std::vector<std::string>& paths,
                                             const std::string& default_namespace) {
  std::vector<std::string> faults;
  std::vector<std::vector<Manifest>> by_kind(std::size(creation_order));
  std::map<api::ObjectKey, std::string> places;
  const auto take = [&](api::Document document) {
    Result<Manifest> manifest = manifest_of(std::move(document), default_namespace);
    if (!manifest) return faults.push_back(manifest.error().message);
    const auto [first, is_new] = places.try_emplace(manifest->key, manifest->place());
    if (!is_new && !manifest->key.name.empty()) {
      return faults.push_back(
          fmt::format("{}: {} is already defined at {}", manifest->place(), describe(manifest->key), first->second));
    }
    const auto rank = std::ranges::find(creation_order, manifest->key.kind) - std::begin(creation_order);
    by_kind[static_cast<std::size_t>(rank)].push_back(std::move(*manifest));
  };
  const Result<std::vector<system::Input>> inputs = system::read_inputs(paths);
  if (!inputs) return std::unexpected(inputs.error());
  for (const system::Input& input : *inputs) {
    if (Result<std::vector<api::Document>> documents = api::parse_documents(input.text, input.name)) {
      for (api::Document& document : *documents) take(std::move(document));
    } else {
      faults.push_back(documents.error().message);
    }
  }
  if (constexpr std::size_t most = 100; faults.size() > most + 1) {
    faults[most] = fmt::format("and {} more", faults.size() - most);
    faults.resize(most + 1);
  }
  if (!faults.empty()) return fail(fmt::format("{}", fmt::join(faults, "\n")));
  std::vector<Manifest> manifests;
  for (std::vector<Manifest>& some : by_kind) std::ranges::move(some, std::back_inserter(manifests));
  return manifests;
}

}  // namespace berth::runtime
