#include "common/control/webhooks/review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/api/validation/validation.h"
#include "common/control/catalog/job_kinds.h"
#include "common/control/model/cluster_model.h"
#include "common/control/webhooks/job_review.h"
#include "common/control/webhooks/user_review.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/json/fault_limit.h"
#include "common/json/patch.h"

namespace berth::control {
namespace {

/// etcd's limit, unless its admin has changed that.
constexpr std::size_t largest_in_kubernetes = std::size_t{1536} << 10;
constexpr std::size_t room_for_statuses = std::size_t{128} << 10;

/// The kinds of other controllers are theirs to review.
const jobs::Adapter* reviewer_of(const ClusterModel& model, const api::Kind& kind) {
  const jobs::Adapter* adapter = model.kinds.adapter_for(&kind);
  return adapter != nullptr && adapter->restraint() != jobs::Restraint::external && !is_view(kind) ? adapter : nullptr;
}

bool is_queued_pod(const ClusterModel& model, const api::Kind& kind) {
  return &kind == &api::kinds::pod && model.kinds.adapter_for(&api::views::single_pod) != nullptr;
}

bool is_job(const ClusterModel& model, const api::Kind& kind) {
  return reviewer_of(model, kind) != nullptr || is_queued_pod(model, kind);
}

/// What the controller has yet to list before it can review the object; empty if nothing.
std::string_view what_is_unread(const ClusterModel& model, const Json& object) {
  if (!model.startup.knows_queues()) return "queues";
  if (model.startup.has_begun()) return "";
  const Lineage lineage = model.kinds.lineage_of(object);
  const bool lacks_owner =
      lineage.verdict == Lineage::Verdict::unknown && !model.watches.is_listed(*lineage.owner.kind);
  return lacks_owner ? lineage.owner.kind->plural : "";
}

Writer writer_of(const Json& request) {
  Writer writer{.user = string_at(request, {"userInfo", "username"}),
                .is_dry_run = bool_at(request, {"dryRun"}) == true};
  for (const Json& group : array_at(request, {"userInfo", "groups"})) writer.groups.push_back(string_at(group, {}));
  return writer;
}

/// An operator may copy a job's annotations to its children again and again. A user who names a job as an owner is told
/// from an operator by the account, which for an operator is a ServiceAccount of another namespace.
bool is_handed_down(const ClusterModel& model, const Json& child, std::string_view user) {
  constexpr std::string_view accounts = "system:serviceaccount:";
  if (!user.starts_with(accounts) || user.substr(accounts.size()).starts_with(jobs::namespace_of(child) + ':'))
    return false;
  const Json& owner = jobs::controller_of(child);
  const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
  const Document* parent =
      kind != nullptr ? model.cache.find({kind, jobs::namespace_of(child), string_at(owner, {"name"})}) : nullptr;
  return parent != nullptr && parent->uid() == string_at(owner, {"uid"}) &&
         jobs::annotation(*parent->tree(), api::annotations::submitter) ==
             jobs::annotation(child, api::annotations::submitter);
}

/// As `validate`, for a write by that user.
Findings validate_for(const ClusterModel& model, const api::Kind& kind, const Json& object, const Json* old,
                      std::string_view user) {
  const std::string& submitter = jobs::annotation(object, api::annotations::submitter);
  if (old == nullptr || submitter == jobs::annotation(*old, api::annotations::submitter) ||
      !is_handed_down(model, object, user))
    return validate(model, kind, object, old);
  Json before = *old;
  make_at(before, {"metadata", "annotations", api::annotations::submitter}) = submitter;
  return validate(model, kind, object, &before);
}

Json refusal(const api::Kind& kind, const Json& object, const api::FieldErrors& errors) {
  Json causes = Json::array();
  for (const api::FieldError& error : errors | std::views::take(api::most_faults)) {
    causes.push_back({{"reason", "FieldValueInvalid"}, {"field", error.path.str()}, {"message", error.message}});
  }
  const Json details = {{"group", kind.group},
                        {"kind", kind.name},
                        {"name", string_at(object, {"metadata", "name"})},
                        {"causes", causes}};
  // Clients tell the two apart, so each refusal has the code that it has with Kueue.
  const bool is_invalid = kind.group == "berth.dev" || std::ranges::any_of(errors, &api::FieldError::is_of_schema);
  return {{"code", is_invalid ? 422 : 403},
          {"reason", is_invalid ? "Invalid" : "Forbidden"},
          {"message", describe(errors)},
          {"details", details}};
}

}  // namespace

void mutate(const ClusterModel& model, const api::Kind& kind, Json& object, const Json* old) {
  if (const jobs::Adapter* adapter = reviewer_of(model, kind)) {
    mutate_job(model, *adapter, object, old);
  } else if (is_queued_pod(model, kind)) {
    if (old == nullptr) mutate_new_pod(model, object);
  } else {
    api::apply_defaults(kind, object, model.configuration);
  }
}

void note_submitter(const ClusterModel& model, const api::Kind& kind, Json& object, const std::string& user) {
  if (user.empty() || !is_job(model, kind)) return;
  // One that is not queued yet may be later, as when it loses its owner, and must not bring another's name along.
  if (!model.catalog.manages_job(object, jobs::namespace_of(object)) &&
      jobs::annotation(object, api::annotations::submitter).empty())
    return;
  make_at(object, {"metadata", "annotations", api::annotations::submitter}) = user;
}

Findings validate(const ClusterModel& model, const api::Kind& kind, const Json& object, const Json* old) {
  // It may be dropped, as replacing a job with its manifest does, but nobody else can be named.
  if (const std::string& user = jobs::annotation(object, api::annotations::submitter);
      old != nullptr && is_job(model, kind) && !user.empty() &&
      user != jobs::annotation(*old, api::annotations::submitter)) {
    return {.errors = {{jobs::annotation_path(api::annotations::submitter),
                        "is set when the job is submitted, and cannot be changed"}}};
  }
  if (const jobs::Adapter* adapter = reviewer_of(model, kind)) return validate_job(model, *adapter, object, old);
  if (is_queued_pod(model, kind)) return validate_pod(model, object, old);
  Findings findings{.errors = api::validate_object(kind, object, old, model.configuration)};
  if (&kind == &api::kinds::cluster_queue) validate_lost_policy(object, findings.errors);
  return findings;
}

void review_size(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json* old,
                 std::size_t largest_object, Findings& findings) {
  if (!findings.errors.empty() || !is_job(model, kind) || jobs::is_copy(job) ||
      !model.catalog.manages_job(job, jobs::namespace_of(job)) || model.kinds.has_queueable_owner(job) ||
      (old != nullptr && at(job, {"spec"}) == at(*old, {"spec"})))
    return;
  const std::size_t most = largest_object - room_for_statuses;
  const std::size_t size = dump(job).size();
  // Starting a job adds a little to it.
  if (size <= most || (old != nullptr && size <= dump(*old).size() + room_for_statuses / 2)) return;
  findings.errors.push_back(
      {api::FieldPath("spec"), fmt::format("the job has {} bytes, and may have {}, which leaves room for its status; "
                                           "put large data in a ConfigMap or a volume",
                                           size, most)});
}

Json answer_review(const ClusterModel& model, std::string_view path, const Json& request,
                   const FurtherReview& further) {
  if (path != mutate_path && path != validate_path) return nullptr;
  Json response = {{"allowed", true}};
  const Json& given = at(request, {"object"});
  const api::Kind* kind = api::find_kind(string_at(given, {"apiVersion"}), string_at(given, {"kind"}));
  const Json* old = at(request, {"oldObject"}).is_object() ? &at(request, {"oldObject"}) : nullptr;
  const std::string& user = string_at(request, {"userInfo", "username"});
  if (const std::string_view unread = what_is_unread(model, given); !unread.empty()) {
    response["allowed"] = false;
    response["status"] = {{"code", 503},
                          {"reason", "ServiceUnavailable"},
                          {"message", fmt::format("Berth is still reading the cluster's {}; try again", unread)}};
  } else if (kind != nullptr && path == mutate_path) {
    Json object = given;
    mutate(model, *kind, object, old);
    if (old == nullptr) note_submitter(model, *kind, object, user);
    if (old == nullptr && further.mutate) further.mutate(*kind, object);
    response["patch"] = api::make_json_patch(given, object);
  } else if (kind != nullptr) {
    // What another queueing controller does to its own jobs is not Berth's to judge.
    const bool is_standing_by = !model.startup.standby_reason().empty();
    Findings findings = is_standing_by && old != nullptr ? Findings() : validate_for(model, *kind, given, old, user);
    if (!is_standing_by) review_size(model, *kind, given, old, largest_in_kubernetes, findings);
    if (further.validate) further.validate(*kind, given, old, findings);
    if (!is_standing_by) review_for_user(model, *kind, given, old, writer_of(request), findings);
    if (is_standing_by && old == nullptr && is_job(model, *kind))
      findings.warnings.push_back("Berth admits nothing, as " + model.startup.standby_reason());
    if (!findings.warnings.empty()) response["warnings"] = findings.warnings;
    if (!findings.errors.empty()) {
      response["allowed"] = false;
      response["status"] = refusal(*kind, given, findings.errors);
    } else if (findings.needs_leader) {
      response["allowed"] = false;
      response["status"] = {{"code", 421},
                            {"message",
                             "its queue limits each user's waiting jobs, and no replica of Berth leads and can count "
                             "them just now; try again"}};
    }
  }
  return response;
}

}  // namespace berth::control
