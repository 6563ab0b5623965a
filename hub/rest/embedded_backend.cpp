#include "hub/rest/embedded_backend.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "common/api/names.h"
#include "common/api/schema/conversion.h"
#include "common/jobs/fields.h"
#include "common/json/fault_limit.h"
#include "common/json/patch.h"
#include "common/net/tls/crypto.h"
#include "hub/access/roles.h"
#include "hub/rest/discovery.h"
#include "hub/rest/job_rules.h"
#include "hub/rest/object_list.h"
#include "hub/rest/protobuf.h"

namespace berth::rest {
namespace {

using control::Verb;

constexpr std::string_view merge_patch_type = "application/merge-patch+json";
constexpr std::string_view json_patch_type = "application/json-patch+json";
constexpr std::string_view strategic_patch_type = "application/strategic-merge-patch+json";
constexpr std::uint64_t longest_watch_seconds = 86'400;

/// Zero if the parameter is absent.
Result<std::uint64_t> number_of(const Call& call, std::string_view name) {
  const std::string text = call->parameter(name);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (text.empty() || (error == std::errc() && end == text.data() + text.size())) return number;
  return fail(fmt::format("{}: \"{:.100}\" is not a whole number", name, text));
}

control::Watch selection_of(const Call& call, const Route& route) {
  return {route.key.kind, call->parameter("labelSelector"), call->parameter("fieldSelector")};
}

/// Whether a strategic merge patch would mean something else as a plain one.
bool needs_strategy(const Json& patch) {
  if (patch.is_array()) return std::ranges::any_of(patch, [](const Json& item) { return item.is_object(); });
  if (!patch.is_object()) return false;
  return std::ranges::any_of(patch.get_ref<const Json::object_t&>(), [](const auto& member) {
    return member.first.starts_with('$') || needs_strategy(member.second);
  });
}

std::optional<Verb> verb_of(std::string_view method, const Route& route) {
  if (route.key.name.empty()) return method == "POST" ? std::optional(Verb::create) : std::nullopt;
  if (method == "GET") return Verb::get;
  if (method == "PUT") return Verb::update;
  if (method == "PATCH") return Verb::merge_patch;
  if (method == "DELETE" && !route.is_status) return Verb::remove;
  return std::nullopt;
}

/// As RBAC calls it.
const char* name_of(Verb verb) {
  return verb == Verb::get           ? "get"
         : verb == Verb::create      ? "create"
         : verb == Verb::merge_patch ? "patch"
         : verb == Verb::remove      ? "delete"
                                     : "update";
}

kube::Access right_for(std::string verb, const Route& route) {
  return {.verb = std::move(verb),
          .group = std::string(route.key.kind->group),
          .resource = std::string(route.key.kind->plural),
          .subresource = route.is_status ? "status" : "",
          .namespace_ = route.key.namespace_,
          .name = route.key.name};
}

net::Response response_of(const Call& call, const Route& route, const control::WriteResult& result,
                          const control::Findings& findings) {
  net::Response response;
  if (result.object) {
    response = net::json_response(result.status, shown(call, route, *result.object));
  } else if (result.is_ok()) {
    const Json details = {{"name", route.key.name}, {"group", route.key.kind->group}, {"kind", route.key.kind->plural}};
    response = net::json_response(
        result.status, dump({{"apiVersion", "v1"}, {"kind", "Status"}, {"status", "Success"}, {"details", details}}));
  } else {
    Json status = failure_status(result.status, result.message);
    for (const api::FieldError& error : findings.errors | std::views::take(api::most_faults)) {
      make_at(status, {"details", "causes"})
          .push_back({{"reason", "FieldValueInvalid"}, {"field", error.path.str()}, {"message", error.message}});
    }
    response = net::json_response(result.status, dump(status));
  }
  for (const std::string& warning : findings.warnings) {
    response.headers.emplace_back("Warning", "299 - " + dump(Json(warning)));
  }
  return response;
}

}  // namespace

Result<std::unique_ptr<EmbeddedBackend>> EmbeddedBackend::open(system::EventLoop& loop, storage::Committer& committer,
                                                               EmbeddedSettings settings) {
  std::unique_ptr<EmbeddedBackend> backend(new EmbeddedBackend(loop, committer, std::move(settings)));
  auto home = storage::EmbeddedHome::open(loop, committer, [self = backend.get()](const auto& request, Json& object) {
    return self->admit(request, object);
  });
  if (!home) return std::unexpected(home.error());
  backend->home_ = std::move(*home);
  backend->home_->trust_own_writes();
  return backend;
}

Result<> EmbeddedBackend::admit(const control::ReviewRequest& request, Json& object) {
  const api::Kind& kind = *request.key.kind;
  findings_ = {};
  if (&kind == &api::kinds::job) findings_.errors = check_job_spec(object, request.old);
  if (&kind == &api::kinds::config_map || &kind == &api::kinds::secret) findings_.errors = settle_data(kind, object);
  if (findings_.errors.empty())
    findings_ = settings_.review(kind, object, request.old, {writer_.name, writer_.groups, request.options.is_dry_run});
  if (findings_.errors.empty() && request.old == nullptr) {
    for (const kube::Access& right : rights_to_carry(object, request.key.namespace_)) {
      if (!settings_.allows(writer_, right))
        findings_.errors.push_back({jobs::annotation_path(api::annotations::carry), kube::refusal_of(writer_, right)});
    }
  }
  if (findings_.errors.empty()) return {};
  return fail(describe(findings_.errors));
}

Known EmbeddedBackend::caller_of(const Call& call, const Known& known) const {
  if (known) return known;
  if (net::equal_in_constant_time(net::bearer_token(call->request.headers), settings_.admin_token))
    return access::hub_admin();
  call->respond(
      failure(401, "the hub does not accept this bearer token; its own is in admin.token in its data folder"));
  return std::nullopt;
}

bool EmbeddedBackend::is_able(const Call& call) const {
  const bool is_write = call->request.method != "GET";
  if (const std::optional<Error> fault = committer_.fault()) {
    call->respond(failure(503, "the hub cannot write to its disk: " + fault->message));
  } else if (is_write && !settings_.is_ready()) {
    call->respond(failure(503, "the hub is still reading its queues"));
  } else if (is_write && committer_.backlog() >= settings_.most_backlog) {
    call->respond(failure(429, "too many writes are waiting for the hub's disk"));
  } else {
    return true;
  }
  return false;
}

void EmbeddedBackend::identify(const Call& call, const Known& known, std::function<void(const kube::User&)> done) {
  const Known user = caller_of(call, known);
  // Whoever only looks must be let in while the disk is failing too, to find that out.
  if (user && (call->request.method == "GET" || is_able(call))) done(*user);
}

void EmbeddedBackend::authorize(const Call& /*call*/, const kube::User& user, const std::vector<kube::Access>& rights,
                                std::function<void(const std::vector<bool>&)> done) {
  std::vector<bool> answers;
  answers.reserve(rights.size());
  for (const kube::Access& right : rights) answers.push_back(settings_.allows(user, right));
  done(answers);
}

bool EmbeddedBackend::serve_other(const Call& call, const Known& known) {
  if (const std::optional<Route> route = parse_route(call->path, settings_.further_kinds)) {
    serve(call, *route, known);
    return true;
  }
  const Json document = discovery_at(call->path, settings_.further_kinds);
  if (!document.is_null() && caller_of(call, known)) call->respond(net::json_response(200, dump(document)));
  return !document.is_null();
}

void EmbeddedBackend::create(const Call& call, const kube::User& user, const api::ObjectKey& key, std::string body,
                             std::function<void(control::WriteResult)> done) {
  require(call, user, right_for("create", {{key.kind, key.namespace_}}),
          [this, key, user, body = std::move(body), done = std::move(done)] {
            writer_ = user;
            home_->write({.key = key, .body = body}, {.user = user.name}, done);
          });
}

void EmbeddedBackend::serve(const Call& call, const Route& route, const Known& known) {
  const Known user = caller_of(call, known);
  if (!user || !is_able(call)) return;
  const std::string& method = call->request.method;
  const bool is_listing = method == "GET" && route.key.name.empty();
  const std::optional<Verb> verb = verb_of(method, route);
  if (!is_listing && !verb)
    return call->respond(failure(405, fmt::format("{:.20} is not supported at {}", method, route.path())));
  const kube::Access right = right_for(verb ? name_of(*verb) : is_watch(*call) ? "watch" : "list", route);
  if (!settings_.allows(*user, right)) return call->respond(failure(403, kube::refusal_of(*user, right)));
  if (verb) return write(call, route, *verb, *user);
  is_watch(*call) ? watch(call, route) : list(call, route);
}

void EmbeddedBackend::list(const Call& call, const Route& route) {
  const Result<std::uint64_t> limit = number_of(call, "limit");
  if (!limit) return call->respond(failure(400, limit.error().message));
  send_list(*home_, call, route,
            {selection_of(call, route), route.key.namespace_, *limit, call->parameter("continue")});
}

void EmbeddedBackend::watch(const Call& call, const Route& route) {
  const Result<std::uint64_t> after = number_of(call, "resourceVersion");
  const Result<std::uint64_t> seconds = number_of(call, "timeoutSeconds");
  if (!after || !seconds) return call->respond(failure(400, (after ? seconds : after).error().message));
  auto on_change = [call, route](const control::Change& change, bool is_new) {
    const std::string_view type = change.is_removal ? "DELETED" : is_new ? "ADDED" : "MODIFIED";
    call->write(fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, shown(call, route, *change.object)));
  };
  auto changes = home_->follow(
      {selection_of(call, route), route.key.namespace_, *after == 0 ? std::nullopt : std::optional(*after),
       [call](system::Task go_on) { call->when_drained(std::move(go_on)); }},
      std::move(on_change));
  if (!changes && changes.error().status != 410) {
    return call->respond(failure(changes.error().status, changes.error().message));
  }
  const net::Headers headers = {{"Content-Type", "application/json"}};
  if (!changes) {
    // Clients expect this one inside the stream.
    call->begin_stream(200, headers);
    call->write(dump({{"type", "ERROR"}, {"object", failure_status(410, changes.error().message)}}) + '\n');
    return call->end_stream();
  }
  const auto timeout = std::make_shared<system::Timer>(loop_);
  if (*seconds > 0) {
    timeout->start(std::chrono::seconds(std::min(*seconds, longest_watch_seconds)), [call] { call->end_stream(); });
  }
  // The stream keeps both for as long as it lasts.
  call->begin_stream(200, headers, [changes = std::move(*changes), timeout] {});
}

