#include "common/control/provisioning/provisioning.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/control/provisioning/provisioning_request.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

namespace kinds = api::kinds;
using api::CheckState;
using api::ObjectKey;
using Config = api::ProvisioningRequestConfigSpec;

constexpr std::array own_kinds = {&kinds::provisioning_request_config, &kinds::provisioning_request,
                                  &kinds::pod_template};
constexpr std::size_t longest_message = 32768;

bool is_provisioning(const api::AdmissionCheck* check) {
  return check != nullptr && check->spec.controller_name == api::controllers::provisioning_request;
}

bool is_controlled_by(const Document& object, const Document& owner) {
  return string_at(controller_reference(object.json()), {"uid"}) == owner.uid();
}

bool runs_elastically(const WorkloadEntry& entry) {
  return entry.elastic() && entry.keeps_quota() && entry.reservation()->admitted_at;
}

/// The name of the Workload that controls the object, which may be a deleted one; or empty.
std::string workload_behind(const Document& object) {
  const Json& owner = controller_reference(object.json());
  const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
  return kind == &kinds::workload ? string_at(owner, {"name"}) : "";
}

/// One reconciling of one workload that holds quota: makes its requests, and writes their answers to its checks.
class RequestCheck {
 public:
  RequestCheck(const ProvisioningContext& context, const WorkloadSnapshot& snapshot)
      : context_(context), cache_(context.cache), snapshot_(snapshot) {}

  /// `config` is null if the check's is missing. `inherited` are the requests of an elastic job's earlier slices.
  void serve(const api::AdmissionCheckState& before, const Config* config, const std::vector<ObjectKey>& inherited) {
    const ObjectKey key = key_for(kinds::provisioning_request, request_name(snapshot_.entry.key().name, before));
    wanted_.insert(key);
    // A verdict stays until the eviction that follows it has reset the check.
    if (before.state == CheckState::retry || before.state == CheckState::rejected) return;
    api::AdmissionCheckState check = before;
    if (before.state == CheckState::ready) {
      follow_provisioned(check, key, config);
      for (const ObjectKey& earlier : inherited) {
        if (check.state == CheckState::ready) follow_provisioned(check, earlier, config);
      }
    } else if (is_admitted()) {
      // The check was added to its queue later. Its pods would use no new nodes, and a failure would stop them.
      wanted_.erase(key);
      check.state = CheckState::ready;
      check.message = "the workload was admitted before this check applied";
    } else if (config == nullptr) {
      wanted_.erase(key);
      check.message = "the check is not active";
    } else if (const auto pods = requested_pods(context_.catalog, snapshot_, *config); !pods) {
      check.message = pods.error().message;
    } else if (pods->empty()) {
      wanted_.erase(key);
      check.state = CheckState::ready;
      check.message = "the provisioning request is not needed";
    } else {
      ask(check, key, *config, *pods);
    }
    check.message = valid_utf8(check.message.substr(0, longest_message));
    if (check == before) return;
    if (check.state != before.state) {
      check.last_transition_time = std::chrono::floor<std::chrono::seconds>(context_.now);
      events_.push_back(
          notice("AdmissionCheckUpdated",
                 fmt::format("Admission check {} went from {} to {}{}{}", check.name, api::name_of(before.state),
                             api::name_of(check.state), check.message.empty() ? "" : ": ", check.message)));
    }
    changed_.admission_checks.push_back(std::move(check));
  }

  /// Returns the requests and templates that the workload is to have.
  std::set<ObjectKey> conclude() && {
    const ObjectKey& key = snapshot_.entry.key();
    if (changed_.admission_checks.empty() || cache_.is_busy(key)) return std::move(wanted_);
    const Json changed = api::encode(changed_);
    Json status = at(snapshot_.object->json(), {"status"});
    for (Json& stored : status["admissionChecks"]) {
      for (const Json& check : array_at(changed, {"admissionChecks"})) {
        if (at(check, {"name"}) == at(stored, {"name"})) stored = check;
      }
    }
    if (auto write = status_write(key, snapshot_.object->json(), status))
      cache_.send(std::move(*write), std::move(events_));
    return std::move(wanted_);
  }

 private:
  [[nodiscard]] ObjectKey key_for(const api::Kind& kind, std::string name) const {
    return {&kind, snapshot_.entry.key().namespace_, std::move(name)};
  }

  [[nodiscard]] KubeEvent notice(std::string reason, std::string message, bool is_warning = false) const {
    return {snapshot_.entry.key(), snapshot_.object->uid(), std::move(reason), std::move(message), is_warning};
  }

  [[nodiscard]] bool is_admitted() const { return snapshot_.entry.reservation()->admitted_at.has_value(); }

