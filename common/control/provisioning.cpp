#include "common/control/provisioning.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/api/text.h"
#include "common/control/next_write.h"
#include "common/control/provisioning_request.h"
#include "common/control/site.h"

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

bool runs_elastically(const Entry& entry) { return entry.elastic && entry.is_reserved() && entry.hold->admitted_at; }

/// The name of the Workload that controls the object, which may be a deleted one; or empty.
std::string workload_behind(const Document& object) {
  const Json& owner = controller_reference(object.json());
  const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
  return kind == &kinds::workload ? string_at(owner, {"name"}) : "";
}

/// One look at one workload that holds quota: makes its requests, and writes their answers to its checks.
class Look {
 public:
  Look(Site& site, const Subject& subject) : site_(site), mirror_(site.mirror()), subject_(subject) {}

  /// `config` is null if the check's is missing. `inherited` are the requests of an elastic job's earlier slices.
  void serve(const api::AdmissionCheckState& before, const Config* config, const std::vector<ObjectKey>& inherited) {
    const ObjectKey key = key_for(kinds::provisioning_request, request_name(subject_.entry.key.name, before));
    wanted_.insert(key);
    // A verdict stays until the eviction that follows it has reset the check.
    if (before.state == CheckState::retry || before.state == CheckState::rejected) return;
    api::AdmissionCheckState check = before;
    if (before.state == CheckState::ready) {
      follow_granted(check, key, config);
      for (const ObjectKey& earlier : inherited) {
        if (check.state == CheckState::ready) follow_granted(check, earlier, config);
      }
    } else if (is_admitted()) {
      // The check was added to its queue later. Its pods would use no new nodes, and a failure would stop them.
      wanted_.erase(key);
      check.state = CheckState::ready;
      check.message = "the workload was admitted before this check applied";
    } else if (config == nullptr) {
      check.message = "the check is not active";
    } else if (const auto pods = requested_pods(site_.catalog(), subject_, *config); !pods) {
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
      check.last_transition_time = std::chrono::floor<std::chrono::seconds>(site_.now());
      notices_.push_back(
          notice("AdmissionCheckUpdated",
                 fmt::format("Admission check {} went from {} to {}{}{}", check.name, api::name_of(before.state),
                             api::name_of(check.state), check.message.empty() ? "" : ": ", check.message)));
    }
    changed_.admission_checks.push_back(std::move(check));
  }

  /// Returns the requests and templates that the workload is to have.
  std::set<ObjectKey> conclude() && {
    const ObjectKey& key = subject_.entry.key;
    if (changed_.admission_checks.empty() || mirror_.is_busy(key)) return std::move(wanted_);
    const Json changed = api::encode(changed_);
    Json status = at(subject_.object->json(), {"status"});
    for (Json& stored : status["admissionChecks"]) {
      for (const Json& check : array_at(changed, {"admissionChecks"})) {
        if (at(check, {"name"}) == at(stored, {"name"})) stored = check;
      }
    }
    if (auto write = status_write(key, subject_.object->json(), status))
      mirror_.send(std::move(*write), std::move(notices_));
    return std::move(wanted_);
  }

 private:
  [[nodiscard]] ObjectKey key_for(const api::Kind& kind, std::string name) const {
    return {&kind, subject_.entry.key.namespace_, std::move(name)};
  }

  [[nodiscard]] Notice notice(std::string reason, std::string message, bool is_warning = false) const {
    return {subject_.entry.key, subject_.object->uid(), std::move(reason), std::move(message), is_warning};
  }

  [[nodiscard]] bool is_admitted() const { return subject_.entry.hold->admitted_at.has_value(); }

  void complain(api::AdmissionCheckState& check, const ObjectKey& key, std::string_view why) {
    std::string message = fmt::format("{} \"{}\" cannot be written: {}", key.kind->name, key.name, why);
    if (std::exchange(check.message, message) != message) notices_.push_back(notice("FailedCreate", message, true));
  }

  /// The nodes are there, so a change to the config no longer replaces the request. Only bad news counts.
  void follow_granted(api::AdmissionCheckState& check, const ObjectKey& key, const Config* config) {
    const Document* request = mirror_.find(key);
    if (request == nullptr || !is_controlled_by(*request, *subject_.object)) return;
    for (const Json& pod_set : array_at(request->json(), {"spec", "podSets"}))
      wanted_.insert(key_for(kinds::pod_template, string_at(pod_set, {"podTemplateRef", "name"})));
    check = judge(check, request->json(), config != nullptr ? *config : Config{}, {}, is_admitted());
  }

