#include "hub/rest/fleet_api.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/api/names.h"
#include "common/base/zone.h"
#include "common/runtime/version.h"
#include "common/system/log.h"
#include "hub/overview/calendar.h"
#include "hub/overview/doctor.h"
#include "hub/overview/history.h"
#include "hub/overview/nodes.h"
#include "hub/overview/redaction.h"
#include "hub/overview/snapshot.h"
#include "hub/rest/gpu_models.h"
#include "hub/rest/openapi.h"

namespace berth::rest {
namespace {

using namespace std::chrono_literals;
namespace kinds = api::kinds;

constexpr std::int64_t largest_page = 1000;
/// Of a list of all jobs, so many are put in order at a time.
constexpr std::size_t most_sorted = 20'000;
constexpr Duration longest_wait_for_disk = std::chrono::seconds(2);
constexpr Duration change_interval = 250ms;
constexpr Duration ping_interval = 5s;
/// A stream's caller is checked only at its start, so it must not outlast the caller's rights for long.
constexpr Duration longest_stream = 5min;
constexpr std::size_t most_label_filters = 8;
constexpr Duration label_filter_life = 1min;

/// Fills in the request from a path that fits the pattern.
bool fits(std::string_view pattern, std::string_view path, FleetApi::Request& request) {
  while (!pattern.empty() && !path.empty()) {
    const std::string_view wanted = pattern.substr(0, pattern.find('/', 1));
    const std::string_view given = path.substr(0, path.find('/', 1));
    if (wanted.starts_with("/{") && given.size() > 1) {
      (wanted == "/{namespace}" ? request.namespace_ : request.name) = given.substr(1);
    } else if (wanted != given) {
      return false;
    }
    pattern.remove_prefix(wanted.size());
    path.remove_prefix(given.size());
  }
  return pattern.empty() && path.empty();
}

void respond(const Call& call, const Json& answer) { call->respond(net::json_response(200, dump(answer))); }

/// A time, or a duration before `now` such as 90m or 7d.
Result<Time> time_parameter(const Call& call, std::string_view name, Time now, Duration fallback) {
  const std::string text = call->parameter(name);
  if (text.empty()) return now - fallback;
  const Result<Time> time = parse_moment(text, Tense::past, Zone::named("").value(), now);
  return time ? time : fail(fmt::format("{}: {}", name, time.error().message));
}

/// Tells one caller of changes, a few times a second at most, and not while the caller is behind.
class ChangeStream : public std::enable_shared_from_this<ChangeStream> {
 public:
  ChangeStream(system::EventLoop& loop, Call call, const control::ClusterModel& model, overview::Scope namespaces)
      : call_(std::move(call)),
        model_(model),
        namespaces_(std::move(namespaces)),
        timer_(loop),
        version_(model.summaries.version()) {}

  void go_on() {
    const Duration now = system::uptime();
    if (now > began_at_ + longest_stream) return call_->end_stream();
    const Json changes = overview::changes_since(model_, version_, namespaces_);
    version_ = model_.summaries.version();
    const bool has_news = !changes["jobs"].empty() || !changes["removed"].empty() || changes["isComplete"] == false;
    bool has_room = true;
    if (has_news || !told_at_ || now >= *told_at_ + ping_interval) {
      told_at_ = now;
      has_room = call_->write(dump(changes) + '\n');
    }
    const auto wait = [this] { timer_.start(change_interval, [this] { shared_from_this()->go_on(); }); };
    has_room ? wait() : call_->when_drained([wait, alive = weak_from_this()] {
      if (!alive.expired()) wait();
    });
  }