  void complain(api::AdmissionCheckState& check, const ObjectKey& key, std::string_view why) {
    std::string message = fmt::format("{} \"{}\" cannot be written: {}", key.kind->name, key.name, why);
    if (std::exchange(check.message, message) != message) events_.push_back(notice("FailedCreate", message, true));
  }

  /// The nodes are there, so a change to the config no longer replaces the request. Only bad news counts.
  void follow_provisioned(api::AdmissionCheckState& check, const ObjectKey& key, const Config* config) {
    const Document* request = cache_.find(key);
    if (request == nullptr || !is_controlled_by(*request, *snapshot_.object)) return;
    for (const Json& pod_set : array_at(request->json(), {"spec", "podSets"}))
      wanted_.insert(key_for(kinds::pod_template, string_at(pod_set, {"podTemplateRef", "name"})));
    check = judge(check, request->json(), config != nullptr ? *config : Config{}, {}, is_admitted());
  }

  void ask(api::AdmissionCheckState& check, const ObjectKey& key, const Config& config,
           const std::vector<RequestedPods>& pods) {
    for (const RequestedPods& some : pods) wanted_.insert(key_for(kinds::pod_template, template_name(key.name, some)));
    if (const std::string* refusal = cache_.refusal(key)) return complain(check, key, *refusal);
    const Document* request = cache_.find(key);
    if (cache_.is_busy(key) || (request != nullptr && request->is_deleting())) return;
    const Json wanted = make_request(snapshot_, key.name, config, pods);
    if (request != nullptr && workload_behind(*request) != snapshot_.entry.key().name) {
      return complain(check, key, "one of that name exists, and is not this Workload's");
    }
    if (request != nullptr &&
        (!is_controlled_by(*request, *snapshot_.object) || !request_agrees(request->json(), wanted))) {
      return cache_.send(remove_write(key, request->json()));  // Its spec cannot be changed.
    }

    // The templates come first, and belong to the Workload until there is a request to take them over.
    bool are_templates_right = true;
    for (const RequestedPods& some : pods) {
      const std::string name = template_name(key.name, some);
      are_templates_right &= keep_template(check, key_for(kinds::pod_template, name), some,
                                           request != nullptr ? *request : *snapshot_.object);
    }
    if (request == nullptr && are_templates_right) {
      cache_.send(create_write(key, wanted),
                  {notice("ProvisioningRequestCreated", fmt::format("Created ProvisioningRequest \"{}\"", key.name))});
    } else if (request != nullptr && (are_templates_right || is_spent(request->json()))) {
      check = judge(check, request->json(), config, pods, is_admitted());
    }
  }

  /// Says whether the template is as it should be. Whoever may write PodTemplates could else have the autoscaler make
  /// nodes that no quota covers, so what is found under the name is overwritten.
  bool keep_template(api::AdmissionCheckState& check, const ObjectKey& key, const RequestedPods& pods,
                     const Document& owner) {
    if (const std::string* refusal = cache_.refusal(key)) complain(check, key, *refusal);
    const Document* stored = cache_.find(key);
    if (cache_.is_busy(key) || (stored != nullptr && stored->is_deleting())) return false;
    const Json wanted = make_template(key.name, pods, owner.json());
    if (stored == nullptr) {
      cache_.send(create_write(key, wanted));
      return false;
    }
    const bool agrees = template_agrees(stored->json(), wanted);
    if (agrees && is_controlled_by(*stored, owner)) return true;
    Json mended = stored->json();
    mended["metadata"]["ownerReferences"] = at(wanted, {"metadata", "ownerReferences"});
    make_at(mended, {"metadata", "labels", api::labels::managed}) = "true";
    if (!agrees || !is_controlled_by(*stored, *snapshot_.object)) mended["template"] = at(wanted, {"template"});
    if (auto write = next_write(key, stored->json(), mended)) cache_.send(std::move(*write));
    return false;
  }

  const ProvisioningContext& context_;
  ObjectCache& cache_;
  const WorkloadSnapshot& snapshot_;
  std::set<ObjectKey> wanted_;
  api::WorkloadStatus changed_;
  std::vector<KubeEvent> events_;
};

class Provisioning final : public FeatureController {
 public:
  explicit Provisioning(const ProvisioningContext& context)
      : context_(context),
        cleans_up_on_eviction_(api::is_enabled(context.configuration, "CleanupProvisioningRequestsOnEviction")) {}

