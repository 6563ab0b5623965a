#include "hub/simulate/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "common/api/billing.h"
#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/schema/conversion.h"
#include "common/api/validation/configuration_rules.h"
#include "common/api/validation/validation.h"
#include "common/base/text.h"
#include "common/jobs/adapter.h"
#include "common/jobs/batch_job.h"
#include "common/jobs/fields.h"
#include "common/jobs/spelling.h"
#include "common/manifest/yaml.h"
#include "hub/inspect/inspector.h"
#include "hub/simulate/chain_names.h"
#include "hub/simulate/outline.h"

namespace berth::simulate {
namespace {

using api::FieldErrors;
using api::FieldPath;
namespace kinds = api::kinds;

/// Keeps sums of times far from overflowing.
constexpr Duration longest_time = std::chrono::years(100);

bool is_scenario(const Json& document) {
  return document.is_object() && document.contains("steps") && !document.contains("kind");
}

bool is_configuration(const Json& document) { return string_at(document, {"kind"}) == "Configuration"; }

/// What a cluster has in a simulation, besides its jobs.
constexpr std::array played_kinds = {&kinds::resource_flavor,
                                     &kinds::cohort,
                                     &kinds::cluster_queue,
                                     &kinds::local_queue,
                                     &kinds::topology,
                                     &kinds::namespace_,
                                     &kinds::node,
                                     &kinds::pod,
                                     &kinds::admission_check,
                                     &kinds::multi_kueue_config,
                                     &kinds::multi_kueue_cluster,
                                     &kinds::capacity_reservation,
                                     &kinds::price_list,
                                     &kinds::budget};

/// Of two manifests of one object, the later takes the earlier's place.
void keep_the_later(std::vector<api::Document>& documents) {
  std::vector<api::Document> kept;
  std::unordered_map<std::string, std::size_t> places;
  for (api::Document& document : documents) {
    const Json& value = document.value;
    const std::string& namespace_ = jobs::namespace_of(value);
    const auto [it, is_new] = places.try_emplace(
        fmt::format("{} {} {} {}", string_at(value, {"kind"}), jobs::label(value, marks::cluster_label),
                    namespace_ == "default" ? "" : namespace_, jobs::name_of(value)),
        kept.size());
    if (is_new || jobs::name_of(value).empty()) {
      kept.push_back(std::move(document));
    } else {
      kept[it->second] = std::move(document);
    }
  }
  documents = std::move(kept);
}

/// Turns documents into steps, and collects every fault with its place.
class Reader {
 public:
  explicit Reader(const std::optional<api::Configuration>& configuration) : is_configured_(configuration.has_value()) {
    if (configuration) scenario_.configuration = *configuration;
  }

  /// `outline` is given if the one document is its skeleton.
  Result<Scenario> read(std::vector<api::Document>& documents, const Outline* outline) && {
    outline_ = outline;
    const auto script = std::ranges::find_if(documents, is_scenario, &api::Document::value);
    if (script == documents.end()) {
      read_manifests(documents);
    } else if (documents.size() == 1) {
      scenario_.is_scripted = true;
      read_steps(*script);
    } else {
      return fail(fmt::format("{}:{}: a scenario cannot be combined with other documents", script->file, script->line));
    }
    if (faults_.empty()) return std::move(scenario_);
    if (fault_count_ > most_faults) faults_ += fmt::format("\nand {} more", fault_count_ - most_faults);
    return fail(std::move(faults_));
  }

 private:
  static constexpr int most_faults = 20;

  /// `where` is inside the value being read, which is at `base_` in its document.
  [[nodiscard]] std::string describe_at(const FieldPath& where, const std::string& message) const {
    const FieldPath path = (index_ ? base_[*index_] : base_) / where.str();
    return document_->describe({{path, message}});
  }

  void note_fault(const std::string& line) {
    if (++fault_count_ <= most_faults) faults_ += (faults_.empty() ? "" : "\n") + line;
  }

  void refuse(const FieldPath& where, const std::string& message) { note_fault(describe_at(where, message)); }