Result<std::string> EmbeddedBackend::converted_body(const std::string& given, const Route& route, Verb verb) const {
  const std::string stored_version = route.key.kind->api_version();
  Result<Json> body = parse_json(given);
  if (!body) return std::unexpected(body.error());
  if (!body->is_object()) return fail("the body must be a JSON object");
  if (const Json& version = at(*body, {"apiVersion"}); !version.is_null() && version != route.api_version) {
    return fail(fmt::format("the apiVersion of the object does not match that of the request ({})", route.api_version));
  }
  if (verb != Verb::merge_patch) {
    (*body)["apiVersion"] = route.api_version;
    body->emplace("kind", route.key.kind->name);
    const Result<Json> converted = api::convert(std::move(*body), stored_version);
    if (!converted) return std::unexpected(converted.error());
    return dump(*converted);
  }
  // A patch cannot be converted by itself: it is applied to the old version's form, and the difference is taken.
  const control::ObjectText text = home_->uncommitted().find(route.key);
  if (!text) return "{}";
  const Json stored = parse_dumped(*text).value();
  Result<Json> patched = api::convert(stored, route.api_version);
  if (patched) api::apply_merge_patch(*patched, *body);
  if (patched) patched = api::convert(std::move(*patched), stored_version);
  if (!patched) return std::unexpected(patched.error());
  return dump(api::make_merge_patch(stored, *patched));
}

