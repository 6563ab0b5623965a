// The routes of FleetApi that change a queue or a cluster, and what all actions share.

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/base/zone.h"
#include "common/json/patch.h"
#include "hub/rest/fleet_api.h"

namespace berth::rest {
namespace {

using namespace std::chrono_literals;
namespace kinds = api::kinds;

Json body_of(const Call& call) { return parse_json(call->request.body).value_or(Json()); }

net::Response refusal_of(const control::WriteResult& result) {
  return failure(result.status == 0 ? 503 : result.status, result.message);
}

net::Response no_such_cluster(const std::string& name) {
  return failure(404, fmt::format(R"(there is no cluster "{:.253}")", name));
}

/// An absent field of the spec has the value that it has here.
bool would_change(const Json& object, const Json& patch) {
  Json before = {{"spec", {{"active", true}, {"stopPolicy", "None"}}}};
  api::apply_merge_patch(before, object);
  Json after = before;
  api::apply_merge_patch(after, patch);
  return after != before;
}

std::string jobs_there(std::int64_t count) { return fmt::format("{} job{}", count, count == 1 ? "" : "s"); }

}  // namespace

bool is_in_time(const Call& call) {
  const std::string text = call->parameter("notAfter");
  const Result<Time> limit = text.empty() ? never : parse_time(text);
  if (limit && system::now() <= *limit) return true;
  call->respond(limit ? failure(504, "nothing was done, as the hub came to this only after its time limit, " + text)
                      : failure(400, "notAfter: " + limit.error().message));
  return false;
}

bool is_as_expected(const Call& call, const Json& current) {
  const Json body = body_of(call);
  const Json& expected = at(body, {"expect"});
  if (!expected.is_null() && !expected.is_object()) {
    call->respond(failure(400, "expect: must be an object"));
    return false;
  }
  std::vector<std::string> differences;
  for (const auto& item : expected.items()) {
    if (!current.contains(item.key())) {
      call->respond(failure(400, fmt::format(R"(expect: there is no field "{:.40}")", item.key())));
      return false;
    }
    if (current[item.key()] != item.value())
      differences.push_back(fmt::format("{} is now {}", item.key(), dump(current[item.key()])));
  }
  if (differences.empty()) return true;
  Json status = kube::failure_status(409, fmt::format("nothing was done, as {}", fmt::join(differences, ", and ")));
  make_at(status, {"details", "current"}) = current;
  call->respond(net::json_response(409, dump(status)));
  return false;
}

void FleetApi::respond_done(const Asked& asked, const Deed& deed) {
  const Json answer = {{"action", deed.action}, {"target", deed.target}, {"isChanged", true}};
  record(
      asked->user, deed.action, deed.target,
      [call = asked->call, text = dump(answer)] { call->respond(net::json_response(200, text)); },
      deed.job ? model().workloads.find(*deed.job) : nullptr);
}

void FleetApi::carry_out(const Asked& asked, control::Write write, const Deed& deed) {
  if (!asked->call->is_open() || !is_in_time(asked->call)) return;
  home_.write(std::move(write), lifetime_.guard([this, asked, deed](const control::WriteResult& result) {
    result.is_ok() ? respond_done(asked, deed) : asked->call->respond(refusal_of(result));
  }));
}

void FleetApi::change(const Asked& asked, const api::ObjectKey& key, const Json& patch, const Deed& deed) {
  // The hub's own copy may lack the action before this one.
  auto on_read = [this, asked, key, patch, deed](const control::WriteResult& result) {
    if (!result.object) return asked->call->respond(refusal_of(result));
    if (would_change(*result.object, patch))
      return carry_out(asked, {.verb = control::Verb::merge_patch, .key = key, .body = dump(patch)}, deed);
    const Json answer = {
        {"action", "Nothing changed, as " + deed.needless}, {"target", deed.target}, {"isChanged", false}};
    asked->call->respond(net::json_response(200, dump(answer)));
  };
  home_.write({.verb = control::Verb::get, .key = key}, lifetime_.guard(std::move(on_read)));
}

void FleetApi::set_stop_policy(const Asked& asked) {
  require(asked, access_to("patch", kinds::cluster_queue, "", asked->name), [this, asked] {
    constexpr std::string_view policies[] = {"None", "Hold", "HoldAndDrain"};
    const std::string policy = string_at(body_of(asked->call), {"stopPolicy"});
    if (std::ranges::count(policies, policy) == 0) {
      return asked->call->respond(
          failure(400, "stopPolicy: must be None, Hold or HoldAndDrain" + api::did_you_mean(policy, policies)));
    }
    const api::ClusterQueue* queue = model().catalog.cluster_queue(asked->name);
    if (queue != nullptr && !is_as_expected(asked->call, {{"stopPolicy", api::name_of(queue->spec.stop_policy)}}))
      return;
    const auto [action, needless] = policy == "None"   ? std::pair("Released", "it is not held")
                                    : policy == "Hold" ? std::pair("Held", "it is held already")
                                                       : std::pair("Held and drained", "it is drained already");
    change(asked, {&kinds::cluster_queue, "", asked->name}, {{"spec", {{"stopPolicy", policy}}}},
           {action, "ClusterQueue " + asked->name, needless});
  });
}

void FleetApi::set_maintenance(const Asked& asked) {
  const Json body = body_of(asked->call);
  const char* verb = string_at(body, {"action"}) == "remove" ? "delete" : "patch";
  require(asked, access_to(verb, kinds::multi_kueue_cluster, "", asked->name), [this, asked, body] {
    constexpr std::string_view actions[] = {"cordon", "uncordon", "drain", "forget", "remove", "clear-node"};
    const Call& call = asked->call;
    const std::string& action = string_at(body, {"action"});
    if (std::ranges::count(actions, action) == 0) {
      return call->respond(failure(400, "action: must be cordon, uncordon, drain, forget, remove or clear-node" +
                                            api::did_you_mean(action, actions)));
    }
    // Null also for one so new that the hub has not seen it, which the home then knows better.
    const Json cluster = overview::cluster_row(fleet_.hub, asked->name);
    if (!cluster.is_null() && !is_as_expected(call, cluster)) return;
    if (action == "clear-node") return clear_node(asked, string_at(body, {"node"}));
    if (action == "remove") return remove_cluster(asked, cluster);
    const auto amend = [&](const Json& spec, const std::string& done, const std::string& needless) {
      change(asked, {&kinds::multi_kueue_cluster, "", asked->name}, {{"spec", spec}},
             {done, "MultiKueueCluster " + asked->name, needless});
    };
    if (action == "cordon") {
      return amend({{"cordoned", true}, {"drainDeadline", nullptr}},
                   at(cluster, {"drainDeadline"}).is_null() ? "Cordoned" : "Cordoned, and called the drain off",
                   "it is cordoned already");
    }
    if (action == "uncordon") {
      return amend({{"cordoned", nullptr}, {"drainDeadline", nullptr}, {"forgotten", nullptr}}, "Uncordoned",
                   "it is not cordoned");
    }
    if (action == "forget") {
      if (bool_at(cluster, {"isConnected"}) == true && int_at(cluster, {"stranded"}) == 0) {
        return call->respond(failure(
            409, fmt::format("cluster {0} is connected, so it is not lost; `berthctl drain {0} --deadline 0s` moves "
                             "its jobs without running them twice",
                             asked->name)));
      }
      return amend({{"forgotten", true}}, "Forgot", "it is forgotten already");
    }
    const Time now = system::now();
    const Result<Time> end = parse_moment(string_at(body, {"deadline"}), Tense::future, Zone::named("").value(), now);
    if (!end || *end < now || *end > now + 24h * 365)
      return call->respond(
          failure(400, "deadline: must be a duration such as 0s or 2h, or a time, within the next year"));
    const std::string deadline = format_time(std::chrono::ceil<std::chrono::seconds>(*end));
    amend({{"cordoned", true}, {"drainDeadline", deadline}}, "Began to drain by " + deadline,
          "it has that deadline already");
  });
}

void FleetApi::remove_cluster(const Asked& asked, const Json& cluster) {
  if (cluster.is_null()) return asked->call->respond(no_such_cluster(asked->name));
  if (bool_at(cluster, {"isConnected"}) == true)
    return asked->call->respond(
        failure(409, fmt::format("cluster {} is connected; drain it, and uninstall its agent first", asked->name)));
  if (const std::int64_t placed = int_at(cluster, {"placed"}).value_or(0); placed > 0)
    return asked->call->respond(
        failure(409, fmt::format("cluster {} still has {}; forget it first", asked->name, jobs_there(placed))));
  carry_out(asked, {.verb = control::Verb::remove, .key = {&kinds::multi_kueue_cluster, "", asked->name}},
            {"Removed", "MultiKueueCluster " + asked->name});
}

void FleetApi::clear_node(const Asked& asked, const std::string& node) {
  const ClusterName cluster(asked->name);
  if (!fleet_.hub.registry().contains(cluster)) return asked->call->respond(no_such_cluster(asked->name));
  const hub::Worker& worker = fleet_.hub.workers().at(cluster);
  if (!worker.is_connected())
    return asked->call->respond(failure(503, fmt::format("cluster {} is not connected", cluster)));
  if (std::ranges::count(worker.avoided_nodes, node, &protocol::AvoidedNode::name) == 0) {
    return asked->call->respond(
        failure(404, fmt::format(R"(node: cluster {} avoids no node "{:.253}"; `berthctl doctor` lists those that are)",
                                 cluster, node)));
  }
  if (!is_in_time(asked->call)) return;
  fleet_.hub.workers().send(worker, protocol::ClearNode{node});
  fleet_.wake();
  respond_done(asked, {"Cleared node " + node, "MultiKueueCluster " + cluster});
}

std::string FleetApi::takeover_warning(const std::string& name) {
  const Json cluster = overview::cluster_row(fleet_.hub, name);
  if (bool_at(cluster, {"hasJoined"}) != true) return "";
  const std::int64_t placed = int_at(cluster, {"placed"}).value_or(0);
  return fmt::format(
      "The name {} is in use, by a cluster that is {} and has {}. An agent that joins with a new token shuts the "
      "present one out.{}",
      name, bool_at(cluster, {"isConnected"}) == true ? "connected" : "not connected", jobs_there(placed),
      placed > 0 ? " If it is on another cluster, the hub loses touch with the jobs there." : "");
}

}  // namespace berth::rest
