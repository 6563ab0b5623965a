#include "hub/inspect/inspector.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/api/schema/codec.h"
#include "common/api/schema/conversion.h"
#include "common/api/validation/configuration_rules.h"
#include "common/api/validation/validation.h"
#include "common/control/cluster_controller.h"
#include "common/control/webhooks/review.h"
#include "common/jobs/fields.h"
#include "common/jobs/spelling.h"
#include "storage/model/object_rules.h"

namespace berth::inspection {
namespace {

using api::FieldPath;

/// A Workload is listed for each replica, so there is an end to how many are.
constexpr std::int32_t most_replicas = 10'000;

bool is_a(const Json& object, std::string_view api_version, std::string_view kind) {
  return string_at(object, {"apiVersion"}) == api_version && string_at(object, {"kind"}) == kind;
}

std::string title_of(const Json& object) {
  const std::string& name = jobs::name_of(object);
  if (string_at(object, {"kind"}).empty()) return name;
  return fmt::format("{}/{}", string_at(object, {"kind"}),
                     name.empty() ? string_at(object, {"metadata", "generateName"}) : name);
}

void refuse(Inspection& found, const api::Document& document, const api::FieldErrors& errors) {
  for (const api::FieldError& error : errors) {
    found.errors.push_back({{"field", error.path.str()},
                            {"message", document.explain(error)},
                            {"object", title_of(document.value)},
                            {"place", fmt::format("{}:{}", document.file, document.line_of(error.path))}});
  }
}

/// As in `pod-group-total-count: 2`, which the API server refuses.
api::FieldErrors unquoted_metadata(const Json& object) {
  api::FieldErrors errors;
  for (const char* field : {"labels", "annotations"}) {
    const Json& map = at(object, {"metadata", field});
    if (!map.is_object()) continue;
    for (const auto& [key, value] : map.get_ref<const Json::object_t&>()) {
      if (value.is_string() || value.is_null()) continue;
      errors.push_back({(FieldPath("metadata") / field).key(key),
                        fmt::format("{} must be a string: put it in quotes", dump(value))});
    }
  }
  return errors;
}

/// What a kind's schema refuses before any webhook sees it, as far as the charge would be wrong. `adapter` is null for
/// a Pod.
api::FieldErrors schema_faults(const jobs::Adapter* adapter, const Json& job) {
  const auto no_containers = [](const api::Steps& place) {
    return api::FieldErrors{{api::field_path(place) / "spec" / "containers", "must have a container"}};
  };
  if (adapter == nullptr) {
    if (auto pod = api::decode<api::PodTemplate>(job); !pod) return std::move(pod.error());
    return array_at(job, {"spec", "containers"}).empty() ? no_containers({}) : api::FieldErrors{};
  }
  for (const jobs::PodSetSource& source : adapter->pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})) {
    if (array_at(source.whole_template(job), {"spec", "containers"}).empty()) return no_containers(source.place);
    // Counts stand on the way to their template.
    for (api::Steps place; const std::string& step : source.place) {
      place.push_back(step);
      for (const char* field : {"parallelism", "completions", "replicas", "numOfHosts", "instances"}) {
        const Json& value = at(api::find_at(job, place), {field});
        const std::int64_t count = value.is_null() ? 0 : int_at(value, {}).value_or(-1);
        if (count < 0 || count > std::numeric_limits<std::int32_t>::max())
          return {{api::field_path(place) / field, fmt::format("{} is not a count", dump(value))}};
      }
    }
  }
  return {};
}

/// Takes the Configuration out of the documents. If there are several, the last counts.
api::Configuration take_configuration(std::vector<api::Document>& documents, Inspection& found) {
  api::Configuration configuration;
  std::erase_if(documents, [&](const api::Document& document) {
    if (!is_configuration(document)) return false;
    if (auto read = api::read_configuration(document.value)) {
      configuration = std::move(*read);
    } else {
      refuse(found, document, read.error());
    }
    return true;
  });
  return configuration;
}

api::Configuration with_every_kind(api::Configuration configuration) {
  std::vector<std::string>& frameworks = configuration.integrations.frameworks;
  frameworks.clear();
  for (const std::string_view name : api::built_in_frameworks()) {
    if (std::ranges::count(configuration.integrations.custom_kinds, name, api::framework_of) == 0)
      frameworks.emplace_back(name);
  }
  return configuration;
}