  bool accept(const FieldErrors& errors) {
    for (const api::FieldError& error : errors) refuse(error.path, error.message);
    return errors.empty();
  }

  void configure(const Json& json) {
    if (is_configured_ || json.is_null()) return;
    auto configuration = api::read_configuration(json);
    if (configuration) scenario_.configuration = std::move(*configuration);
    if (!configuration) accept(configuration.error());
  }

  void read_manifests(std::vector<api::Document>& documents) {
    keep_the_later(documents);
    for (const api::Document& document : documents) {
      document_ = &document;
      if (is_configuration(document.value)) configure(document.value);
      note_priority_class(document.value);
      const std::string& uid = string_at(document.value, {"metadata", "uid"});
      if (string_at(document.value, {"kind"}) != kinds::workload.name && !uid.empty()) job_uids_.insert(uid);
    }
    Apply apply;
    // The jobs, and all that their Workloads may depend on. Each has the place that its Workloads take in `apply`.
    std::vector<api::Document> inspected;
    std::vector<std::size_t> places;
    for (api::Document& document : documents) {
      document_ = &document;
      if (is_configuration(document.value) || !read_manifest(document.value, apply)) continue;
      inspected.push_back(std::move(document));
      places.push_back(apply.objects.size());
    }
    if (faults_.empty()) add_jobs(inspected, places, apply);
    for (Object& object : apply.objects) {
      auto* submission = std::get_if<Submission>(&object);
      if (submission == nullptr || !has_dependencies(submission->workload.metadata)) continue;
      chain_names_.translate(submission->workload.metadata);
      scenario_.is_timed = true;
    }
    scenario_.is_timed |= std::ranges::any_of(apply.objects, [](const Object& object) {
      const auto* submission = std::get_if<Submission>(&object);
      return submission != nullptr && (submission->arrival || submission->run_time || submission->checkpoint_interval);
    });
    scenario_.steps.emplace_back(std::move(apply));
  }

  /// Says whether the inspector is to see it.
  bool read_manifest(Json& json, Apply& apply) {
    const api::Kind* kind = api::find_kind(string_at(json, {"apiVersion"}), string_at(json, {"kind"}));
    const bool is_queued_pod = kind == &kinds::pod && !jobs::label(json, api::labels::queue_name).empty() &&
                               string_at(json, {"spec", "nodeName"}).empty();
    if (kind == &kinds::job && jobs::check_spelling(json).mistakes.empty()) std::ignore = read_job(json);
    if (json.is_object() && (is_queued_pod || std::ranges::count(played_kinds, kind) == 0) && kind != &kinds::workload)
      return true;
    const int faults_before = fault_count_;
    const std::string cluster = kind != &kinds::workload ? jobs::label(json, marks::cluster_label) : "";
    Apply elsewhere;
    read_object(json, cluster.empty() ? apply : elsewhere);
    if (fault_count_ > faults_before || kind == &kinds::workload) return false;
    if (!cluster.empty() && !api::is_dns_label(cluster))
      refuse(FieldPath("metadata.labels").key(marks::cluster_label), "is no cluster's name");
    const bool needs_time =
        kind == &kinds::capacity_reservation || kind == &kinds::price_list || kind == &kinds::budget;
    scenario_.is_timed |= !cluster.empty() || needs_time;
    scenario_.manifests[cluster].push_back(json);
    return cluster.empty() && kind != &kinds::node && kind != &kinds::pod && !needs_time;
  }