  void ask(api::AdmissionCheckState& check, const ObjectKey& key, const Config& config,
           const std::vector<RequestedPods>& pods) {
    for (const RequestedPods& some : pods) wanted_.insert(key_for(kinds::pod_template, template_name(key.name, some)));
    if (const std::string* refusal = mirror_.refusal(key)) return complain(check, key, *refusal);
    const Document* request = mirror_.find(key);
    if (mirror_.is_busy(key) || (request != nullptr && request->is_deleting())) return;
    const Json wanted = make_request(subject_, key.name, config, pods);
    if (request != nullptr && workload_behind(*request) != subject_.entry.key.name) {
      return complain(check, key, "one of that name exists, and is not this Workload's");
    }
    if (request != nullptr &&
        (!is_controlled_by(*request, *subject_.object) || !request_agrees(request->json(), wanted))) {
      return mirror_.send(remove_write(key, request->json()));  // Its spec cannot be changed.
    }

    // The templates come first, and belong to the Workload until there is a request to take them over.
    bool are_templates_right = true;
    for (const RequestedPods& some : pods) {
      const std::string name = template_name(key.name, some);
      are_templates_right &= keep_template(check, key_for(kinds::pod_template, name), some,
                                           request != nullptr ? *request : *subject_.object);
    }
    if (request == nullptr && are_templates_right) {
      mirror_.send(create_write(key, wanted),
                   {notice("ProvisioningRequestCreated", fmt::format("Created ProvisioningRequest \"{}\"", key.name))});
    } else if (request != nullptr && (are_templates_right || is_spent(request->json()))) {
      check = judge(check, request->json(), config, pods, is_admitted());
    }
  }

  /// Says whether the template is as it should be. Whoever may write PodTemplates could else have the autoscaler make
  /// nodes that no quota covers, so what is found under the name is overwritten.
  bool keep_template(api::AdmissionCheckState& check, const ObjectKey& key, const RequestedPods& pods,
                     const Document& owner) {
    if (const std::string* refusal = mirror_.refusal(key)) complain(check, key, *refusal);
    const Document* stored = mirror_.find(key);
    if (mirror_.is_busy(key) || (stored != nullptr && stored->is_deleting())) return false;
    const Json wanted = make_template(key.name, pods, owner.json());
    if (stored == nullptr) {
      mirror_.send(create_write(key, wanted));
      return false;
    }
    const bool agrees = template_agrees(stored->json(), wanted);
    if (agrees && is_controlled_by(*stored, owner)) return true;
    Json mended = stored->json();
    mended["metadata"]["ownerReferences"] = at(wanted, {"metadata", "ownerReferences"});
    make_at(mended, {"metadata", "labels", api::labels::managed}) = "true";
    if (!agrees || !is_controlled_by(*stored, *subject_.object)) mended["template"] = at(wanted, {"template"});
    if (auto write = next_write(key, stored->json(), mended)) mirror_.send(std::move(*write));
    return false;
  }

  Site& site_;
  Mirror& mirror_;
  const Subject& subject_;
  std::set<ObjectKey> wanted_;
  api::WorkloadStatus changed_;
  std::vector<Notice> notices_;
};

class Provisioning final : public Keeper {
 public:
  explicit Provisioning(Site& site)
      : site_(site),
        cleans_up_on_eviction_(api::is_enabled(site.configuration(), "CleanupProvisioningRequestsOnEviction")) {}