Result<std::string> EmbeddedBackend::merge_patch_of(const Call& call, const Route& route) const {
  const std::string_view type = net::header(call->request.headers, "Content-Type");
  if (type.starts_with(merge_patch_type)) return call->request.body;
  const Result<Json> patch = parse_json(call->request.body);
  if (!patch) return std::unexpected(patch.error());
  if (type.starts_with(strategic_patch_type)) {
    if (!needs_strategy(*patch)) return call->request.body;
    return fail(
        "the hub does not merge lists; a job's pod template cannot be changed, and any other list is to be sent whole "
        "in a merge patch");
  }
  const control::ObjectText text = home_->uncommitted().find(route.key);
  if (!text) return "{}";
  const Result<Json> before = api::convert(parse_dumped(*text).value(), route.api_version);
  const Json original = before.value_or(parse_dumped(*text).value());
  const Result<Json> patched = api::apply_json_patch(original, *patch);
  if (!patched) return std::unexpected(patched.error());
  return dump(api::make_merge_patch(original, *patched));
}

void EmbeddedBackend::write(const Call& call, const Route& route, Verb verb, const kube::User& user) {
  const std::string_view type = net::header(call->request.headers, "Content-Type");
  if (verb == Verb::merge_patch && !type.starts_with(merge_patch_type) && !type.starts_with(json_patch_type) &&
      !type.starts_with(strategic_patch_type)) {
    return call->respond(failure(415, fmt::format("a patch must have the Content-Type {}, {} or {}", merge_patch_type,
                                                  json_patch_type, strategic_patch_type)));
  }

  const api::Kind& kind = *route.key.kind;
  if (verb == Verb::create && (&kind == &api::kinds::workload || std::ranges::count(settings_.job_kinds, &kind) > 0)) {
    std::size_t jobs = 0;
    for (const api::Kind* one : settings_.job_kinds) jobs += home_->uncommitted().count(*one);
    const bool is_workload = &kind == &api::kinds::workload;
    if ((is_workload ? home_->uncommitted().count(kind) : jobs) >= settings_.most_jobs) {
      return call->respond(
          failure(429, fmt::format("the hub holds {} {}s, which is its limit (--max-jobs); finished Jobs count until "
                                   "they are deleted, which ttlSecondsAfterFinished can do",
                                   settings_.most_jobs, is_workload ? "Workload" : "Job")));
    }
  }
  const std::string dry_run = call->parameter("dryRun");
  if (!dry_run.empty() && dry_run != "All") return call->respond(failure(400, "dryRun: the only value is All"));

  Result<std::string> body = verb == Verb::merge_patch ? merge_patch_of(call, route)
                             : verb == Verb::get       ? ""
                                                       : call->request.body;
  if (verb != Verb::get && type.starts_with(protobuf_type)) {
    const Result<Json> object = object_from_protobuf(call->request.body);
    if (!object) return call->respond(failure(415, object.error().message));
    body = dump(*object);
  } else if (verb == Verb::remove) {
    const std::string policy = call->parameter("propagationPolicy");
    if (body->empty() && !policy.empty()) body = dump({{"propagationPolicy", policy}});
  } else if (body && verb != Verb::get && !route.is_stored_version()) {
    body = converted_body(*body, route, verb);
  }
  if (!body) return call->respond(failure(400, body.error().message));

  // The review happens inside `write`, and the answer comes later.
  findings_ = {};
  writer_ = user;
  const auto findings = std::make_shared<control::Findings>();
  home_->write({.verb = verb, .key = route.key, .is_status = route.is_status, .body = std::move(*body)},
               {.is_dry_run = !dry_run.empty(), .user = user.name},
               [call, route, findings](const control::WriteResult& result) {
                 call->respond(response_of(call, route, result, *findings));
               });
  *findings = std::move(findings_);
}

}  // namespace berth::rest