  void add_jobs(const std::vector<api::Document>& documents, const std::vector<std::size_t>& places, Apply& apply) {
    std::vector<api::Workload*> given;
    for (Object& object : apply.objects) {
      auto* submission = std::get_if<Submission>(&object);
      if (submission == nullptr) continue;
      given.push_back(&submission->workload);
      names_.emplace(submission->workload.metadata.namespace_, submission->workload.metadata.name);
    }
    std::vector<std::vector<api::Workload>> made(documents.size());
    inspection::Inspection found = inspection::make_workloads(
        documents, scenario_.configuration, given, [&](const api::Document& job, api::Workload workload) {
          made[static_cast<std::size_t>(&job - documents.data())].push_back(std::move(workload));
        });
    for (const Json& error : found.errors) {
      const std::string& field = string_at(error, {"field"});
      note_fault(fmt::format("{}: {}{}{}", string_at(error, {"place"}), field, field.empty() ? "" : ": ",
                             string_at(error, {"message"})));
    }
    for (std::string& warning : found.warnings) warn(std::move(warning));
    Apply all;
    auto rest = std::make_move_iterator(apply.objects.begin());
    for (std::size_t index = 0; index < documents.size(); ++index) {
      document_ = &documents[index];
      const auto place = std::make_move_iterator(apply.objects.begin()) + static_cast<std::ptrdiff_t>(places[index]);
      all.objects.insert(all.objects.end(), std::exchange(rest, place), place);
      submit_for_job(document_->value, made[index], all);
    }
    all.objects.insert(all.objects.end(), rest, std::make_move_iterator(apply.objects.end()));
    apply = std::move(all);
  }

  /// They get the job's name and annotations.
  void submit_for_job(const Json& job, std::vector<api::Workload>& workloads, Apply& apply) {
    const api::Kind* kind = api::find_kind(string_at(job, {"apiVersion"}), string_at(job, {"kind"}));
    if (workloads.empty() && kind == nullptr) {
      pass_over(job, "Berth does not simulate this kind");
    } else if (workloads.empty() && kind->is_namespaced && kind != &kinds::local_queue && kind != &kinds::limit_range &&
               jobs::label(job, api::labels::queue_name).empty()) {
      pass_over(job, fmt::format("it has no label {}", api::labels::queue_name));
    }
    if (workloads.empty()) return;
    const api::ObjectMeta metadata = api::decode<api::ObjectMeta>(at(job, {"metadata"})).value_or(api::ObjectMeta{});
    std::string name = api::value_of(metadata.labels, api::labels::pod_group_name);
    if (name.empty()) name = metadata.name;
    if (name.empty()) name = string_at(job, {"metadata", "generateName"}) + std::to_string(++generated_names_);
    for (std::size_t index = 0; api::Workload & workload : workloads) {
      api::ObjectMeta own{.name = workloads.size() > 1 ? fmt::format("{}-{}", name, index++) : name,
                          .namespace_ = workload.metadata.namespace_};
      while (!names_.emplace(own.namespace_, own.name).second) own.name += '-' + lower_case(string_at(job, {"kind"}));
      const bool is_group = metadata.labels.contains(std::string(api::labels::pod_group_name));
      chain_names_.note({is_group          ? &api::views::pod_group
                         : kind != nullptr ? kind
                                           : &kinds::job,
                         own.namespace_, name},
                        own.name);
      own.labels = metadata.labels;
      own.annotations = metadata.annotations;
      own.creation_timestamp = metadata.creation_timestamp;
      workload.metadata = std::move(own);
      submit(std::move(workload), apply);
    }
  }

  void read_steps(api::Document& document) {
    document_ = &document;
    for (const auto& member : document.value.items()) {
      constexpr std::array<std::string_view, 3> known = {"name", "config", "steps"};
      if (std::ranges::find(known, member.key()) != known.end()) continue;
      refuse(FieldPath(member.key()), "unknown field" + api::did_you_mean(member.key(), known));
    }
    Json& steps = document.value["steps"];
    if (!steps.is_array()) return refuse(FieldPath("steps"), "must be a list");
    base_ = FieldPath("config");
    configure(at(document.value, {"config"}));
    for (std::size_t index = 0; index < steps.size(); ++index) {
      base_ = FieldPath("steps")[index];
      if (steps[index].is_object() && steps[index].size() == 1) {
        read_step(steps[index].begin().key(), steps[index].begin().value());
      } else {
        refuse({}, "must have exactly one of apply, finish, delete, reclaim and drain");
      }
      steps[index] = nullptr;
    }
  }

