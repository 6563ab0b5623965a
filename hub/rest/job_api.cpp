// The routes of FleetApi that are about one job.

#include <fmt/format.h>

#include "common/api/names.h"
#include "common/control/lifecycle/restore_hold.h"
#include "common/control/model/queueing.h"
#include "common/control/webhooks/review.h"
#include "common/control/webhooks/user_review.h"
#include "common/jobs/fields.h"
#include "common/json/patch.h"
#include "common/manifest/yaml.h"
#include "common/runtime/pod_requests.h"
#include "hub/overview/history.h"
#include "hub/overview/why.h"
#include "hub/rest/fleet_api.h"

namespace berth::rest {
namespace {

namespace kinds = api::kinds;
using control::ShownPhase;
using control::WorkloadEntry;

net::Response no_such_job(const FleetApi::Request& request, const control::ClusterModel& model) {
  std::vector<std::string_view> names;
  constexpr std::size_t most_compared = 5000;
  const auto& entries = model.workloads.entries();
  for (auto it = model.workloads.first_in(request.namespace_);
       it != entries.end() && it->second.key().namespace_ == request.namespace_ && names.size() < most_compared; ++it) {
    if (it->second.summary().is_listed) names.emplace_back(public_name(it->second));
  }
  return failure(404, fmt::format(R"(namespace "{:.63}" has no queued job called "{:.253}"{})", request.namespace_,
                                  request.name, api::did_you_mean(request.name, names)));
}

std::string target_of(const WorkloadEntry& job) { return fmt::format("{}/{}", job.key().namespace_, public_name(job)); }

Json why_gone() { return {{"job", nullptr}, {"summary", "The job has been deleted"}, {"lines", Json::array()}}; }

bool has_pods(const WorkloadEntry& job) {
  return job.summary().phase >= ShownPhase::starting && job.summary().phase <= ShownPhase::stopping;
}

/// The evidence with only the pods that answer to `pod` and have that container. Either may be empty for any.
Result<Json> narrowed(const Json& evidence, const std::string& pod, const std::string& container) {
  if (pod.empty() && container.empty()) return evidence;
  const auto is_asked = [&](const Json& one) { return container.empty() || string_at(one, {"name"}) == container; };
  Json chosen;
  std::vector<runtime::PodNames> all;
  for (const Json& one : array_at(evidence, {"pods"})) {
    if (all.emplace_back(runtime::PodNames::of_kept(one)).answers_to(pod) &&
        std::ranges::any_of(array_at(one, {"containers"}), is_asked))
      chosen["pods"].push_back(one);
  }
  if (!chosen.is_null()) return chosen;
  return fail("nothing was kept of a container of that name and pod" +
              (all.empty() ? "" : "; the pods are " + runtime::listing_of(all)));
}

}  // namespace

const WorkloadEntry* FleetApi::find_job(const Asked& asked, bool may_be_gone) {
  const Result<const WorkloadEntry*> found =
      overview::find_job(model(), asked->namespace_, asked->name, asked->call->parameter("kind"));
  if (!found) asked->call->respond(failure(409, found.error().message));
  if (found && *found == nullptr && !may_be_gone) asked->call->respond(no_such_job(*asked, model()));
  return found.value_or(nullptr);
}

void FleetApi::with_job(const Asked& asked, OnJob found) {
  require(asked, access_to("get", kinds::workload, asked->namespace_), [this, asked, found = std::move(found)] {
    if (const WorkloadEntry* job = find_job(asked)) found(*job);
  });
}

void FleetApi::with_story(const Asked& asked, OnStory told) {
  const Result<const WorkloadEntry*> found =
      overview::find_job(model(), asked->namespace_, asked->name, asked->call->parameter("kind"));
  if (!found) return asked->call->respond(failure(409, found.error().message));
  auto with_history = [this, asked, told = std::move(told)](const WorkloadEntry* job, Json answer) {
    const Time submitted = job != nullptr ? job->summary().created_at : Time{};
    auto on_rows = [this, asked, submitted, answer = std::move(answer),
                    told](const Result<std::vector<storage::HistoryRow>>& rows) mutable {
      if (!rows) return asked->call->respond(failure(503, rows.error().message));
      if (rows->empty() && submitted == Time{}) return asked->call->respond(no_such_job(*asked, model()));
      answer.update(overview::story_of(*rows, submitted, string_at(answer, {"job", "user"})));
      told(std::move(answer));
    };
    if (job != nullptr) return fleet_.store.read_history(public_uid(*job), lifetime_.guard(std::move(on_rows)));
    fleet_.store.read_history_of_last(asked->namespace_, asked->name, lifetime_.guard(std::move(on_rows)));
  };
  *found != nullptr ? with_why(**found, std::move(with_history)) : with_history(nullptr, why_gone());
}

void FleetApi::with_why(const WorkloadEntry& job, std::function<void(const WorkloadEntry*, Json)> told) {
  questions_.ask_about(job, [this, key = job.key(), told = std::move(told)](const overview::Prognoses& prognoses) {
    const WorkloadEntry* still = model().workloads.find(key);
    told(still, still != nullptr ? overview::why(fleet_.hub, *still, prognoses, system::now()) : why_gone());
  });
}

void FleetApi::why(const Asked& asked) {
  with_job(asked, [this, asked](const WorkloadEntry& job) {
    with_why(job, [this, asked](const WorkloadEntry*, Json answer) { respond_redacted(asked, std::move(answer)); });
  });
}

void FleetApi::describe(const Asked& asked) {
  require(asked, access_to("get", kinds::workload, asked->namespace_), [this, asked] {
    with_story(asked, [this, asked](Json story) {
      // Logs take a right of their own.
      for (Json& attempt : story["evidence"]) {
        for (Json& pod : attempt["pods"]) {
          // It was last seen before the end of its attempt stopped it.
          if (string_at(pod, {"phase"}) == "Running") pod["phase"] = "Stopped";
          if (!at(pod, {"containers"}).is_array()) continue;
          for (Json& container : pod["containers"]) erase_at(container, {"log"});
        }
      }
      respond_redacted(asked, std::move(story));
    });
  });
}

void FleetApi::manifests(const Asked& asked) {
  with_job(asked, [this, asked](const WorkloadEntry& first_look) {
    const api::Kind& kind = first_look.adapter() != nullptr ? first_look.adapter()->kind() : kinds::workload;
    require(asked, access_to("get", kind, asked->namespace_, public_name(first_look)), [this, asked] {
      const WorkloadEntry* job = find_job(asked);
      if (job == nullptr) return;
      Json items = Json::array();
      for (const api::ObjectKey& key :
           job->adapter() != nullptr ? std::vector{job->job_key(), job->key()} : std::vector{job->key()}) {
        const control::Document* document = model().cache.find(key);
        if (document == nullptr) continue;
        items.push_back({{"kind", key.kind->name}, {"name", key.name}, {"yaml", api::to_yaml(document->json())}});
        model().cache.release(key);
      }
      asked->call->respond(net::json_response(200, dump({{"items", std::move(items)}})));
    });
  });
}

void FleetApi::logs(const Asked& asked) {
  kube::Access access = access_to("get", kinds::pod, asked->namespace_);
  access.subresource = "log";
  require(asked, access, [this, asked] {
    const Call& call = asked->call;
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    const auto last_lines = number_parameter(call, "tailLines", -1, -1, most);
    const auto attempt = last_lines ? number_parameter(call, "attempt", 0, 1, most) : std::nullopt;
    if (!attempt) return;
    const WorkloadEntry* job =
        overview::find_job(model(), asked->namespace_, asked->name, call->parameter("kind")).value_or(nullptr);
    // Pods of a finished job stay where it ran, unless that was a worker.
    const bool has_pods_here = job != nullptr && job->role() == control::Role::local &&
                               job->summary().started_at != Time{} && job->summary().phase >= ShownPhase::succeeded;
    if (job != nullptr && *attempt == 0 && (has_pods(*job) || has_pods_here))
      return live_logs(asked, *job, *last_lines);

    with_story(asked, [call, last_lines = *last_lines, attempt = *attempt](const Json& story) {
      const Json* kept = nullptr;
      for (const Json& evidence : story["evidence"]) {
        if (attempt == 0 || evidence["attempt"] == attempt) kept = &evidence;
      }
      if (kept == nullptr) {
        const std::string phase = string_at(story, {"job", "phase"});
        return call->respond(failure(409, attempt != 0 ? fmt::format("nothing was kept of attempt {}", attempt)
                                          : phase == "Pending" || phase == "Reserved"
                                              ? "the job has not started yet"
                                              : "the job is not running, and none of its output was kept"));
      }
      const Result<Json> chosen = narrowed(*kept, call->parameter("pod"), call->parameter("container"));
      if (!chosen) return call->respond(failure(409, chosen.error().message));
      const std::string text =
          overview::kept_lines(*chosen, "", call->parameter("container"), static_cast<std::size_t>(last_lines));
      call->respond({200,
                     {{"Content-Type", "text/plain; charset=utf-8"},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Berth-Kept-From-Attempt", dump((*kept)["attempt"])}},
                     text});
    });
  });
}

void FleetApi::live_logs(const Asked& asked, const WorkloadEntry& job, std::int64_t last_lines) {
  const Call& call = asked->call;
  const bool follows = call->parameter("follow") == "true";
  const auto read_with = [&](const LogRelay::Read& read) {
    auto is_over = [this, key = job.key(), started = job.summary().started_at] {
      const WorkloadEntry* entry = model().workloads.find(key);
      return entry == nullptr || !has_pods(*entry) || entry->summary().started_at != started;
    };
    logs_.read_here(call, asked->user.name, read,
                    {{job.key().namespace_, job.job_name(), job.job_uid()},
                     call->parameter("pod"),
                     call->parameter("container"),
                     last_lines,
                     follows},
                    std::move(is_over));
  };
  if (job.role() == control::Role::local) {
    if (settings_.pods == nullptr || job.adapter() == nullptr)
      return call->respond(failure(409, "its pods are run by something that the hub cannot ask for logs"));
    return read_with(std::bind_front(&runtime::PodReader::read_logs, settings_.pods));
  }
  const hub::Worker& worker = fleet_.hub.workers().at(ClusterName(job.summary().cluster.str()));
  if (!worker.is_connected())
    return call->respond(failure(503, fmt::format("the job runs on cluster {}, which is not connected", worker.name)));
  if (!worker.spec.cluster_source.agent) return read_with(std::bind_front(settings_.hosted_logs, worker.name));
  const std::string stream = logs_.await_agent(call, asked->user.name, worker.name, follows);
  if (stream.empty()) return;
  fleet_.hub.workers().send(worker, protocol::Tail{stream, job.job_uid(), call->parameter("pod"),
                                                   call->parameter("container"), last_lines, follows});
  fleet_.wake();
}

void FleetApi::with_own_job(const Asked& asked, OnJob allowed) {
  with_job(asked, [this, asked, allowed = std::move(allowed)](const WorkloadEntry& first_look) {
    // Whoever may edit a job could as well delete it and submit it again.
    std::vector<kube::Access> rights = {access_to("patch", kinds::workload, asked->namespace_, first_look.key().name)};
    if (first_look.adapter() != nullptr)
      rights.push_back(access_to("patch", first_look.adapter()->kind(), asked->namespace_, first_look.job_name()));
    backend_.authorize(
        asked->call, asked->user, rights,
        lifetime_.guard([this, asked, rights, allowed, uid = public_uid(first_look)](const std::vector<bool>& may) {
          if (std::ranges::count(may, true) == 0)
            return asked->call->respond(failure(403, kube::refusal_of(asked->user, rights.back())));
          const WorkloadEntry* job = find_job(asked);
          if (job == nullptr) return;
          if (!is_as_expected(asked->call, overview::job_row(*job))) return;
          if (public_uid(*job) != uid || job->ending())
            return asked->call->respond(failure(409, "the job has finished"));
          allowed(*job);
        }));
  });
}

void FleetApi::act(const Asked& asked, const WorkloadEntry& job, const api::ObjectKey& key, const Json& patch,
                   const std::string& action, const std::string& needless) {
  if (model().cache.find(key) == nullptr)
    return asked->call->respond(failure(409, "the job has no Workload yet; `berthctl why` says what it lacks"));
  change(asked, key, patch, {action, target_of(job), needless, job.key()});
}

void FleetApi::set_active(const Asked& asked, bool is_active) {
  with_own_job(asked, [this, asked, is_active](const WorkloadEntry& job) {
    const api::ClusterQueue* queue = queue_of(model().catalog, job);
    if (is_active && job.summary().phase == control::ShownPhase::inactive && queue != nullptr) {
      const api::ObjectKey key = job.adapter() != nullptr ? job.job_key() : job.key();
      if (const Result<> may = control::let_wait(model(), *queue, key, job.summary().user.str()); !may)
        return asked->call->respond(failure(403, may.error().message));
    }
    Json patch = is_active && model().restored_at ? control::release_patch(model()) : Json();
    make_at(patch, {"spec", "active"}) = is_active;
    act(asked, job, job.key(), patch, is_active ? "Resumed" : "Stopped",
        is_active ? "it is not stopped" : "it has been stopped already");
  });
}

void FleetApi::set_priority(const Asked& asked) {
  const Json body = parse_json(asked->call->request.body).value_or(Json());
  const std::string name = string_at(body, {"priorityClass"});
  const std::optional<std::int64_t> value = int_at(body, {"value"});
  if (name.empty() == !value || (value && !std::in_range<std::int32_t>(*value))) {
    return asked->call->respond(failure(400, "give either a priorityClass, or a value that is a 32-bit whole number"));
  }
  if (value) {
    // Classes are what an admin offers to users. Any other number is the admin's to give.
    return require(asked, access_to("patch", kinds::workload, asked->namespace_), [this, asked, value = *value] {
      with_own_job(asked, [this, asked, value](const WorkloadEntry& job) {
        act(asked, job, job.key(), {{"spec", {{"priority", value}}}}, fmt::format("Set the priority to {}", value));
      });
    });
  }
  with_own_job(asked, [this, asked, name](const WorkloadEntry& job) {
    const control::Document* document = job.adapter() != nullptr ? model().cache.find(job.job_key()) : nullptr;
    if (document == nullptr || job.is_prebuilt())
      return asked->call->respond(failure(409, "its Workload does not follow a job's priority class; give a value"));
    const auto known = model().catalog.priority(name, "");
    if (!known) return asked->call->respond(failure(422, known.error().message));
    const api::ClusterQueue* queue = queue_of(model().catalog, job);
    const auto highest =
        queue != nullptr ? control::highest_priority_for({asked->user.name, asked->user.groups}, *queue) : std::nullopt;
    if (highest && known->value > std::max(*highest, job.summary().priority)) {
      return asked->call->respond(
          failure(403, fmt::format("the priority of {} is above the {} that ClusterQueue {} allows {}", known->value,
                                   *highest, queue->metadata.name, asked->user.name)));
    }
    // It may have been given a number since, which an unchanged label would not undo.
    if (jobs::label(document->json(), api::labels::priority_class) == name) {
      return act(asked, job, job.key(), {{"spec", {{"priority", known->value}}}}, "Set the priority class to " + name);
    }
    if (has_pods(job) && jobs::label(document->json(), api::labels::priority_class).empty()) {
      return asked->call->respond(
          failure(422,
                  "a job that has no priority class cannot be given one while it runs. `berthctl stop` it first, "
                  "which ends its pods, or ask an admin to give it a number"));
    }
    // The hub's own writes do not pass through its webhooks.
    const Json patch = {{"metadata", {{"labels", {{api::labels::priority_class, name}}}}}};
    Json changed = document->json();
    api::apply_merge_patch(changed, patch);
    const control::Findings findings = control::validate(model(), job.adapter()->kind(), changed, &document->json());
    if (!findings.errors.empty()) return asked->call->respond(failure(422, api::describe(findings.errors)));
    act(asked, job, job.job_key(), patch, "Set the priority class to " + name);
  });
}

}  // namespace berth::rest