 private:
  Call call_;
  const control::ClusterModel& model_;
  overview::Scope namespaces_;
  system::Timer timer_;
  std::uint64_t version_;
  Duration began_at_ = system::uptime();
  std::optional<Duration> told_at_;
};

}  // namespace

kube::Access access_to(std::string verb, const api::Kind& kind, std::string namespace_, std::string name) {
  return {.verb = std::move(verb),
          .group = std::string(kind.group),
          .resource = std::string(kind.plural),
          .namespace_ = std::move(namespace_),
          .name = std::move(name)};
}

std::optional<std::int64_t> number_parameter(const Call& call, std::string_view name, std::int64_t fallback,
                                             std::int64_t least, std::int64_t most) {
  const std::string text = call->parameter(name);
  std::int64_t number = fallback;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (text.empty() || (error == std::errc() && end == text.data() + text.size() && number >= least && number <= most))
    return number;
  call->respond(
      failure(400, fmt::format("{}: \"{:.40}\" is not a whole number from {} to {}", name, text, least, most)));
  return std::nullopt;
}

std::span<const FleetApi::Operation> FleetApi::operations() {
  static constexpr Operation all[] = {
      {"GET", "/berth/v1/whoami", &FleetApi::whoami},
      {"GET", "/berth/v1/openapi.json", &FleetApi::openapi},
      {"GET", "/berth/v1/jobs", &FleetApi::jobs},
      {"GET", "/berth/v1/changes", &FleetApi::changes},
      {"POST", "/berth/v1/restored-jobs/resume", &FleetApi::release_restored},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}", &FleetApi::describe},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}/why", &FleetApi::why},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}/manifests", &FleetApi::manifests},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}/logs", &FleetApi::logs},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}/exec", &FleetApi::exec},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}/portforward", &FleetApi::forward_port},
      {"GET", "/berth/v1/namespaces/{namespace}/jobs/{name}/copy", &FleetApi::copy},
      {"POST", "/berth/v1/namespaces/{namespace}/jobs/{name}/stop", &FleetApi::stop},
      {"POST", "/berth/v1/namespaces/{namespace}/jobs/{name}/resume", &FleetApi::resume},
      {"POST", "/berth/v1/namespaces/{namespace}/jobs/{name}/priority", &FleetApi::set_priority},
      {"GET", "/berth/v1/namespaces/{namespace}/gpu-models", &FleetApi::list_gpu_models},
      {"GET", "/berth/v1/clusters", &FleetApi::clusters},
      {"GET", "/berth/v1/clusters/{name}/nodes", &FleetApi::nodes},
      {"POST", "/berth/v1/clusters/{name}/maintenance", &FleetApi::set_maintenance},
      {"GET", "/berth/v1/calendar", &FleetApi::calendar},
      {"GET", "/berth/v1/queues", &FleetApi::queues},
      {"POST", "/berth/v1/queues/{name}/stop-policy", &FleetApi::set_stop_policy},
      {"GET", "/berth/v1/usage", &FleetApi::usage},
      {"GET", "/berth/v1/budgets", &FleetApi::budgets},
      {"GET", "/berth/v1/prices", &FleetApi::prices},
      {"GET", "/berth/v1/namespaces/{namespace}/priorities", &FleetApi::priorities},
      {"GET", "/berth/v1/trends", &FleetApi::trends},
      {"GET", "/berth/v1/actions", &FleetApi::actions},
      {"GET", "/berth/v1/snapshot", &FleetApi::snapshot},
      {"GET", "/berth/v1/doctor", &FleetApi::doctor},
  };
  return all;
}

bool FleetApi::serve(const Call& call, const std::string& path, const kube::User& user) {
  const auto guard = [&](const kube::Access& access, system::Task allowed) {
    backend_.require(call, user, access, std::move(allowed));
  };
  if (fleet_.views.serve(call, path, guard)) return true;
  for (const Operation& operation : operations()) {
    Request request{call, user};
    if (!fits(operation.path, path, request)) continue;
    if (call->request.method != operation.method) {
      call->respond(failure(405, fmt::format("{} takes only {}", operation.path, operation.method)));
    } else if (!model().startup.has_begun() && operation.serve != &FleetApi::doctor) {
      call->respond(failure(503, "the hub is still reading its queues"));
    } else {
      (this->*operation.serve)(std::make_shared<const Request>(std::move(request)));
    }
    return true;
  }
  return false;
}