  void read_step(const std::string& verb, Json& value) {
    base_ = base_ / verb;
    if (verb == "drain") {
      if (!value.is_boolean() || !value.get<bool>()) refuse({}, "must be true");
      scenario_.steps.emplace_back(Drain{});
    } else if (verb == "reclaim") {
      read_reclaim(value);
    } else if (verb == "apply") {
      Apply apply;
      apply.objects.reserve(value.is_array() ? value.size() : 0);
      if (value.is_array()) each(value, [&](const Json& item) { note_priority_class(item); }, "PriorityClass");
      each(value, [&](Json& item) { read_object(item, apply); });
      scenario_.steps.emplace_back(std::move(apply));
    } else if (verb == "finish") {
      Finish finish;
      each(value, [&](const Json& item) {
        item.is_string() ? finish.workloads.push_back(item.get<std::string>()) : refuse({}, "must be namespace/name");
      });
      scenario_.steps.emplace_back(std::move(finish));
    } else if (verb == "delete") {
      Delete removal;
      each(value, [&](const Json& item) { read_key(item, removal); });
      scenario_.steps.emplace_back(std::move(removal));
    } else {
      constexpr std::array<std::string_view, 5> verbs = {"apply", "finish", "delete", "reclaim", "drain"};
      refuse({}, "unknown step" + api::did_you_mean(verb, verbs));
    }
  }

  /// May pass over items whose text lacks `word`.
  template <class Visit>
  void each(Json& list, const Visit& visit, std::string_view word = "") {
    if (!list.is_array()) return refuse({}, "must be a list");
    for (index_ = 0; *index_ < list.size(); ++*index_) {
      Json& item = list[*index_];
      if (outline_ == nullptr || !item.is_object()) {
        visit(item);
      } else if (const std::string_view text = outline_->text_of(item); text.contains(word)) {
        Result<Json> parsed = parse_json(text);
        parsed ? visit(*parsed) : refuse({}, parsed.error().message);
      }
    }
    index_.reset();
  }

  void read_reclaim(const Json& value) {
    Reclaim reclaim{.workload = string_at(value, {"workload"})};
    const Json& pod_sets = at(value, {"podSets"});
    if (reclaim.workload.empty() || !pod_sets.is_object()) return refuse({}, "must have a workload and podSets");
    for (const auto& member : pod_sets.items()) {
      const std::int64_t count = int_at(member.value(), {}).value_or(-1);
      if (count < 0 || count > std::numeric_limits<std::int32_t>::max()) {
        return refuse(FieldPath("podSets") / member.key(), "must be a number of pods");
      }
      reclaim.pods.push_back({member.key(), static_cast<std::int32_t>(count)});
    }
    scenario_.steps.emplace_back(std::move(reclaim));
  }

  void read_key(const Json& item, Delete& removal) {
    const auto known = api::known_kinds();
    const auto kind = std::ranges::find(known, string_at(item, {"kind"}), &api::Kind::name);
    if (kind == known.end()) return refuse(FieldPath("kind"), "is no kind that Berth knows");
    api::ObjectKey key{*kind, (*kind)->is_namespaced ? string_at(item, {"namespace"}) : "", string_at(item, {"name"})};
    if (key.name.empty()) return refuse(FieldPath("name"), "is required");
    if (key.kind->is_namespaced && key.namespace_.empty()) key.namespace_ = "default";
    if (key.kind == &kinds::job) key.kind = &kinds::workload;
    removal.objects.push_back(std::move(key));
  }

  void note_priority_class(const Json& json) {
    const std::string& kind = string_at(json, {"kind"});
    if (kind != kinds::workload_priority_class.name && kind != kinds::priority_class.name) return;
    const auto value = static_cast<std::int32_t>(std::clamp<std::int64_t>(int_at(json, {"value"}).value_or(0),
                                                                          std::numeric_limits<std::int32_t>::min(),
                                                                          std::numeric_limits<std::int32_t>::max()));
    priorities_[{kind, string_at(json, {"metadata", "name"})}] = value;
    if (bool_at(json, {"globalDefault"}).value_or(false)) default_priority_ = value;
  }

  std::int32_t priority_of(const api::Kind& kind, const std::string& name, const FieldPath& where) {
    const auto it = priorities_.find({std::string(kind.name), name});
    if (it != priorities_.end()) return it->second;
    refuse(where, fmt::format("{} {} is not among the manifests", kind.name, name));
    return 0;
  }