  void notice(const ObjectKey& key) override {
    const Document* object = context_.cache.find(key);
    if (key.kind == &kinds::admission_check && is_provisioning(context_.catalog.check(key.name))) {
      for (const api::Kind* kind : own_kinds) context_.watches.add({.kind = kind});
      is_on_ = are_checks_stale_ = true;
    } else if (key.kind == &kinds::provisioning_request_config) {
      configs_.erase(key.name);
      if (object != nullptr) {
        if (auto config = api::decode<Config>(at(object->json(), {"spec"}))) configs_[key.name] = std::move(*config);
      }
      are_checks_stale_ = true;
    } else if (key.kind == &kinds::provisioning_request || key.kind == &kinds::pod_template) {
      if (const std::string owner = object != nullptr ? workload_behind(*object) : ""; !owner.empty()) {
        const ObjectKey workload{&kinds::workload, key.namespace_, owner};
        if (context_.cache.find(workload) != nullptr) link(workload, key);
      }
      if (const auto it = users_.find(key); it != users_.end()) {
        for (const ObjectKey& workload : it->second) context_.workloads.mark(workload);
      }
    }
  }

  void notice(const CatalogChanges& changes) override {
    for (const std::string& name : changes.cluster_queues) {
      if (const api::ClusterQueue* queue = context_.catalog.cluster_queue(name))
        context_.catalog.set_provisioned_flavors(name, provisioned_flavors(*queue));
    }
  }

  void reconcile(WorkloadSnapshot& snapshot) override {
    if (!is_listed_) return;
    const WorkloadEntry& entry = snapshot.entry;
    std::set<ObjectKey> wanted;
    bool is_served = false;
    if (shows_reservation(snapshot)) {
      RequestCheck requests(context_, snapshot);
      for (const api::AdmissionCheckState& state : snapshot.workload->status.admission_checks) {
        const api::AdmissionCheck* check = context_.catalog.check(state.name);
        if (!is_provisioning(check)) continue;
        is_served = true;
        requests.serve(state, config_of(*check).value_or(nullptr), requests_in_use(entry));
      }
      wanted = std::move(requests).conclude();
    }
    if (is_served) objects_.try_emplace(entry.key());
    for (const ObjectKey& key : wanted) link(entry.key(), key);
    const auto known = objects_.find(entry.key());
    if (known == objects_.end()) return;
    std::erase_if(known->second, [&](const ObjectKey& key) {
      if (wanted.contains(key) || !clear_away(snapshot, key)) return false;
      users_[key].erase(entry.key());
      if (users_[key].empty()) users_.erase(key);
      return true;
    });
    if (known->second.empty() && !is_served) objects_.erase(known);
  }

  void step() override {
    if (!is_on_ ||
        !std::ranges::all_of(own_kinds, [&](const api::Kind* kind) { return context_.watches.is_listed(*kind); }))
      return;
    if (!std::exchange(is_listed_, true)) {
      for (const auto& [key, entry] : context_.workloads.entries()) {
        if (entry.reservation()) context_.workloads.mark(key);
      }
    }
    if (!std::exchange(are_checks_stale_, false)) return;
    for (const auto& [name, check] : context_.catalog.checks()) {
      if (is_provisioning(&check)) show_activity(check);
    }
    for (const auto& [workload, objects] : objects_) context_.workloads.mark(workload);
  }

 private:
  /// Only then are the checks in its status those of this reservation.
  static bool shows_reservation(const WorkloadSnapshot& snapshot) {
    const WorkloadEntry& entry = snapshot.entry;
    return entry.role() != Role::on_worker && entry.keeps_quota() && snapshot.object != nullptr &&
           snapshot.workload->status.admission.has_value();
  }

  /// Every request of a running elastic job has brought nodes for some of its pods.
  [[nodiscard]] std::vector<ObjectKey> requests_in_use(const WorkloadEntry& entry) const {
    std::vector<ObjectKey> keys;
    const auto known = objects_.find(entry.key());
    if (!runs_elastically(entry) || known == objects_.end()) return keys;
    std::ranges::copy_if(known->second, std::back_inserter(keys),
                         [](const ObjectKey& key) { return key.kind == &kinds::provisioning_request; });
    return keys;
  }

  /// The running job that a replaced slice was a part of, or null.
  [[nodiscard]] const WorkloadEntry* heir_of(const WorkloadSnapshot& snapshot) const {
    if (!snapshot.entry.is_superseded()) return nullptr;
    const std::string& origin =
        api::value_of(snapshot.workload->metadata.annotations, api::annotations::workload_slice_name);
    for (const auto& [key, entry] : context_.workloads.entries()) {
      if (runs_elastically(entry) && entry.key().namespace_ == snapshot.entry.key().namespace_ &&
          entry.elastic()->origin == origin)
        return &entry;
    }
    return nullptr;
  }