void FleetApi::require(const Asked& asked, const kube::Access& access, system::Task allowed) {
  backend_.require(asked->call, asked->user, access, lifetime_.guard(std::move(allowed)));
}

void FleetApi::with_scope(const Asked& asked, std::function<void(overview::Scope)> known) {
  if (const std::string name = asked->call->parameter("namespace"); !name.empty()) {
    return require(asked, access_to("list", kinds::workload, name),
                   [name, known = std::move(known)] { known(std::set{name}); });
  }
  auto on_answer = [this, asked, known = std::move(known)](const std::vector<bool>& may) {
    if (may.front()) return known(std::nullopt);
    std::vector<kube::Access> each;
    for (const std::string& name : overview::busy_namespaces(model()))
      each.push_back(access_to("list", kinds::workload, name));
    backend_.authorize(asked->call, asked->user, each,
                       lifetime_.guard([each, known](const std::vector<bool>& may_list) {
                         std::set<std::string> names;
                         for (std::size_t i = 0; i < each.size(); ++i) {
                           if (may_list[i]) names.insert(each[i].namespace_);
                         }
                         known(std::move(names));
                       }));
  };
  backend_.authorize(asked->call, asked->user, {access_to("list", kinds::workload)},
                     lifetime_.guard(std::move(on_answer)));
}

void FleetApi::respond_redacted(const Asked& asked, Json answer) {
  std::vector<kube::Access> each;
  for (const std::string& name : overview::namespaces_named(answer)) {
    // Other words have a slash too, such as batch/v1.
    if (name != asked->namespace_ && model().catalog.namespace_(name) != nullptr)
      each.push_back(access_to("list", kinds::workload, name));
  }
  backend_.authorize(asked->call, asked->user, each,
                     [asked, each, answer = std::move(answer)](const std::vector<bool>& may) mutable {
                       std::set<std::string> hidden;
                       for (std::size_t i = 0; i < each.size(); ++i) {
                         if (!may[i]) hidden.insert(each[i].namespace_);
                       }
                       overview::redact(answer, hidden);
                       respond(asked->call, answer);
                     });
}

void FleetApi::record(const kube::User& user, const std::string& action, const std::string& target, system::Task done,
                      const control::WorkloadEntry* job) {
  log::info("a user acted", {{"user", user.name}, {"action", action}, {"target", target}});
  fleet_.store.commit({.history = {overview::action_row(user.name, action, target, system::now(), job)}},
                      std::move(done));
}

void FleetApi::whoami(const Asked& asked) {
  kube::Access invite = access_to("update", kinds::multi_kueue_cluster);
  invite.subresource = "status";
  const std::vector<kube::Access> rights = {access_to("list", kinds::multi_kueue_cluster),
                                            access_to("patch", kinds::cluster_queue), invite,
                                            access_to("patch", kinds::multi_kueue_cluster)};
  with_scope(asked, [this, asked, rights](const overview::Scope& namespaces) {
    Json answer = {{"user", asked->user.name},
                   {"groups", asked->user.groups},
                   {"home", settings_.home},
                   {"version", runtime::version()},
                   {"time", format_time(system::now())},
                   {"seesAllNamespaces", !namespaces},
                   {"namespaces", namespaces ? *namespaces : overview::busy_namespaces(model())}};
    backend_.authorize(asked->call, asked->user, rights,
                       [asked, answer = std::move(answer)](const std::vector<bool>& may) mutable {
                         answer.update({{"seesClusters", may[0]},
                                        {"mayHoldQueues", may[1]},
                                        {"mayAddClusters", may[2]},
                                        {"mayMaintainClusters", may[3]}});
                         respond(asked->call, answer);
                       });
  });
}

void FleetApi::openapi(const Asked& asked) { respond(asked->call, openapi_document()); }