  void warn(std::string line) {
    if (std::ssize(scenario_.warnings) < most_faults) scenario_.warnings.push_back(std::move(line));
  }

  void pass_over(const Json& json, std::string_view why) {
    warn(fmt::format("{}:{}: ignoring {} {}: {}", document_->file, document_->line, string_at(json, {"kind"}),
                     string_at(json, {"metadata", "name"}), why));
  }

  /// As in the output of `kubectl get jobs,workloads`, where each job would count twice.
  [[nodiscard]] bool is_of_a_job(const Json& workload) const {
    return std::ranges::any_of(array_at(workload, {"metadata", "ownerReferences"}),
                               [&](const Json& owner) { return job_uids_.contains(string_at(owner, {"uid"})); });
  }

  void read_object(Json& json, Apply& apply) {
    const std::string& api_version = string_at(json, {"apiVersion"});
    if (api_version.empty() || string_at(json, {"kind"}).empty()) {
      return refuse({}, json.is_object() ? "must have an apiVersion and a kind" : std::string(api::not_a_manifest));
    }
    const api::Kind* kind = api::find_kind(api_version, string_at(json, {"kind"}));
    if (std::ranges::count(api::known_kinds(), kind) == 0) {
      if (!accept(jobs::misspelt_kind(json))) return;
      if (api_version.starts_with(api::kueue_group)) return refuse(FieldPath("kind"), "is no kind that Berth knows");
      return pass_over(json, "Berth does not simulate this kind");
    }
    const jobs::Spelling spelling = jobs::check_spelling(json);
    for (const api::FieldError& stranger : spelling.strangers) warn(describe_at(stranger.path, stranger.message));
    if (!accept(spelling.mistakes)) return;
    if (kind == &kinds::workload && is_of_a_job(json)) return pass_over(json, "its Job is among the manifests");
    if (kind->is_namespaced && string_at(json, {"metadata", "namespace"}).empty()) {
      make_at(json, {"metadata", "namespace"}) = "default";
    }
    if (string_at(json, {"metadata", "name"}).empty()) {
      const std::string prefix = string_at(json, {"metadata", "generateName"});
      if (prefix.empty()) return refuse(FieldPath("metadata.name"), "is required");
      make_at(json, {"metadata", "name"}) = prefix + std::to_string(++generated_names_);
    }
    if (api::is_custom(*kind) && !check(*kind, json)) return;

    if (kind == &kinds::workload) return read_workload(json, apply);
    if (kind == &kinds::job) {
      if (jobs::label(json, api::labels::queue_name).empty())
        pass_over(json, fmt::format("it has no label {}", api::labels::queue_name));
      if (std::optional<api::Workload> workload = read_job(json)) submit(std::move(*workload), apply);
    }
    if (kind == &kinds::resource_flavor) return add<api::ResourceFlavor>(json, apply);
    if (kind == &kinds::cohort) return add<api::Cohort>(json, apply);
    if (kind == &kinds::cluster_queue) return add<api::ClusterQueue>(json, apply);
    if (kind == &kinds::local_queue) return add<api::LocalQueue>(json, apply);
    if (kind == &kinds::topology) return add<api::Topology>(json, apply);
    if (kind == &kinds::namespace_) return add<api::Namespace>(json, apply);
    if (kind == &kinds::node) return add<api::Node>(json, apply);
    if (kind == &kinds::pod) return add<api::Pod>(json, apply);
  }

  bool check(const api::Kind& kind, Json& json) {
    if (string_at(json, {"apiVersion"}) != kind.api_version()) {
      Result<Json> converted = api::convert(json, kind.api_version());
      if (!converted) return accept({{FieldPath("apiVersion"), converted.error().message}});
      json = std::move(*converted);
    }
    // As on a create. A LocalQueue's status has the usage that it starts with.
    if (&kind != &kinds::local_queue) json.erase("status");
    api::apply_defaults(kind, json, scenario_.configuration);
    return accept(api::validate_object(kind, json, nullptr, scenario_.configuration));
  }