Json row_of(const api::Configuration& configuration, const api::Document& document, const api::Workload& workload) {
  Json pod_sets = Json::array();
  for (const api::PodSet& pod_set : workload.spec.pod_sets) {
    Json shown = {{"name", pod_set.name}, {"count", pod_set.count}, {"requests", Json::object()}};
    if (pod_set.min_count) shown["minCount"] = *pod_set.min_count;
    if (pod_set.topology_request) shown["topologyRequest"] = api::encode(*pod_set.topology_request);
    for (const auto& [name, quantity] : api::quota_requests(configuration.resources, pod_set))
      shown["requests"][name] =
          api::amount_of(name, api::quantity_of(name, api::amount_of(name, quantity)) * pod_set.count);
    pod_sets.push_back(std::move(shown));
  }
  const std::string& group = jobs::label(document.value, api::labels::pod_group_name);
  return {{"job", group.empty() ? title_of(document.value) : "PodGroup/" + group},
          {"namespace", workload.metadata.namespace_},
          {"queue", workload.spec.queue_name},
          {"priority", workload.spec.priority.value_or(0)},
          {"podSets", std::move(pod_sets)}};
}

class Inspector {
 public:
  Inspector(api::Configuration configuration, std::string default_namespace, Inspection& found, WorkloadSink sink)
      : model_(std::move(configuration), "berthctl", control::Role::for_hub),
        default_namespace_(std::move(default_namespace)),
        found_(found),
        sink_(std::move(sink)) {
    model_.ledger.pause_admission(true);
    settle();
  }

  void take(const std::vector<api::Document>& documents) {
    std::vector<Object> later;
    std::set<api::ObjectKey> seen;
    for (const api::Document& document : documents) {
      std::optional<Object> object = read(document);
      if (!object) continue;
      if (!seen.insert(key_of(*object)).second) warn(document, "it takes the place of an earlier one of that name");

      if (object->kind == &api::kinds::pod || model_.kinds.adapter_for(object->kind) != nullptr) {
        later.push_back(std::move(*object));
      } else if (review(*object) && object->kind != &api::kinds::workload) {
        store(*object);
      }
    }
    settle();
    for (Object& job : later) submit(job);
    settle();
  }

  Result<> adjust(api::Workload& workload) const {
    return model_.catalog.pod_defaults().adjust(workload.metadata.namespace_, workload.spec.pod_sets);
  }

 private:
  struct Object {
    const api::Document* document = nullptr;
    const api::Kind* kind = nullptr;
    Json value;
  };

  std::optional<Object> read(const api::Document& document) {
    Json value = document.value;
    if (is_a(value, "batch/v1", "CronJob")) {
      Json job = at(value, {"spec", "jobTemplate"});
      if (!jobs::label(value, api::labels::queue_name).empty() && jobs::label(job, api::labels::queue_name).empty())
        warn(document, "its Jobs do not get its queue's label, which belongs in spec.jobTemplate.metadata.labels");
      make_at(job, {"apiVersion"}) = "batch/v1";
      job["kind"] = "Job";
      for (const char* field : {"name", "generateName", "namespace"})
        make_at(job, {"metadata", field}) = at(value, {"metadata", field});
      value = std::move(job);
    }
    const std::string api_version = string_at(value, {"apiVersion"});
    const api::Kind* kind = api::find_kind(api_version, string_at(value, {"kind"}));
    const auto stop = [&](const char* field, std::string message) {
      refuse(found_, document, {{FieldPath(field), std::move(message)}});
      return std::nullopt;
    };
    if (!value.is_object()) return stop("", std::string(api::not_a_manifest));
    if (api_version.empty()) return stop("apiVersion", "is required");
    if (string_at(value, {"kind"}).empty()) return stop("kind", "is required");
    if (kind == nullptr || is_view(*kind)) {
      if (const api::FieldErrors errors = jobs::misspelt_kind(value); !errors.empty())
        return stop("kind", errors[0].message);
      if (api_version.starts_with(api::kueue_group)) return stop("kind", "is no kind that Berth knows");
      if (!jobs::label(value, api::labels::queue_name).empty())
        warn(document, "it names a queue, but is of no kind that Berth queues");
      return std::nullopt;
    }
    if (api::is_custom(*kind)) {
      Result<Json> converted = api::convert(std::move(value), kind->api_version());
      if (!converted) return stop("apiVersion", converted.error().message);
      value = std::move(*converted);
    } else if (api_version != kind->api_version() && model_.kinds.adapter_for(kind) != nullptr) {
      return stop("apiVersion", fmt::format("must be {} for Berth to queue a {}", kind->api_version(), kind->name));
    }
    if (jobs::name_of(value).empty()) {
      const std::string prefix = string_at(value, {"metadata", "generateName"});
      if (prefix.empty()) return stop("metadata.name", "is required");
      make_at(value, {"metadata", "name"}) = prefix + std::to_string(++serial_);
    }
    for (const char* field : {"uid", "resourceVersion", "deletionTimestamp"}) erase_at(value, {"metadata", field});
    erase_at(value, {"status"});
    if (!kind->is_namespaced) {
      erase_at(value, {"metadata", "namespace"});
    } else if (jobs::namespace_of(value).empty()) {
      make_at(value, {"metadata", "namespace"}) = default_namespace_;
    }
    return Object{&document, kind, std::move(value)};
  }