void FleetApi::jobs(const Asked& asked) {
  const Call& call = asked->call;
  const auto limit = number_parameter(call, "limit", 100, 0, largest_page);
  const auto offset =
      limit ? number_parameter(call, "offset", 0, 0, std::numeric_limits<std::int32_t>::max()) : std::nullopt;
  if (!offset) return;
  const std::string order = call->parameter("order");
  if (!order.empty() && order != "asc" && order != "desc")
    return call->respond(failure(400, "order: must be asc or desc"));
  overview::JobQuery query{.queue = call->parameter("queue"),
                           .cluster_queue = call->parameter("clusterQueue"),
                           .cluster = call->parameter("cluster"),
                           .user = call->parameter("user"),
                           .phases = call->parameter("phase"),
                           .search = call->parameter("search").substr(0, 256),
                           .is_descending = order != "asc",
                           .offset = static_cast<std::size_t>(*offset),
                           .limit = static_cast<std::size_t>(*limit)};
  if (query.user == "me") query.user = asked->user.name;
  if (std::string sort = call->parameter("sort"); !sort.empty()) query.sort = std::move(sort);
  with_scope(asked, [this, call, query = std::move(query)](overview::Scope namespaces) mutable {
    query.namespaces = std::move(namespaces);
    const std::string selector = call->parameter("labelSelector");
    const std::shared_ptr<LabelFilter> labels = selector.empty() ? nullptr : label_filter(call, selector);
    if (!selector.empty() && !labels) return;
    if (labels)
      query.further = [this, labels](const control::WorkloadEntry& job) { return labels->matches(model(), job); };
    query.label_selector = selector;
    if (call->parameter("objects") == "true")
      query.objects_of = [this](const control::WorkloadEntry& job) { return objects_of(model(), job); };
    const bool wants_all = call->parameter("all") == "true";
    if (wants_all) query.limit = most_sorted;
    auto listing = overview::JobListing::begin(model(), std::move(query));
    if (!listing) return call->respond(failure(400, listing.error().message));
    wants_all ? send_long_list(call, std::move(*listing)) : list_jobs(call, std::move(*listing));
  });
}

std::shared_ptr<LabelFilter> FleetApi::label_filter(const Call& call, const std::string& selector) {
  label_filter_timer_.start(label_filter_life, [this] { label_filters_.clear(); });
  for (const auto& [text, filter] : label_filters_) {
    if (text == selector) return filter;
  }
  const Result<api::LabelSelector> parsed = api::parse_label_selector(selector);
  if (!parsed || *parsed == api::LabelSelector{}) {
    call->respond(failure(400, "labelSelector: " + (parsed ? "names no label" : parsed.error().message)));
    return nullptr;
  }
  if (label_filters_.size() == most_label_filters) label_filters_.pop_front();
  return label_filters_.emplace_back(selector, std::make_shared<LabelFilter>(*parsed)).second;
}

void FleetApi::list_jobs(const Call& call, const std::shared_ptr<overview::JobListing>& listing) {
  if (!call->is_open()) return;
  std::optional<Json> page = listing->go_on();
  if (!page) return loop_.defer(lifetime_.guard([=, this] { list_jobs(call, listing); }));
  respond(call, *page);
}

void FleetApi::send_long_list(const Call& call, const std::shared_ptr<overview::LongList>& list) {
  call->begin_stream(200, {{"Content-Type", "application/json"}});
  call->write(R"({"items":[)");
  send_items(call, list, false);
}

void FleetApi::send_items(const Call& call, const std::shared_ptr<overview::LongList>& list, bool has_sent_any) {
  const std::optional<Json> items = list->next_items();
  if (!items) {
    call->write("]," + dump(list->rest()).substr(1));
    return call->end_stream();
  }
  if (!items->empty()) {
    const std::string text = dump(*items);
    call->write((has_sent_any ? "," : "") + text.substr(1, text.size() - 2));
    has_sent_any = true;
  }
  call->when_drained(lifetime_.guard([=, this] { send_items(call, list, has_sent_any); }));
}