  template <class T>
  std::optional<T> decode(const Json& json) {
    auto decoded = api::decode<T>(json);
    if (decoded) return std::move(*decoded);
    accept(decoded.error());
    return std::nullopt;
  }

  template <class T>
  void add(const Json& json, Apply& apply) {
    if (std::optional<T> object = decode<T>(json)) apply.objects.emplace_back(std::move(*object));
  }

  void read_workload(const Json& json, Apply& apply) {
    if (std::optional<api::Workload> workload = decode<api::Workload>(json)) submit(std::move(*workload), apply);
  }

  /// Absent if it is refused, or names no queue.
  std::optional<api::Workload> read_job(const Json& json) {
    const jobs::Adapter& adapter = jobs::batch_job();
    auto metadata = api::decode<api::ObjectMeta>(at(json, {"metadata"}));
    if (!metadata) {
      for (const api::FieldError& error : metadata.error())
        refuse(FieldPath("metadata") / error.path.str(), error.message);
    }
    if (!has_sound_counts(json)) return std::nullopt;
    jobs::PodSetSources sources = adapter.pod_sets(json);
    if (!sources) accept(sources.error());
    if (!metadata || !sources) return std::nullopt;
    api::Workload workload{.metadata = std::move(*metadata)};
    const api::StringMap& labels = workload.metadata.labels;
    workload.spec.queue_name = api::value_of(labels, api::labels::queue_name);
    if (workload.spec.queue_name.empty() || !accept(adapter.validate(json, nullptr))) return std::nullopt;
    std::string pod_class;
    for (jobs::PodSetSource& source : *sources) {
      check_pod_set(source);
      if (pod_class.empty()) pod_class = source.pod_set.template_.spec.priority_class_name;
      workload.spec.pod_sets.push_back(std::move(source.pod_set));
    }
    if (const std::string& name = api::value_of(labels, api::labels::priority_class); !name.empty()) {
      workload.spec.priority = priority_of(kinds::workload_priority_class, name, FieldPath("metadata.labels"));
    } else {
      workload.spec.priority =
          pod_class.empty() ? default_priority_ : priority_of(kinds::priority_class, pod_class, FieldPath("spec"));
    }
    return workload;
  }

  bool has_sound_counts(const Json& job) {
    const int faults_before = fault_count_;
    for (const std::string_view field : {"parallelism", "completions"}) {
      const Json& count = at(job, {"spec", field});
      const std::int64_t number = count.is_null() ? 0 : int_at(count, {}).value_or(-1);
      if (number < 0 || number > std::numeric_limits<std::int32_t>::max())
        refuse(FieldPath("spec") / field, "must be a whole number from 0 to 2147483647");
    }
    return fault_count_ == faults_before;
  }

  /// These faults would let a job in for free.
  void check_pod_set(const jobs::PodSetSource& source) {
    const api::PodSpec& pod = source.pod_set.template_.spec;
    const auto spec = [&] { return api::field_path(source.place) / "spec"; };
    const auto check_resources = [&](const api::ResourceRequirements& resources, const auto& place) {
      for (const auto& [field, list] : {std::pair("requests", &resources.requests), {"limits", &resources.limits}}) {
        for (const auto& [name, quantity] : *list) {
          if (quantity.is_negative()) refuse((place() / "resources" / field).key(name), "must not be negative");
        }
      }
    };
    if (pod.containers.empty()) refuse(spec() / "containers", "must have a container");
    check_resources(pod.resources, spec);
    for (const auto& [field, all] :
         {std::pair("containers", &pod.containers), {"initContainers", &pod.init_containers}}) {
      for (std::size_t i = 0; i < all->size(); ++i)
        check_resources((*all)[i].resources, [&] { return (spec() / field)[i]; });
    }
  }

