#include "e2e/simulator/pod_jobs.h"

#include <algorithm>

#include "common/api/pod.h"
#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"
#include "common/jobs/index_set.h"
#include "common/json/patch.h"
#include "e2e/simulator/manifests.h"

namespace berth::simulator {
namespace {

/// Stands for the five minutes for which a pod tolerates an unreachable node.
constexpr Duration toleration = 20s;
constexpr int killed = 143;

bool is_indexed(const Json& job) { return string_at(job, {"spec", "completionMode"}) == "Indexed"; }
bool is_suspended(const Json& job) { return bool_at(job, {"spec", "suspend"}) == true; }
std::int64_t count_in(const Json& status, std::string_view name) { return int_at(status, {name}).value_or(0); }

Json status_with(Json state, const std::string& phase) {
  const bool is_ready = state.contains("running");
  Json status = {{"phase", phase}};
  status["containerStatuses"].push_back({{"name", "main"}, {"image", "busybox"}, {"state", std::move(state)}});
  status["conditions"].push_back({{"type", "Ready"}, {"status", is_ready ? "True" : "False"}});
  return {{"status", std::move(status)}};
}

Json finalizers(Json list) { return {{"metadata", {{"finalizers", std::move(list)}}}}; }

}  // namespace

PodJobs::PodJobs(World& world, ApiServer& server, std::list<Run>& runs, Callbacks callbacks)
    : scheduler(server), world_(world), server_(server), runs_(runs), callbacks_(std::move(callbacks)) {
  server_.on_change = [this](const control::Change& change) { notice(change); };
}

void PodJobs::notice(const control::Change& change) {
  const Json& object = *change.object;
  if (change.key.kind == &api::kinds::job && string_at(object, {"spec", "managedBy"}).empty() &&
      !jobs::annotation(object, script::has_pods).empty()) {
    const std::string& uid = string_at(object, {"metadata", "uid"});
    jobs_[uid].key = change.key;
    return schedule(uid);
  }
  const auto it = pods_.find(change.key);
  if (it == pods_.end()) return;
  Pod& pod = it->second;
  pod.is_orphan = jobs::controller_of(object).is_null();
  if ((change.is_removal || !at(object, {"metadata", "deletionTimestamp"}).is_null()) &&
      !std::exchange(pod.is_deleting, true))
    notice_deletion(change.key, pod);
  schedule(pod.job_uid);
  if (scheduler.has_nodes() && pod.node.empty() && pod.is_alive)
    world_.after(world_.pick(1ms, 20ms), [this] { bind_pods(); });
}

void PodJobs::notice_deletion(const api::ObjectKey& key, Pod& pod) {
  if (dead_nodes_.contains(pod.node)) return;
  if (pod.is_alive && !pod.run->told_to_stop) {
    pod.run->told_to_stop = world_.now();
    world_.trace(server_.name(), "stopping " + pod.run->job);
    if (!pod.run->result) callbacks_.on_stop(*pod.run);
  }
  world_.after(pod.is_ready && pod.is_alive ? pod.stop_time : 5ms, [this, key] {
    if (dead_nodes_.contains(pods_.at(key).node)) return;
    end_pod(key, killed);
    server_.patch(key, finalizers(nullptr));
  });
}

void PodJobs::schedule(const std::string& uid) {
  if (!std::exchange(jobs_.at(uid).is_due, true)) world_.after(world_.pick(1ms, 60ms), [this, uid] { sync(uid); });
}

void PodJobs::sync(const std::string& uid) {
  Job& known = jobs_.at(uid);
  known.is_due = false;
  const Json job = server_.get(known.key);
  const bool is_there = string_at(job, {"metadata", "uid"}) == uid;
  if (is_there && true_condition(job, "Complete") == nullptr && true_condition(job, "Failed") == nullptr) {
    Json status = count_ends(uid, job);
    std::optional<bool> result;
    if (count_in(status, "succeeded") >= int_at(job, {"spec", "completions"})) result = true;
    if (count_in(status, "failed") > int_at(job, {"spec", "backoffLimit"}).value_or(6)) result = false;
    if (true_condition(job, "SuccessCriteriaMet") != nullptr) result = true;
    if (true_condition(job, "FailureTarget") != nullptr) result = false;
    if (result && known.run == nullptr)
      known.run = &runs_.emplace_back(
          Run{server_.name(), known.key.namespace_, known.key.name, is_hubs(job), 0, 0, world_.now()});
    if (result) known.run->result = result;
    if (result || at(job, {"metadata", "deletionTimestamp"}).is_null())
      scale(uid, job, status, !result && !is_suspended(job));
    show(uid, job, std::move(status), result);
  }
  for (const auto& [key, pod] : pods_) {
    if (pod.job_uid == uid && pod.run->pods == 0 && !pod.run->end) pod.run->end = world_.now();
  }
  if (known.run != nullptr && known.run->pods == 0 && !known.run->end) known.run->end = world_.now();
}

Json PodJobs::count_ends(const std::string& uid, const Json& job) {
  const Json& before = at(job, {"status"});
  std::int64_t succeeded = count_in(before, "succeeded");
  std::int64_t failed = count_in(before, "failed");
  jobs::IndexSet completed = jobs::IndexSet::parse(string_at(before, {"completedIndexes"}));
  for (auto& [key, pod] : pods_) {
    if (pod.job_uid != uid || pod.is_orphan || !(pod.exit_code || pod.is_deleting) ||
        !std::exchange(pod.is_tracked, false))
      continue;
    ++(pod.exit_code == 0 ? succeeded : failed);
    if (pod.exit_code != 0 || !is_indexed(job)) continue;
    completed.insert(pod.index);
    pod.run->finished_indexes.insert(pod.index);
  }
  Json status = Json::object();
  if (is_indexed(job)) succeeded = completed.count_below(int_at(job, {"spec", "completions"}).value_or(0));
  if (succeeded > 0) status["succeeded"] = succeeded;
  if (succeeded > 0 && is_indexed(job)) status["completedIndexes"] = completed.str();
  if (failed > 0) status["failed"] = failed;
  return status;
}

void PodJobs::scale(const std::string& uid, const Json& job, const Json& status, bool wants_pods) {
  jobs::IndexSet taken = jobs::IndexSet::parse(string_at(status, {"completedIndexes"}));
  std::int64_t room = std::min(int_at(job, {"spec", "parallelism"}).value_or(1),
                               int_at(job, {"spec", "completions"}).value_or(1) - count_in(status, "succeeded"));
  for (auto& [key, pod] : pods_) {
    if (pod.job_uid != uid || pod.is_orphan || !pod.is_tracked) continue;
    --room;
    taken.insert(pod.index);
    if (wants_pods) continue;
    pod.is_tracked = false;
    server_.remove(key);
  }
  for (; wants_pods && room > 0 && make_pod(uid, job, taken.first_missing(0)); --room)
    taken.insert(taken.first_missing(0));
}

void PodJobs::add_endless_nodes() {
  for (int number = 0; !has_nodes_ && number < node_count; ++number) {
    Json node = manifest(api::kinds::node, node_name(number));
    node["metadata"]["labels"] = {{"gpu", "a100"}};
    server_.create(node);
    server_.patch(key_of(node), R"({"status": {"allocatable": {"cpu": "100"}}})"_json);
  }
  has_nodes_ = true;
}

std::string PodJobs::choose_node(const Json& spec) {
  add_endless_nodes();
  const api::PodSpec typed = api::decode<api::PodTemplate>({{"spec", spec}}).value().spec;
  if (flavors_without_nodes.contains(api::value_of(typed.node_selector, "gpu"))) return "";
  for (int number = 0; number < node_count; ++number) {
    const std::optional<api::NodeSelector>& required = typed.affinity.node_affinity.required;
    if (!dead_nodes_.contains(node_name(number)) && (!required || matches(*required, {}, node_name(number))))
      return node_name(number);
  }
  return "";
}

bool PodJobs::make_pod(const std::string& uid, const Json& job, std::int64_t index) {
  Job& known = jobs_.at(uid);
  const api::ObjectKey key{&api::kinds::pod, known.key.namespace_,
                           fmt::format("{}-{}-{}", known.key.name, index, ++last_pod_)};
  if (!refusal.empty()) {
    Json event = manifest(api::kinds::event, key.name, nullptr, key.namespace_);
    event.update({{"type", "Warning"}, {"reason", "FailedCreate"}, {"message", refusal}});
    event["involvedObject"] = {{"kind", "Job"}, {"namespace", key.namespace_}, {"name", known.key.name}, {"uid", uid}};
    server_.create(event);
    world_.after(30s, [this, uid] { schedule(uid); });
    return false;
  }
  Json object = at(job, {"spec", "template"});
  api::apply_merge_patch(object, manifest(api::kinds::pod, key.name, nullptr, key.namespace_));
  object["metadata"]["finalizers"] = Json::array({kubelet_finalizer});
  object["metadata"]["ownerReferences"].push_back(
      api::encode(api::OwnerReference{"batch/v1", "Job", known.key.name, uid, true, true}));
  Json& cpu = object["spec"]["containers"][0]["resources"]["requests"]["cpu"];
  const std::int64_t millicores = api::Quantity::parse(string_at(cpu, {})).value().milli();
  if (!forced_cpu.empty()) cpu = forced_cpu;
  const std::string node = scheduler.has_nodes() ? "" : choose_node(object["spec"]);
  if (!node.empty()) object["spec"]["nodeName"] = node;
  if (const control::WriteResult made = server_.create(object); !made.is_ok()) world_.violate(made.message);

  const bool is_first = known.run == nullptr || known.run->end || known.run->told_to_stop;
  if (is_first)
    known.run = &runs_.emplace_back(
        Run{server_.name(), key.namespace_, known.key.name, is_hubs(job), 0, millicores, world_.now()});
  ++known.run->pods;
  if (is_indexed(job)) known.run->started_indexes.insert(index);
  pods_[key] = {.job_uid = uid,
                .node = node,
                .index = index,
                .run = known.run,
                .stop_time = parse_duration(jobs::annotation(job, script::stop_time)).value_or(10ms)};
  world_.trace(server_.name(), "running " + key.name);
  (is_first ? callbacks_.on_start : callbacks_.on_growth)(*known.run);
  world_.after(world_.pick(20ms, 400ms),
               [this, key, job] { scheduler.has_nodes() ? bind_pods() : start_pod(key, job); });
  return true;
}

void PodJobs::bind_pods() {
  for (auto& [key, pod] : pods_) {
    if (!pod.node.empty() || !pod.is_alive || pod.is_deleting) continue;
    const api::PodSpec spec = api::decode<api::PodTemplate>(server_.get(key)).value().spec;
    if (!spec.scheduling_gates.empty()) continue;
    pod.node = scheduler.take(spec, pod.run->millicores_per_pod);
    const Json job = server_.get(jobs_.at(pod.job_uid).key);
    if (!pod.node.empty()) {
      world_.trace(server_.name(), fmt::format("{} is bound to {}", key.name, pod.node));
      server_.patch(key, {{"spec", {{"nodeName", pod.node}}}});
      world_.after(world_.pick(20ms, 400ms), [this, key = key, job] { start_pod(key, job); });
    } else if (!std::exchange(pod.is_unschedulable, true)) {
      callbacks_.on_unschedulable(*pod.run);
      start_pod(key, job);
    }
  }
}

void PodJobs::start_pod(const api::ObjectKey& key, const Json& job) {
  Pod& pod = pods_.at(key);
  if (!pod.is_alive || pod.is_deleting) return;
  if (pod.node.empty()) {
    server_.patch(key, R"({"status": {"phase": "Pending", "conditions": [
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/4 nodes are available"}]}})"_json);
    return;
  }
  if (!waiting_reason.empty()) {
    server_.patch(key, status_with({{"waiting", {{"reason", waiting_reason}}}}, "Pending"));
    return;
  }
  pod.is_ready = true;
  server_.patch(key, status_with({{"running", Json::object()}}, "Running"));
  const auto fault = faulty_nodes.find(pod.node);
  const Result<Duration> run_time =
      fault != faulty_nodes.end() ? 1s : parse_duration(jobs::annotation(job, script::run_time));
  const int exit_code = fault != faulty_nodes.end()                    ? fault->second
                        : jobs::annotation(job, script::fails).empty() ? 0
                                                                       : 1;
  if (!run_time) return;
  world_.after(*run_time + world_.pick(0ms, 500ms), [this, key, exit_code] {
    if (!pods_.at(key).is_deleting) end_pod(key, exit_code);
  });
}

void PodJobs::end_pod(const api::ObjectKey& key, int exit_code) {
  Pod& pod = pods_.at(key);
  if (!std::exchange(pod.is_alive, false)) return;
  --pod.run->pods;
  pod.exit_code = exit_code;
  scheduler.give_back(pod.node, pod.run->millicores_per_pod);
  if (scheduler.has_nodes()) world_.after(1ms, [this] { bind_pods(); });
  if (pod.run->pods == 0 && pod.run->told_to_stop) pod.run->end = world_.now();
  world_.trace(server_.name(), fmt::format("{} has ended with {}", key.name, exit_code));
  server_.patch(key, status_with({{"terminated", {{"exitCode", exit_code}}}}, exit_code == 0 ? "Succeeded" : "Failed"));
  // Kubernetes gives a pod that has ended no grace period.
  server_.patch(key, finalizers(nullptr));
  schedule(pod.job_uid);
}

void PodJobs::show(const std::string& uid, const Json& job, Json status, std::optional<bool> result) {
  std::int64_t active = 0;
  std::int64_t ready = 0;
  std::int64_t terminating = 0;
  for (const auto& [key, pod] : pods_) {
    if (pod.job_uid != uid || pod.is_orphan || pod.exit_code) continue;
    ++(pod.is_deleting ? terminating : active);
    ready += !pod.is_deleting && pod.is_ready && pod.is_alive ? 1 : 0;
  }
  const Json& before = at(job, {"status"});
  if (active > 0) status["active"] = active;
  status["ready"] = ready;
  if (!jobs::annotation(job, script::hides_terminating).empty()) terminating = 0;
  status["terminating"] = terminating;
  if (!at(before, {"startTime"}).is_null()) status["startTime"] = before["startTime"];
  if (!is_suspended(job) || result) status.emplace("startTime", format_time(world_.now()));
  const auto add = [&](std::string_view type, bool holds) {
    const Json* earlier = holds ? true_condition(job, type) : nullptr;
    Json condition = {{"type", type}, {"status", holds ? "True" : "False"}};
    if (holds) condition["lastTransitionTime"] = format_time(world_.now());
    status["conditions"].push_back(earlier != nullptr ? *earlier : condition);
  };
  if (result) {
    add(*result ? "SuccessCriteriaMet" : "FailureTarget", true);
    if (active + terminating == 0) add(*result ? "Complete" : "Failed", true);
    if (active + terminating == 0 && *result) status["completionTime"] = format_time(world_.now());
  } else if (is_suspended(job) || before.contains("conditions")) {
    add("Suspended", is_suspended(job));
  }
  const Json patch = api::make_merge_patch(before.is_object() ? before : Json::object(), status);
  if (patch.empty()) return;
  // Deleting the last pod may have ended a deletion of the Job.
  const control::WriteResult written = server_.patch(jobs_.at(uid).key, {{"status", patch}});
  if (!written.is_ok() && written.status != 404)
    world_.violate("the Job controller's status was refused: " + written.message);
}

void PodJobs::kill_node(const std::string& node) {
  if (!has_nodes_ || !dead_nodes_.insert(node).second) return;
  world_.trace(server_.name(), node + " dies");
  server_.patch({&api::kinds::node, "", node},
                R"({"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]}})"_json);
  for (auto& [key, pod] : pods_) {
    if (pod.node != node || !std::exchange(pod.is_alive, false)) continue;
    --pod.run->pods;
    schedule(pod.job_uid);
    world_.after(toleration, [this, key = key] {
      server_.patch(
          key,
          R"({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager"}]}})"_json);
      server_.remove(key);
    });
  }
}

void PodJobs::remove_node(const std::string& node) {
  if (!dead_nodes_.contains(node)) return;
  server_.remove({&api::kinds::node, "", node});
  for (auto& [key, pod] : pods_) {
    if (pod.node != node) continue;
    if (!pod.exit_code) pod.exit_code = killed;
    server_.patch(key, finalizers(nullptr));
    server_.remove(key);
    schedule(pod.job_uid);
  }
}

void PodJobs::finish(const std::string& job, int exit_code) {
  for (const auto& [key, pod] : pods_) {
    if (pod.run->job == job && pod.is_ready && !pod.is_deleting) end_pod(key, exit_code);
  }
}

std::string PodJobs::nodes_of(const std::string& job) const {
  std::string nodes;
  for (const auto& [key, pod] : pods_) {
    if (pod.run->job == job && pod.is_alive) nodes += (nodes.empty() ? "" : ",") + pod.node;
  }
  return nodes;
}

}  // namespace berth::simulator