  static api::ObjectKey key_of(const Object& object) {
    return {object.kind, jobs::namespace_of(object.value), jobs::name_of(object.value)};
  }

  bool is_managed(const Object& job) const {
    return model_.catalog.manages_job(job.value, jobs::namespace_of(job.value));
  }

  /// Whether its pods are queued as plain ones, because their template names a queue and the job does not.
  bool has_queued_pods(const Object& job) const {
    const jobs::Adapter* adapter = model_.kinds.adapter_for(job.kind);
    if (adapter == nullptr || is_managed(job) || !model_.catalog.manages(jobs::namespace_of(job.value))) return false;
    return std::ranges::any_of(adapter->pod_sets(job.value).value_or(std::vector<jobs::PodSetSource>{}),
                               [&](const jobs::PodSetSource& source) {
                                 return !jobs::label(source.whole_template(job.value), api::labels::queue_name).empty();
                               });
  }

  bool review(Object& object) {
    const Json given = object.value;
    const jobs::Adapter* adapter = model_.kinds.adapter_for(object.kind);
    api::FieldErrors errors = unquoted_metadata(given);
    // A Deployment's pods are made from a template that has been looked at.
    if (object.kind != &api::kinds::pod || is_a(object.document->value, "v1", "Pod")) {
      jobs::Spelling spelling = jobs::check_spelling(given, adapter);
      std::ranges::move(spelling.mistakes, std::back_inserter(errors));
      for (const api::FieldError& stranger : spelling.strangers) warn(*object.document, describe(stranger));
    }
    if (errors.empty()) {
      control::apply_built_in_defaults(key_of(object), object.value);
      control::mutate(model_, *object.kind, object.value, nullptr);
      errors = control::validate(model_, *object.kind, object.value, nullptr).errors;
    }
    if (errors.empty() && (adapter != nullptr || object.kind == &api::kinds::pod) && is_managed(object))
      errors = schema_faults(adapter, given);
    if (is_a(object.document->value, "batch/v1", "CronJob")) {
      for (api::FieldError& error : errors) error.path = FieldPath("spec.jobTemplate") / error.path.str();
    }
    refuse(found_, *object.document, errors);
    return errors.empty();
  }

  void store(const Object& object) {
    Json value = object.value;
    const std::string uid = std::to_string(++serial_);
    make_at(value, {"metadata", "uid"}) = uid;
    make_at(value, {"metadata", "resourceVersion"}) = uid;
    sources_[uid] = object.document;
    controller_.on(control::Change{key_of(object), std::make_shared<const Json>(std::move(value))});
  }

  void submit(Object& job) {
    if (!review(job)) return;
    const bool is_replicated = job.kind == &api::kinds::deployment || job.kind == &api::kinds::leader_worker_set;
    std::int32_t replicas = jobs::count_at(job.value, {"spec", "replicas"}, 1);
    if (is_replicated && replicas > most_replicas) {
      warn(*job.document, fmt::format("only the first {} of its {} replicas are shown", most_replicas, replicas));
      make_at(job.value, {"spec", "replicas"}) = replicas = most_replicas;
    }
    store(job);
    const bool has_plain_pods = has_queued_pods(job);
    if (has_plain_pods) warn(*job.document, "only a pod template names a queue, so its pods are queued one by one");
    if (job.kind != &api::kinds::deployment || (!is_managed(job) && !has_plain_pods)) return;
    // What its ReplicaSet would do.
    for (std::int32_t i = 0; i < replicas; ++i) {
      Object pod{job.document, &api::kinds::pod, at(job.value, {"spec", "template"})};
      make_at(pod.value, {"metadata", "name"}) = fmt::format("{}-{}", jobs::name_of(job.value), ++serial_);
      make_at(pod.value, {"metadata", "namespace"}) = jobs::namespace_of(job.value);
      if (!review(pod)) return;
      store(pod);
    }
  }