  void submit(api::Workload workload, Apply& apply) {
    for (const auto& [key, value] : workload.metadata.annotations) {
      constexpr std::array known = {marks::admission, marks::arrival, marks::checkpoints, marks::cluster,
                                    marks::run_time};
      if (!key.starts_with("berth.dev/simulate") || std::ranges::find(known, key) != known.end()) continue;
      refuse(FieldPath("metadata.annotations").key(key), "unknown annotation" + api::did_you_mean(key, known));
    }
    if (has_dependencies(workload.metadata)) {
      if (const auto read = dependencies_of(workload.metadata); !read) accept({read.error()});
      if (scenario_.is_scripted)
        refuse(FieldPath("metadata.annotations"), "chains are for plain manifests, not for steps");
    }
    const auto time = [&](std::string_view key) -> std::optional<Duration> {
      const std::string& text = api::value_of(workload.metadata.annotations, key);
      if (text.empty()) return std::nullopt;
      const Result<Duration> parsed = parse_duration(text);
      if (parsed && *parsed >= Duration::zero() && *parsed <= longest_time) return *parsed;
      refuse(FieldPath("metadata.annotations").key(key),
             parsed ? "must be from 0s to 100 years" : parsed.error().message);
      return std::nullopt;
    };
    const std::optional<Duration> arrival = time(marks::arrival);
    const std::optional<Duration> run_time = time(marks::run_time);
    const std::optional<Duration> interval = time(marks::checkpoints);
    if (interval && *interval < std::chrono::minutes(1))
      refuse(FieldPath("metadata.annotations").key(marks::checkpoints), "must be at least 1m");
    auto admission = given_admission(workload);
    apply.objects.emplace_back(Submission{std::move(workload), arrival, run_time, std::move(admission), interval});
  }

  std::shared_ptr<const api::Admission> given_admission(const api::Workload& workload) {
    const std::string& text = api::value_of(workload.metadata.annotations, marks::admission);
    if (text.empty()) return nullptr;
    const Result<Json> json = parse_json(text);
    auto admission = api::decode<api::Admission>(json.value_or(Json::object()));
    const bool fits = admission && std::ranges::equal(admission->pod_set_assignments, workload.spec.pod_sets, {},
                                                      &api::PodSetAssignment::name, &api::PodSet::name);
    if (json && fits) return std::make_shared<api::Admission>(std::move(*admission));
    refuse(FieldPath("metadata.annotations").key(marks::admission),
           !json        ? json.error().message
           : !admission ? describe(admission.error())
                        : "must have an assignment for each pod set, in their order");
    return nullptr;
  }

  Scenario scenario_;
  bool is_configured_;
  std::map<std::pair<std::string, std::string>, std::int32_t> priorities_;
  std::int32_t default_priority_ = 0;
  int generated_names_ = 0;
  std::set<std::string> job_uids_;
  /// The workloads' namespaces and names.
  std::set<std::pair<std::string, std::string>> names_;
  ChainNames chain_names_;

  const Outline* outline_ = nullptr;
  const api::Document* document_ = nullptr;
  FieldPath base_;
  std::optional<std::size_t> index_;
  std::string faults_;
  int fault_count_ = 0;
};

}  // namespace

Result<Scenario> read_scenario(const std::vector<Source>& sources,
                               const std::optional<api::Configuration>& configuration) {
  std::vector<api::Document> documents;
  if (const std::optional<Outline> outline = sources.size() == 1 ? Outline::of(sources.front().text) : std::nullopt) {
    if (Result<Json> skeleton = parse_json(outline->skeleton()); skeleton && is_scenario(*skeleton)) {
      documents.push_back({.value = std::move(*skeleton), .file = sources.front().name});
      Result<Scenario> scenario = Reader(configuration).read(documents, &*outline);
      if (scenario && scenario->warnings.empty()) return scenario;
      // A skeleton has no lines, so what is to be reported is read again in full.
      documents.clear();
    }
  }
  for (const Source& source : sources) {
    Result<std::vector<api::Document>> parsed = api::parse_documents(source.text, source.name);
    if (!parsed) return std::unexpected(parsed.error());
    std::ranges::move(*parsed, std::back_inserter(documents));
  }
  if (documents.empty()) return fail("there is nothing to simulate: the input has no documents");
  return Reader(configuration).read(documents, nullptr);
}

}  // namespace berth::simulate