void FleetApi::changes(const Asked& asked) {
  with_scope(asked, [this, call = asked->call](overview::Scope namespaces) {
    const auto stream = std::make_shared<ChangeStream>(loop_, call, model(), std::move(namespaces));
    // The connection keeps the stream for as long as it lasts.
    call->begin_stream(200, {{"Content-Type", "application/x-ndjson"}, {"Cache-Control", "no-store"}}, [stream] {});
    stream->go_on();
  });
}

void FleetApi::clusters(const Asked& asked) {
  require(asked, access_to("list", kinds::multi_kueue_cluster),
          [this, asked] { respond_redacted(asked, overview::clusters(fleet_.hub)); });
}

void FleetApi::nodes(const Asked& asked) {
  // The list names every team's jobs.
  require(asked, access_to("list", kinds::workload), [this, asked] {
    require(asked, access_to("list", kinds::multi_kueue_cluster), [this, asked] {
      const ClusterName cluster(asked->name);
      if (!fleet_.hub.registry().contains(cluster))
        return asked->call->respond(failure(404, fmt::format(R"(there is no cluster "{:.253}")", cluster)));
      hub::Worker& worker = fleet_.hub.workers().at(cluster);
      if (!worker.is_connected())
        return asked->call->respond(failure(503, fmt::format("cluster {} is not connected", cluster)));
      if (!worker.plans)
        return asked->call->respond(failure(
            409,
            fmt::format("cluster {} cannot list its nodes, which takes an agent of 0.2.0 or later there", cluster)));
      questions_.ask_for_nodes({&worker}, [call = asked->call, cluster](const WorkerQuestions::NodeLists& lists) {
        if (lists.empty())
          return call->respond(failure(504, fmt::format("cluster {} has not listed its nodes in time", cluster)));
        respond(call, overview::node_rows(lists.at(cluster)));
      });
    });
  });
}

void FleetApi::calendar(const Asked& asked) {
  require(asked, access_to("list", kinds::multi_kueue_cluster),
          [this, asked] { respond_redacted(asked, overview::calendar(fleet_.hub, system::now())); });
}

void FleetApi::queues(const Asked& asked) {
  const auto answer = [this, asked](const overview::Scope& namespaces) {
    Json trees = overview::queues(model(), namespaces);
    if (asked->call->parameter("accelerators") == "true") {
      Json free = free_accelerators(fleet_.hub, trees["items"]);
      trees["accelerators"] = std::move(free);
    }
    respond(asked->call, trees);
  };
  backend_.authorize(asked->call, asked->user, {access_to("list", kinds::cluster_queue)},
                     lifetime_.guard([this, asked, answer](const std::vector<bool>& may) {
                       may.front() && asked->call->parameter("namespace").empty() ? answer(std::nullopt)
                                                                                  : with_scope(asked, answer);
                     }));
}

void FleetApi::list_gpu_models(const Asked& asked) {
  require(asked, access_to("list", kinds::workload, asked->namespace_), [this, asked] {
    const auto given = [&](const char* name, std::string_view fallback) {
      const std::string text = asked->call->parameter(name);
      return text.empty() ? std::string(fallback) : text;
    };
    const control::LocalQueueName queue{asked->namespace_, given("queue", api::default_local_queue_name)};
    respond(asked->call, {{"items", gpu_models(fleet_.hub, queue, given("resource", "nvidia.com/gpu"))}});
  });
}

void FleetApi::release_restored(const Asked& asked) {
  require(asked, access_to("patch", kinds::workload), [this, asked] {
    if (!model().restored_at) return asked->call->respond(failure(409, "no job is held since a restore"));
    fleet_.hub.release_restored();
    fleet_.wake();
    respond_done(asked, {"Resumed", "The jobs that were held since the restore"});
  });
}