  /// Its writes are never answered, so each is asked for once.
  void settle() {
    while (listed_ < model_.watches.all().size()) controller_.on(control::Listed{model_.watches.all()[listed_++].kind});
    controller_.step(Time{});
    control::ControllerEffects effects;
    controller_.drain(effects);
    for (const control::Write& write : effects.writes) {
      if (write.verb == control::Verb::get) controller_.on(control::WriteResult{.id = write.id, .status = 404}, Time{});
      if (write.verb != control::Verb::create) continue;
      const Json object = parse_json(write.body).value_or(Json());
      if (write.key.kind == &api::kinds::workload) list(object);
      const auto source = sources_.find(string_at(object, {"involvedObject", "uid"}));
      if (source != sources_.end() && string_at(object, {"type"}) == "Warning")
        warn(*source->second, string_at(object, {"message"}));
    }
    if (std::ranges::count(effects.writes, control::Verb::get, &control::Write::verb) > 0 ||
        controller_.has_work_left())
      settle();
  }

  void list(Json object) {
    const api::Document& document =
        *sources_.at(string_at(api::find_at(object, {"metadata", "ownerReferences", "0"}), {"uid"}));
    const api::Configuration& configuration = model_.configuration;
    api::apply_defaults(api::kinds::workload, object, configuration);
    const api::FieldErrors errors = api::validate_object(api::kinds::workload, object, nullptr, configuration);
    for (const api::FieldError& error : errors)
      refuse(found_, document, {{error.path, "in its Workload: " + error.message}});
    if (!errors.empty()) return;
    api::Workload workload = api::decode<api::Workload>(object).value_or(api::Workload{});
    if (const Result<> done = adjust(workload); !done) warn(document, "it cannot be admitted: " + done.error().message);
    sink_(document, std::move(workload));
  }

  void warn(const api::Document& document, const std::string& message) {
    found_.warnings.push_back(
        fmt::format("{}:{}: {}: {}", document.file, document.line, title_of(document.value), message));
  }

  control::ClusterModel model_;
  control::ClusterController controller_{model_};
  std::string default_namespace_;
  Inspection& found_;
  WorkloadSink sink_;
  /// By the UID that each object was given.
  std::map<std::string, const api::Document*> sources_;
  std::size_t listed_ = 0;
  int serial_ = 0;
};

}  // namespace

bool is_configuration(const api::Document& document) {
  return string_at(document.value, {"apiVersion"}).starts_with("config.kueue.x-k8s.io/");
}

Inspection inspect(std::vector<api::Document> documents, const std::string& default_namespace) {
  Inspection found;
  api::Configuration configuration = take_configuration(documents, found);
  if (!found.errors.empty()) return found;
  const auto show = [&](const api::Document& document, const api::Workload& workload) {
    found.workloads.push_back(row_of(configuration, document, workload));
  };
  Inspector(with_every_kind(configuration), default_namespace, found, show).take(documents);
  return found;
}

Inspection make_workloads(const std::vector<api::Document>& documents, api::Configuration configuration,
                          std::span<api::Workload* const> given, const WorkloadSink& sink) {
  Inspection found;
  Inspector inspector(with_every_kind(std::move(configuration)), "default", found, sink);
  inspector.take(documents);
  for (api::Workload* workload : given) {
    if (const Result<> done = inspector.adjust(*workload); !done)
      found.warnings.push_back(fmt::format("Workload {}/{} cannot be admitted: {}", workload->metadata.namespace_,
                                           workload->metadata.name, done.error().message));
  }
  return found;
}

void ask_for_devices_outright(api::PodSet& pod_set) {
  api::PodSpec& pod = pod_set.template_.spec;
  pod.resource_claims.clear();
  if (pod_set.devices.charged.empty()) return;
  for (std::vector<api::Container>* containers : {&pod.containers, &pod.init_containers}) {
    for (api::Container& container : *containers) {
      for (const auto& [name, count] : pod_set.devices.replaced) {
        container.resources.requests.erase(name);
        container.resources.limits.erase(name);
      }
    }
  }
  pod.containers.push_back({.name = "devices", .resources = {.requests = std::exchange(pod_set.devices, {}).charged}});
}

}  // namespace berth::inspection
