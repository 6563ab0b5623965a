#include "common/control/review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/api/patch.h"
#include "common/api/validation.h"
#include "common/control/job_review.h"
#include "common/control/lineage.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

/// The kinds of other controllers are theirs to review.
const jobs::Adapter* reviewer_of(const Site& site, const api::Kind& kind) {
  const jobs::Adapter* adapter = site.adapter_for(&kind);
  return adapter != nullptr && adapter->restraint() != jobs::Restraint::external && !is_view(kind) ? adapter : nullptr;
}

bool is_queued_pod(const Site& site, const api::Kind& kind) {
  return &kind == &api::kinds::pod && site.adapter_for(&api::views::single_pod) != nullptr;
}

bool is_job(const Site& site, const api::Kind& kind) {
  return reviewer_of(site, kind) != nullptr || is_queued_pod(site, kind);
}

/// What the site has yet to list before it can review the object; empty if nothing.
std::string_view what_is_unread(const Site& site, const Json& object) {
  if (!site.knows_queues()) return "queues";
  if (site.has_begun()) return "";
  const Lineage lineage = lineage_of(site, object);
  const bool lacks_owner = lineage.verdict == Lineage::Verdict::unknown && !site.is_listed(*lineage.owner.kind);
  return lacks_owner ? lineage.owner.kind->plural : "";
}

Json refusal(const api::Kind& kind, const Json& object, const api::FieldErrors& errors) {
  Json causes = Json::array();
  for (const api::FieldError& error : errors) {
    causes.push_back({{"reason", "FieldValueInvalid"}, {"field", error.path.str()}, {"message", error.message}});
  }
  const Json details = {{"group", kind.group},
                        {"kind", kind.name},
                        {"name", string_at(object, {"metadata", "name"})},
                        {"causes", causes}};
  return {{"code", 422}, {"reason", "Invalid"}, {"message", describe(errors)}, {"details", details}};
}

}  // namespace

void mutate(const Site& site, const api::Kind& kind, Json& object, const Json* old) {
  if (const jobs::Adapter* adapter = reviewer_of(site, kind)) {
    mutate_job(site, *adapter, object, old);
  } else if (is_queued_pod(site, kind)) {
    if (old == nullptr) mutate_new_pod(site, object);
  } else {
    api::apply_defaults(kind, object, site.configuration());
  }
}

void note_submitter(const Site& site, const api::Kind& kind, Json& object, const std::string& user) {
  if (user.empty() || !is_job(site, kind) || has_queueable_owner(site, object)) return;
  // One that is not queued yet may be later, and must not bring another's name along.
  if (!site.catalog().manages_job(object, jobs::namespace_of(object)) &&
      jobs::annotation(object, api::annotations::submitter).empty())
    return;
  make_at(object, {"metadata", "annotations", api::annotations::submitter}) = user;
}

Findings validate(const Site& site, const api::Kind& kind, const Json& object, const Json* old) {
  // It may be dropped, as replacing a job with its manifest does, but nobody else can be named.
  if (const std::string& user = jobs::annotation(object, api::annotations::submitter);
      old != nullptr && is_job(site, kind) && !user.empty() &&
      user != jobs::annotation(*old, api::annotations::submitter) && !has_queueable_owner(site, object)) {
    return {.errors = {{jobs::annotation_path(api::annotations::submitter),
                        "is set when the job is submitted, and cannot be changed"}}};
  }
  if (const jobs::Adapter* adapter = reviewer_of(site, kind)) return validate_job(site, *adapter, object, old);
  if (is_queued_pod(site, kind)) return validate_pod(site, object, old);
  Findings findings{.errors = api::validate_object(kind, object, old, site.configuration())};
  if (&kind == &api::kinds::cluster_queue) validate_lost_policy(object, findings.errors);
  return findings;
}

Json answer_review(const Site& site, std::string_view path, const Json& request, const FurtherReview& further) {
  if (path != mutate_path && path != validate_path) return nullptr;
  Json response = {{"allowed", true}};
  const Json& given = at(request, {"object"});
  const api::Kind* kind = api::find_kind(string_at(given, {"apiVersion"}), string_at(given, {"kind"}));
  const Json* old = at(request, {"oldObject"}).is_object() ? &at(request, {"oldObject"}) : nullptr;
  if (const std::string_view unread = what_is_unread(site, given); !unread.empty()) {
    response["allowed"] = false;
    response["status"] = {{"code", 503},
                          {"reason", "ServiceUnavailable"},
                          {"message", fmt::format("Berth is still reading the cluster's {}; try again", unread)}};
  } else if (kind != nullptr && path == mutate_path) {
    Json object = given;
    mutate(site, *kind, object, old);
    if (old == nullptr) note_submitter(site, *kind, object, string_at(request, {"userInfo", "username"}));
    if (old == nullptr && further.mutate) further.mutate(*kind, object);
    response["patch"] = api::make_json_patch(given, object);
  } else if (kind != nullptr) {
    // What another queueing controller does to its own jobs is not Berth's to judge.
    const bool is_standing_by = !site.standby_reason().empty();
    Findings findings = is_standing_by && old != nullptr ? Findings() : validate(site, *kind, given, old);
    if (further.validate) further.validate(*kind, given, old, findings);
    if (is_standing_by && old == nullptr && is_job(site, *kind))
      findings.warnings.push_back("Berth admits nothing, as " + site.standby_reason());
    if (!findings.warnings.empty()) response["warnings"] = findings.warnings;
    if (!findings.errors.empty()) {
      response["allowed"] = false;
      response["status"] = refusal(*kind, given, findings.errors);
    }
  }
  return response;
}

}  // namespace berth::control