void FleetApi::trends(const Asked& asked) {
  require(asked, access_to("list", kinds::cluster_queue), [this, call = asked->call] {
    const Result<Time> since = time_parameter(call, "since", system::now(), 1h);
    since ? respond(call, fleet_.trends.since(*since)) : call->respond(failure(400, since.error().message));
  });
}

void FleetApi::actions(const Asked& asked) {
  require(asked, access_to("list", kinds::workload), [this, call = asked->call] {
    const auto limit = number_parameter(call, "limit", 100, 1, largest_page);
    if (!limit) return;
    fleet_.store.read_actions(*limit, [call](const Result<std::vector<storage::HistoryRow>>& rows) {
      if (!rows) return call->respond(failure(503, rows.error().message));
      Json items = Json::array();
      for (const storage::HistoryRow& row : *rows) items.push_back(overview::action_of(row));
      respond(call, {{"items", std::move(items)}});
    });
  });
}

void FleetApi::snapshot(const Asked& asked) {
  require(asked, access_to("list", kinds::workload), [this, asked] {
    require(asked, access_to("list", kinds::cluster_queue), [this, asked] {
      if (asked->call->parameter("since").empty()) return send_long_list(asked->call, overview::snapshot(model()));
      const Result<Time> since = time_parameter(asked->call, "since", system::now(), 0s);
      if (!since || *since > system::now())
        return asked->call->respond(failure(400, since ? "since: must not be in the future" : since.error().message));
      require(asked, access_to("list", kinds::multi_kueue_cluster),
              [this, asked, since] { snapshot_since(asked, *since); });
    });
  });
}

void FleetApi::snapshot_since(const Asked& asked, Time since) {
  const auto past = std::make_shared<overview::PastJobs>(std::chrono::floor<std::chrono::seconds>(since));
  auto on_read = [this, call = asked->call, past](const Result<>& read) {
    if (!read) return call->respond(failure(503, read.error().message));
    std::vector<hub::Worker*> workers;
    for (const auto& [name, cluster] : fleet_.hub.registry().clusters()) {
      hub::Worker& worker = fleet_.hub.workers().at(name);
      if (worker.is_connected() && worker.plans && overview::follows_nodes(worker)) workers.push_back(&worker);
    }
    questions_.ask_for_nodes(std::move(workers), [this, call, past](const WorkerQuestions::NodeLists& lists) {
      send_long_list(call, overview::snapshot(fleet_.hub, std::move(*past), lists));
    });
  };
  fleet_.usage.read_rows(
      since, model().now, [past](const storage::UsageRow& row) { past->add(row); },
      lifetime_.guard(std::move(on_read)));
}

void FleetApi::doctor(const Asked& asked) {
  const auto answer = [this, asked](const Result<std::vector<storage::DamagedRow>>& damaged) {
    if (!asked->call->is_open()) return;
    Json findings = overview::findings_of(settings_.troubles());
    if (findings.empty()) findings.push_back(overview::finding("ok", "Hub", "Ready, version " + runtime::version()));
    for (const storage::DamagedRow& row : damaged.value_or(std::vector<storage::DamagedRow>{}))
      findings.push_back(overview::damage_finding(row.subject, row.cause, row.found));
    if (model().startup.has_begun()) {
      std::ranges::move(overview::examine(fleet_.hub, runtime::version()), std::back_inserter(findings));
    } else {
      findings.push_back(overview::fleet_not_checked());
    }
    respond_redacted(asked, {{"items", std::move(findings)}});
  };
  require(asked, access_to("list", kinds::multi_kueue_cluster), [this, answer] {
    fleet_.store.read_damaged(system::now() - overview::damage_memory, overview::most_damaged_named,
                              lifetime_.guard(answer));
    // A disk that has just begun to fail holds the read up, and is what the caller needs to hear of.
    loop_.after(longest_wait_for_disk, lifetime_.guard([answer] { answer({}); }));
  });
}

}  // namespace berth::rest