  void notice(const ObjectKey& key) override {
    const Document* object = site_.mirror().find(key);
    if (key.kind == &kinds::admission_check && is_provisioning(site_.catalog().check(key.name))) {
      for (const api::Kind* kind : own_kinds) site_.watch({.kind = kind});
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
        if (site_.mirror().find(workload) != nullptr) link(workload, key);
      }
      if (const auto it = users_.find(key); it != users_.end()) {
        for (const ObjectKey& workload : it->second) mark(workload);
      }
    }
  }

  void notice(const CatalogChanges& changes) override {
    for (const std::string& name : changes.cluster_queues) {
      if (const api::ClusterQueue* queue = site_.catalog().cluster_queue(name))
        site_.engine().set_provisioned_flavors(name, provisioned_flavors(*queue));
    }
  }

  void tend(Subject& subject) override {
    if (!is_listed_) return;
    const Entry& entry = subject.entry;
    std::set<ObjectKey> wanted;
    bool is_served = false;
    if (shows_reservation(subject)) {
      Look look(site_, subject);
      for (const api::AdmissionCheckState& state : subject.workload->status.admission_checks) {
        const api::AdmissionCheck* check = site_.catalog().check(state.name);
        if (!is_provisioning(check)) continue;
        is_served = true;
        look.serve(state, config_of(*check).value_or(nullptr), requests_in_use(entry));
      }
      wanted = std::move(look).conclude();
    }
    if (is_served) objects_.try_emplace(entry.key);
    for (const ObjectKey& key : wanted) link(entry.key, key);
    const auto known = objects_.find(entry.key);
    if (known == objects_.end()) return;
    std::erase_if(known->second, [&](const ObjectKey& key) {
      if (wanted.contains(key) || !clear_away(subject, key)) return false;
      users_[key].erase(entry.key);
      if (users_[key].empty()) users_.erase(key);
      return true;
    });
    if (known->second.empty() && !is_served) objects_.erase(known);
  }

  void step() override {
    if (!is_on_ || !std::ranges::all_of(own_kinds, [&](const api::Kind* kind) { return site_.is_listed(*kind); }))
      return;
    if (!std::exchange(is_listed_, true)) {
      for (const auto& [key, entry] : site_.entries()) {
        if (entry.hold) mark(key);
      }
    }
    if (!std::exchange(are_checks_stale_, false)) return;
    for (const auto& [name, check] : site_.catalog().checks()) {
      if (is_provisioning(&check)) show_activity(check);
    }
    for (const auto& [workload, objects] : objects_) mark(workload);
  }

 private:
  /// Only then are the checks in its status those of this reservation.
  static bool shows_reservation(const Subject& subject) {
    const Entry& entry = subject.entry;
    return entry.role != Role::remote && entry.is_reserved() && subject.object != nullptr &&
           subject.workload->status.admission.has_value();
  }

  /// Every request of a running elastic job has brought nodes for some of its pods.
  [[nodiscard]] std::vector<ObjectKey> requests_in_use(const Entry& entry) const {
    std::vector<ObjectKey> keys;
    const auto known = objects_.find(entry.key);
    if (!runs_elastically(entry) || known == objects_.end()) return keys;
    std::ranges::copy_if(known->second, std::back_inserter(keys),
                         [](const ObjectKey& key) { return key.kind == &kinds::provisioning_request; });
    return keys;
  }

  /// The running job that a replaced slice was a part of, or null.
  [[nodiscard]] const Entry* heir_of(const Subject& subject) const {
    if (!subject.entry.is_superseded) return nullptr;
    const std::string& origin =
        api::value_of(subject.workload->metadata.annotations, api::annotations::workload_slice_name);
    for (const auto& [key, entry] : site_.entries()) {
      if (runs_elastically(entry) && entry.key.namespace_ == subject.entry.key.namespace_ &&
          entry.elastic->origin == origin)
        return &entry;
    }
    return nullptr;
  }

  /// A replaced slice may be deleted long before its pods end, so its request goes to the slice that has their quota.
  void bequeath(const ObjectKey& key, const Document& request, const Entry& heir) {
    if (site_.mirror().is_busy(key)) return;
    Json owner = controller_reference(request.json());
    owner["name"] = heir.key.name;
    owner["uid"] = heir.workload_uid;
    site_.mirror().send(patch_write(key, request.json(), {{"metadata", {{"ownerReferences", Json::array({owner})}}}}));
  }

  void mark(const ObjectKey& workload) {
    if (Entry* entry = site_.find(workload)) site_.mark(*entry);
  }

  void link(const ObjectKey& workload, const ObjectKey& object) {
    objects_[workload].insert(object);
    users_[object].insert(workload);
  }

  /// Deletes a request or template that the workload has no use for, once that is certain. Says whether the workload
  /// is done with it. What belongs to a request, or to a Workload that is gone, is left to the garbage collector.
  bool clear_away(const Subject& subject, const ObjectKey& key) {
    Mirror& mirror = site_.mirror();
    const Document* object = mirror.find(key);
    if (subject.object == nullptr || object == nullptr || object->is_deleting() ||
        !is_controlled_by(*object, *subject.object)) {
      return true;
    }
    const Entry& entry = subject.entry;
    if (key.kind == &kinds::provisioning_request) {
      if (runs_elastically(entry)) return false;
      if (const Entry* heir = heir_of(subject)) {
        bequeath(key, *object, *heir);
        return false;
      }
    }
    // An eviction that is not recorded yet may be forgotten in a restart, and the job then goes on.
    const bool is_evicted = !entry.hold || (entry.is_evicting() && subject.must_stop());
    const bool is_useless = !subject.workload->spec.active && is_spent(object->json());
    const bool is_due =
        entry.ending || shows_reservation(subject) || (is_evicted && (cleans_up_on_eviction_ || is_useless));
    if (is_due && !mirror.is_busy(key)) mirror.send(remove_write(key, object->json()));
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
    const Document* object = site_.mirror().find(key);
    if (object == nullptr || site_.mirror().is_busy(key)) return;  // It is noticed again when it is free.
    const Result<const Config*> config = config_of(check);
    api::AdmissionCheckStatus status = check.status;
    set_active(status.conditions, check.metadata,
               config ? Activity{true, "Active", "The admission check is active"}
                      : Activity{false, "BadParametersRef", config.error().message},
               site_.now());
    if (status == check.status) return;
    if (auto write = status_write(key, object->json(), api::encode(status))) site_.mirror().send(std::move(*write));
  }

  [[nodiscard]] std::vector<std::string> provisioned_flavors(const api::ClusterQueue& queue) const {
    std::vector<std::string> flavors;
    for (const api::AdmissionCheckStrategyRule& rule : queue.spec.admission_checks_strategy.admission_checks) {
      if (!is_provisioning(site_.catalog().check(rule.name))) continue;
      for (const api::ResourceGroup& group : queue.spec.resource_groups) {
        for (const api::FlavorQuotas& flavor : group.flavors) {
          if (rule.on_flavors.empty() || std::ranges::count(rule.on_flavors, flavor.name) > 0)
            flavors.push_back(flavor.name);
        }
      }
    }
    return flavors;
  }

  Site& site_;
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

std::unique_ptr<Keeper> make_provisioning_keeper(Site& site) { return std::make_unique<Provisioning>(site); }

}  // namespace berth::control