  /// A replaced slice may be deleted long before its pods end, so its request goes to the slice that has their quota.
  void bequeath(const ObjectKey& key, const Document& request, const WorkloadEntry& heir) {
    if (context_.cache.is_busy(key)) return;
    Json owner = controller_reference(request.json());
    owner["name"] = heir.key().name;
    owner["uid"] = heir.workload_uid();
    context_.cache.send(patch_write(key, request.json(), {{"metadata", {{"ownerReferences", Json::array({owner})}}}}));
  }

  void link(const ObjectKey& workload, const ObjectKey& object) {
    objects_[workload].insert(object);
    users_[object].insert(workload);
  }

  /// Deletes a request or template that the workload has no use for, once that is certain. Says whether the workload
  /// is done with it. What belongs to a request, or to a Workload that is gone, is left to the garbage collector.
  bool clear_away(const WorkloadSnapshot& snapshot, const ObjectKey& key) {
    ObjectCache& cache = context_.cache;
    const Document* object = cache.find(key);
    if (snapshot.object == nullptr || object == nullptr || object->is_deleting() ||
        !is_controlled_by(*object, *snapshot.object)) {
      return true;
    }
    const WorkloadEntry& entry = snapshot.entry;
    if (key.kind == &kinds::provisioning_request) {
      if (runs_elastically(entry)) return false;
      if (const WorkloadEntry* heir = heir_of(snapshot)) {
        bequeath(key, *object, *heir);
        return false;
      }
    }
    // An eviction that is not recorded yet may be forgotten in a restart, and the job then goes on.
    const bool is_evicted = !entry.reservation() || (entry.is_evicting() && snapshot.must_stop());
    const bool is_useless = !snapshot.workload->spec.active && is_spent(object->json());
    const bool is_due =
        entry.ending() || shows_reservation(snapshot) || (is_evicted && (cleans_up_on_eviction_ || is_useless));
    if (is_due && !cache.is_busy(key)) cache.send(remove_write(key, object->json()));
    return false;
  }

  [[nodiscard]] Result<const Config*> config_of(const api::AdmissionCheck& check) const {
    const auto& reference = check.spec.parameters;
    if (!reference || reference->api_group != api::kueue_group ||
        reference->kind != kinds::provisioning_request_config.name) {
      return fail(fmt::format("spec.parameters must name a ProvisioningRequestConfig of {}", api::kueue_group));
    }
    if (const auto it = configs_.find(reference->name); it != configs_.end()) return &it->second;
    std::vector<std::string_view> names;
    names.reserve(configs_.size());
    for (const auto& [name, config] : configs_) names.emplace_back(name);
    return fail(fmt::format("ProvisioningRequestConfig \"{}\" does not exist{}", reference->name,
                            api::did_you_mean(reference->name, names)));
  }

  void show_activity(const api::AdmissionCheck& check) {
    const ObjectKey key{&kinds::admission_check, "", check.metadata.name};
    const Document* object = context_.cache.find(key);
    if (object == nullptr || context_.cache.is_busy(key)) return;  // It is noticed again when it is free.
    const Result<const Config*> config = config_of(check);
    api::AdmissionCheckStatus status = check.status;
    set_active(status.conditions, check.metadata,
               config ? Activity{true, "Active", "The admission check is active"}
                      : Activity{false, "BadParametersRef", config.error().message},
               context_.now);
    if (status == check.status) return;
    if (auto write = status_write(key, object->json(), api::encode(status))) context_.cache.send(std::move(*write));
  }

  [[nodiscard]] std::vector<std::string> provisioned_flavors(const api::ClusterQueue& queue) const {
    std::vector<std::string> flavors;
    for (const api::AdmissionCheckStrategyRule& rule : queue.spec.admission_checks_strategy.admission_checks) {
      if (!is_provisioning(context_.catalog.check(rule.name))) continue;
      for (const api::ResourceGroup& group : queue.spec.resource_groups) {
        for (const api::FlavorQuotas& flavor : group.flavors) {
          if (rule.on_flavors.empty() || std::ranges::count(rule.on_flavors, flavor.name) > 0)
            flavors.push_back(flavor.name);
        }
      }
    }
    return flavors;
  }

  ProvisioningContext context_;
  bool cleans_up_on_eviction_;
  bool is_on_ = false;
  bool is_listed_ = false;
  bool are_checks_stale_ = false;
  std::map<std::string, Config> configs_;
  /// By Workload: the requests and templates that it owns or wants. Has every workload that a check is working on.
  std::map<ObjectKey, std::set<ObjectKey>> objects_;
  /// The same links the other way.
  std::map<ObjectKey, std::set<ObjectKey>> users_;
};

}  // namespace

std::unique_ptr<FeatureController> make_provisioning_controller(const ProvisioningContext& context) {
  return std::make_unique<Provisioning>(context);
}

}  // namespace berth::control
