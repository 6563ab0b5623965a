#include "common/protocol/codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "common/api/schema/codec.h"

namespace berth::protocol {
namespace {

// The wire names of each message and its fields. They are a published format: add, but never rename.

template <class T>
constexpr std::string_view type_name;
template <>
constexpr std::string_view type_name<Welcome> = "welcome";
template <>
constexpr std::string_view type_name<HeartbeatAck> = "heartbeatAck";
template <>
constexpr std::string_view type_name<Offer> = "offer";
template <>
constexpr std::string_view type_name<Withdraw> = "withdraw";
template <>
constexpr std::string_view type_name<Start> = "start";
template <>
constexpr std::string_view type_name<Stop> = "stop";
template <>
constexpr std::string_view type_name<Release> = "release";
template <>
constexpr std::string_view type_name<Tail> = "tail";
template <>
constexpr std::string_view type_name<Reach> = "reach";
template <>
constexpr std::string_view type_name<Hello> = "hello";
template <>
constexpr std::string_view type_name<Synced> = "synced";
template <>
constexpr std::string_view type_name<Heartbeat> = "heartbeat";
template <>
constexpr std::string_view type_name<Answer> = "answer";
template <>
constexpr std::string_view type_name<Report> = "report";
template <>
constexpr std::string_view type_name<Capacity> = "capacity";
template <>
constexpr std::string_view type_name<Route> = "route";
template <>
constexpr std::string_view type_name<ClearNode> = "clearNode";
template <>
constexpr std::string_view type_name<AvoidedNodes> = "avoidedNodes";
template <>
constexpr std::string_view type_name<ListNodes> = "listNodes";
template <>
constexpr std::string_view type_name<NodeList> = "nodeList";
template <>
constexpr std::string_view type_name<Calendar> = "calendar";
template <>
constexpr std::string_view type_name<Inquiry> = "inquiry";
template <>
constexpr std::string_view type_name<WindowStates> = "windowStates";
template <>
constexpr std::string_view type_name<Prognosis> = "prognosis";
template <>
constexpr std::string_view type_name<NodeSorts> = "nodeSorts";

constexpr auto names_of(Verdict) {
  return std::to_array<std::string_view>({"Waiting", "Admitted", "Reserved", "NeedsPreemption", "Never"});
}
constexpr auto names_of(admission::HoldKind) {
  return std::to_array<std::string_view>({"None", "AgainstLower", "AgainstLater", "AgainstAll", "Planned"});
}
constexpr auto names_of(Stage) {
  return std::to_array<std::string_view>({"Starting", "Started", "Stopping", "Stopped", "Finished", "Refused", "Gone"});
}

template <class T, class... Any>
concept OneOf = (std::same_as<std::remove_const_t<T>, Any> || ...);

void fields(OneOf<JobRef> auto& m, auto& io) {
  io.need("apiVersion", m.api_version);
  io.need("kind", m.kind);
  io.need("namespace", m.namespace_);
  io.need("name", m.name);
  io.need("uid", m.uid);
}
void fields(OneOf<Welcome> auto& m, auto& io) {
  io.need("version", m.version);
  io.need("heartbeatInterval", m.heartbeat_interval);
  io.need("silenceLimit", m.silence_limit);
}
void fields(OneOf<Heartbeat, HeartbeatAck, ListNodes> auto& m, auto& io) { io.need("number", m.number); }
void fields(OneOf<Need> auto& m, auto& io) {
  io.need("kind", m.kind);
  io.need("name", m.name);
  io.may("required", m.is_required);
  io.may("carried", m.is_carried);
  io.may("podSets", m.pod_sets);
}
void fields(OneOf<admission::Timing> auto& m, auto& io) {
  io.may("limit", m.limit);
  io.may("yields", m.yields);
  io.may("team", m.team);
  io.may("entitled", m.is_entitled);
}

void fields(OneOf<admission::PlanTerms> auto& m, auto& io) {
  io.may("number", m.number);
  io.may("notBefore", m.not_before);
  io.may("bindsEquals", m.binds_equals);
  io.may("borrows", m.borrows);
}

void fields(OneOf<admission::Foresight> auto& m, auto& io) {
  io.need("start", m.start);
  io.may("flavor", m.flavor);
  io.may("awaited", m.awaited);
}

void fields(OneOf<admission::WindowOwner> auto& m, auto& io) {
  io.need("namespace", m.namespace_);
  io.may("localQueue", m.local_queue);
}

void fields(OneOf<admission::Window> auto& m, auto& io) {
  io.need("name", m.name);
  io.need("from", m.from);
  io.need("until", m.until);
  io.may("nextFrom", m.next_from);
  io.may("owners", m.owners);
  io.may("flavor", m.flavor);
  io.may("resource", m.resource);
  io.may("amount", m.amount);
  io.may("maintenance", m.is_maintenance);
  io.may("nodeLabels", m.node_labels);
  io.may("nodes", m.nodes);
}

void fields(OneOf<admission::WindowState> auto& m, auto& io) {
  io.need("name", m.name);
  io.may("obstacle", m.obstacle);
}

void fields(OneOf<admission::Keep> auto& m, auto& io) {
  io.may("plan", m.plan);
  io.may("window", m.window);
  io.need("amount", m.amount);
}

void fields(OneOf<admission::Opening> auto& m, auto& io) {
  io.need("free", m.free);
  io.may("keeps", m.keeps);
  io.need("nodes", m.nodes);
}

void fields(OneOf<admission::Openings> auto& m, auto& io) {
  io.need("flavor", m.flavor);
  io.need("resource", m.resource);
  io.may("most", m.most);
  io.may("largest", m.largest);
  io.may("open", m.open);
}

void fields(OneOf<Demand> auto& m, auto& io) {
  io.need("queue", m.queue);
  io.need("priority", m.priority);
  io.need("queuedAt", m.queued_at);
  io.need("podSets", m.pod_sets);
  io.may("annotations", m.annotations);
  io.may("needs", m.needs);
  io.may("avoidedNodes", m.avoided_nodes);
  io.may("timing", m.timing);
}
void fields(OneOf<Candidate> auto& m, auto& io) {
  io.need("uid", m.uid);
  io.may("group", m.group);
  io.may("weight", m.weight);
  io.may("loss", m.loss);
}

void fields(OneOf<Survey> auto& m, auto& io) {
  io.may("candidates", m.candidates);
  io.may("allowances", m.allowances);
  io.may("closedFlavors", m.closed_flavors);
}

void fields(OneOf<Offer> auto& m, auto& io) {
  io.need("job", m.job);
  io.need("revision", m.revision);
  io.need("demand", m.demand);
  io.may("excludedFlavors", m.excluded_flavors);
  io.may("grant", m.grant);
  io.may("survey", m.survey);
  io.may("hold", m.hold);
  io.may("plan", m.plan);
  io.may("asksStart", m.asks_start);
}
void fields(OneOf<Withdraw> auto& m, auto& io) { io.need("uid", m.uid); }
void fields(OneOf<Start> auto& m, auto& io) {
  io.need("job", m.job);
  io.need("attempt", m.attempt);
  io.need("demand", m.demand);
  io.need("admission", m.admission);
  io.need("object", m.object);
  io.may("fence", m.fence);
  io.may("revision", m.revision);
  io.may("cargo", m.carried_objects);
  io.may("progress", m.progress);
}
void fields(OneOf<Stop, Release> auto& m, auto& io) {
  io.need("uid", m.uid);
  io.need("attempt", m.attempt);
}
void fields(OneOf<Tail> auto& m, auto& io) {
  io.need("stream", m.stream);
  io.need("uid", m.uid);
  io.may("pod", m.pod);
  io.may("container", m.container);
  io.need("lastLines", m.last_lines);
  io.may("follow", m.follows);
}
void fields(OneOf<Reach> auto& m, auto& io) {
  io.need("stream", m.stream);
  io.need("uid", m.uid);
  io.may("pod", m.pod);
  io.may("container", m.container);
  io.may("command", m.command);
  io.may("stdin", m.has_input);
  io.may("tty", m.has_terminal);
  io.may("bare", m.is_bare);
  io.may("port", m.port);
}
void fields(OneOf<Hello> auto& m, auto& io) {
  io.need("version", m.version);
  io.may("release", m.release);
  io.need("instance", m.instance);
  io.may("home", m.cluster_uid);
  io.may("takesCargo", m.accepts_carried);
  io.may("resumes", m.resumes);
  io.may("plans", m.plans);
  io.may("allowsExec", m.allows_exec);
  io.may("meters", m.meters);
  io.may("time", m.time);
}
void fields(OneOf<Synced> auto&, auto&) {}
void fields(OneOf<Cost> auto& m, auto& io) {
  io.need("highestPriority", m.highest_priority);
  io.need("workloads", m.workloads);
  io.need("pods", m.pods);
}
void fields(OneOf<Clearing> auto& m, auto& io) {
  io.may("victims", m.victims);
  io.need("admission", m.admission);
}

void fields(OneOf<Answer> auto& m, auto& io) {
  io.need("uid", m.uid);
  io.need("revision", m.revision);
  io.need("verdict", m.verdict);
  io.may("reason", m.reason);
  io.may("admission", m.admission);
  io.may("cost", m.cost);
  io.may("holdsGrant", m.holds_grant);
  io.may("needsExcludedFlavor", m.needs_excluded_flavor);
  io.may("preparing", m.is_preparing);
  io.may("mayHold", m.may_hold);
  io.may("held", m.is_held);
  io.may("clearing", m.clearing);
  io.may("lacksNodes", m.lacks_nodes);
  io.may("foresight", m.foresight);
}
void fields(OneOf<Trouble> auto& m, auto& io) {
  io.need("cause", m.cause);
  io.need("reason", m.reason);
  io.need("message", m.message);
  io.may("node", m.node);
}

void fields(OneOf<PodLoad> auto& m, auto& io) {
  io.need("podSet", m.pod_set);
  io.need("count", m.count);
  io.may("leaving", m.leaving);
  io.may("requests", m.requests);
}

void fields(OneOf<PodFailure> auto& m, auto& io) {
  io.may("node", m.node);
  io.may("exitCode", m.exit_code);
  io.may("nodesFault", m.is_nodes_fault);
}

void fields(OneOf<PodState> auto& m, auto& io) {
  io.may("allRun", m.all_run);
  io.may("anyRuns", m.any_runs);
  io.may("scheduled", m.are_scheduled);
  io.may("worked", m.has_worked);
  io.may("live", m.has_live);
  io.may("overdue", m.is_overdue);
  io.may("trouble", m.trouble);
  io.may("loads", m.loads);
  io.may("failures", m.failures);
  io.may("savedAt", m.saved_at);
}

void fields(OneOf<AvoidedNode> auto& m, auto& io) {
  io.need("name", m.name);
  io.need("until", m.until);
  io.may("why", m.why);
}

void fields(OneOf<AvoidedNodes> auto& m, auto& io) { io.need("nodes", m.nodes); }

void fields(OneOf<ClearNode> auto& m, auto& io) { io.need("name", m.name); }

void fields(OneOf<Share> auto& m, auto& io) {
  io.need("flavor", m.flavor);
  io.need("resource", m.resource);
  io.need("amount", m.amount);
}
void fields(OneOf<UsageInterval> auto& m, auto& io) {
  io.need("start", m.start);
  io.may("end", m.end);
  io.may("shares", m.shares);
  io.may("runningSince", m.running_since);
  io.may("presumed", m.is_presumed);
}
void fields(OneOf<Report> auto& m, auto& io) {
  io.need("job", m.job);
  io.need("attempt", m.attempt);
  io.need("stage", m.stage);
  io.may("cause", m.cause);
  io.may("message", m.message);
  io.may("status", m.status);
  io.may("admission", m.admission);
  io.may("fence", m.fence);
  io.may("deleting", m.is_deleting);
  io.may("podsReady", m.are_pods_ready);
  io.may("pods", m.pods);
  io.may("volumes", m.volumes);
  io.may("resized", m.resized);
  io.may("evidence", m.evidence);
  io.may("usage", m.usage);
  io.may("revision", m.revision);
}
void fields(OneOf<admission::NodeRoom> auto& m, auto& io) {
  io.may("nodes", m.nodes);
  io.may("wholeNodes", m.whole_nodes);
  io.may("free", m.free);
  io.may("largestFree", m.largest_free);
  io.may("largest", m.largest);
}

void fields(OneOf<NodeFlavor> auto& m, auto& io) {
  io.need("name", m.name);
  io.may("nodeLabels", m.node_labels);
}

void fields(OneOf<api::Taint> auto& m, auto& io) {
  io.need("key", m.key);
  io.may("value", m.value);
  io.need("effect", m.effect);
}
void fields(OneOf<LabelValues> auto& m, auto& io) {
  io.need("key", m.key);
  io.may("values", m.values);
  io.may("partial", m.is_partial);
}
void fields(OneOf<NodeSort> auto& m, auto& io) {
  io.need("flavor", m.flavor);
  io.need("nodes", m.nodes);
  io.may("allocatable", m.allocatable);
  io.may("taints", m.taints);
  io.may("labels", m.labels);
}
void fields(OneOf<NodeSorts> auto& m, auto& io) {
  io.need("clusterQueue", m.cluster_queue);
  io.may("sorts", m.sorts);
}

void fields(OneOf<JobOnNode> auto& m, auto& io) {
  io.need("namespace", m.namespace_);
  io.need("name", m.name);
  io.may("pods", m.pods);
}

void fields(OneOf<NodeRow> auto& m, auto& io) {
  io.need("name", m.name);
  io.may("flavor", m.flavor);
  io.may("usable", m.is_usable);
  io.may("allocatable", m.allocatable);
  io.may("free", m.free);
  io.may("jobs", m.jobs);
  io.may("otherPods", m.other_pods);
  io.may("heldFor", m.held_for);
}

void fields(OneOf<NodeList> auto& m, auto& io) {
  io.need("number", m.number);
  io.need("nodes", m.nodes);
  io.may("more", m.has_more);
}

void fields(OneOf<FreeQuota> auto& m, auto& io) {
  io.need("flavor", m.flavor);
  io.need("resource", m.resource);
  io.need("free", m.free);
  io.need("most", m.most);
  io.may("nominal", m.nominal);
  io.may("used", m.used);
  io.may("onNodes", m.on_nodes);
}
void fields(OneOf<Capacity> auto& m, auto& io) {
  io.need("clusterQueue", m.cluster_queue);
  io.need("quota", m.quota);
  io.may("pending", m.pending);
  io.may("admitted", m.admitted);
  io.may("flavors", m.flavors);
  io.may("omissions", m.omissions);
  io.may("openings", m.openings);
}
void fields(OneOf<Calendar> auto& m, auto& io) {
  io.may("windows", m.windows);
  io.may("asksOpenings", m.asks_openings);
}

void fields(OneOf<Inquiry> auto& m, auto& io) {
  io.need("number", m.number);
  io.need("job", m.job);
  io.need("demand", m.demand);
}

void fields(OneOf<WindowStates> auto& m, auto& io) { io.may("windows", m.windows); }

void fields(OneOf<Prognosis> auto& m, auto& io) {
  io.need("number", m.number);
  io.need("verdict", m.verdict);
  io.may("reason", m.reason);
  io.may("foresight", m.foresight);
  io.may("blockers", m.blockers);
  io.may("before", m.before);
}

void fields(OneOf<Route> auto& m, auto& io) {
  io.need("namespace", m.namespace_);
  io.need("localQueue", m.local_queue);
  io.may("clusterQueue", m.cluster_queue);
}

template <class T>
constexpr bool is_vector = false;
template <class T>
constexpr bool is_vector<std::vector<T>> = true;
template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;

class Writer {
 public:
  explicit Writer(JsonWriter& out) : out_(out) {}

  template <class T>
  void write(const T& value) {
    if constexpr (std::derived_from<T, std::string>) {
      out_.string(value);
    } else if constexpr (OneOf<T, bool>) {
      out_.boolean(value);
    } else if constexpr (OneOf<T, Json, api::StringMap, double> || std::integral<T>) {
      out_.tree(value);
    } else if constexpr (OneOf<T, SharedJson> || is_optional<T>) {
      write(*value);
    } else if constexpr (OneOf<T, Duration>) {
      out_.string(format_duration(value));
    } else if constexpr (OneOf<T, Time>) {
      out_.string(value == never ? "never" : format_micro_time(value));
    } else if constexpr (OneOf<T, api::ResourceList>) {
      api::StringMap texts;
      for (const auto& [name, quantity] : value) texts[name] = quantity.str();
      write(texts);
    } else if constexpr (OneOf<T, Attempt>) {
      out_.string(value.text());
    } else if constexpr (std::is_enum_v<T>) {
      out_.string(names_of(value).at(std::to_underlying(value)));
    } else if constexpr (OneOf<T, api::PodSet, api::Admission>) {
      api::print(value, out_);
    } else if constexpr (is_vector<T>) {
      out_.array([&] {
        for (const auto& item : value) write(item);
      });
    } else {
      out_.object([&] { fields(value, *this); });
    }
  }

  void need(std::string_view name, const auto& value) {
    out_.name(name);
    write(value);
  }
  template <class T>
  void may(std::string_view name, const T& value) {
    if (value != T()) need(name, value);
  }

 private:
  JsonWriter& out_;
};

class Reader {
 public:
  /// A failure's message starts with the rest of the field's path, such as ".job.uid: ...".
  template <class T>
  static Result<> read(const Json& json, T& value) {
    if constexpr (OneOf<T, bool>) {
      if (!json.is_boolean()) return fail(": must be true or false");
      value = json.get<bool>();
    } else if constexpr (OneOf<T, double>) {
      constexpr double largest = 1e19;
      if (!json.is_number() || json < 0 || json > largest) return fail(": must be a number from 0 to 1e19");
      value = json.get<double>();
    } else if constexpr (std::integral<T>) {
      const auto number = int_at(json, {});
      if (!number || !std::in_range<T>(*number)) return fail(": must be a whole number in range");
      value = static_cast<T>(*number);
    } else if constexpr (std::derived_from<T, std::string> || OneOf<T, Duration, Time, Attempt, api::Quantity> ||
                         std::is_enum_v<T>) {
      if (!json.is_string()) return fail(": must be a string");
      return read_text(string_at(json, {}), value);
    } else if constexpr (OneOf<T, api::PodSet, api::Admission>) {
      auto decoded = api::decode<T>(json);
      if (!decoded) return fail(": " + api::describe(decoded.error()));
      value = std::move(*decoded);
    } else if constexpr (is_optional<T>) {
      return read(json, value.emplace());
    } else if constexpr (is_vector<T>) {
      if (!json.is_array()) return fail(": must be a list");
      for (const Json& item : json) {
        const Result<> done = read(item, value.emplace_back());
        if (!done) return fail(fmt::format("[{}]{}", value.size() - 1, done.error().message));
      }
    } else if (!json.is_object()) {
      return fail(": must be an object");
    } else if constexpr (OneOf<T, Json, SharedJson>) {
      value = json;
    } else if constexpr (OneOf<T, api::StringMap, api::ResourceList>) {
      for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) {
        if (const Result<> done = read(item, value[name]); !done)
          return fail(fmt::format("[{}]{}", name, done.error().message));
      }
    } else {
      Reader reader(json);
      fields(value, reader);
      return reader.result_;
    }
    return {};
  }

  void need(std::string_view name, auto& value) {
    if (!result_) return;
    const Json& member = at(object_, {name});
    const Result<> done = member.is_null() ? fail(": is missing") : read(member, value);
    if (!done) result_ = fail(fmt::format(".{}{}", name, done.error().message));
  }
  void may(std::string_view name, auto& value) {
    if (!at(object_, {name}).is_null()) need(name, value);
  }

 private:
  explicit Reader(const Json& object) : object_(object) {}

  template <class T>
  static Result<> take(Result<T> parsed, T& value) {
    if (!parsed) return fail(": " + parsed.error().message);
    value = *parsed;
    return {};
  }

  template <class T>
  static Result<> read_text(const std::string& text, T& value) {
    if constexpr (OneOf<T, Duration>) {
      return take(parse_duration(text), value);
    } else if constexpr (OneOf<T, Time>) {
      return take(text == "never" ? never : parse_time(text), value);
    } else if constexpr (OneOf<T, api::Quantity>) {
      return take(api::Quantity::parse(text), value);
    } else if constexpr (OneOf<T, Attempt>) {
      value = Attempt::parse(text);
      if (value.number == 0) return fail(": must be an attempt such as 3@5f2a9c01");
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = names_of(value);
      const auto it = std::ranges::find(names, text);
      if (it == names.end()) return fail(fmt::format(": must be one of {}", fmt::join(names, ", ")));
      value = static_cast<T>(it - names.begin());
    } else {
      value = T(text);
    }
    return {};
  }

  const Json& object_;
  Result<> result_;
};

std::string encode_any(const auto& message) {
  JsonWriter out;
  Writer writer(out);
  const auto write_members = [&]<class T>(const T& alternative) {
    fields(alternative, writer);
    out.name("type").string(type_name<T>);
  };
  out.object([&] { std::visit(write_members, message); });
  return std::move(out).take();
}

template <class Message, std::size_t index = 0>
Result<std::optional<Message>> decode_as(const std::string& type, const Json& json) {
  if constexpr (index == std::variant_size_v<Message>) {
    return std::nullopt;
  } else {
    using T = std::variant_alternative_t<index, Message>;
    if (type != type_name<T>) return decode_as<Message, index + 1>(type, json);
    T message;
    if (const Result<> done = Reader::read(json, message); !done) return fail(type + done.error().message);
    return Message(std::move(message));
  }
}

}  // namespace

std::string Attempt::text() const { return number == 0 ? "" : fmt::format("{}@{}", number, epoch); }

Attempt Attempt::parse(std::string_view text) {
  constexpr std::int64_t most_attempts = std::int64_t{1} << 48;
  constexpr std::size_t longest = 63;
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || number <= 0 || number > most_attempts || text.size() > longest) return {};
  if (rest == text.end() || *rest != '@') return {};
  return {.epoch = std::string(rest + 1, text.end()), .number = number};
}

std::string encode(const ToAgent& message) { return encode_any(message); }
std::string encode(const ToHub& message) { return encode_any(message); }
void print(const JobRef& job, JsonWriter& out) { Writer(out).write(job); }

Result<JobRef> decode_job_ref(const Json& json) {
  JobRef job;
  if (const Result<> done = Reader::read(json, job); !done) return fail("job" + done.error().message);
  return job;
}

template <class Message>
Result<std::optional<Message>> decode(const Json& json) {
  const std::string& type = string_at(json, {"type"});
  if (type.empty()) return fail("a message must be an object with a type");
  return decode_as<Message>(type, json);
}

template Result<std::optional<ToAgent>> decode(const Json& json);
template Result<std::optional<ToHub>> decode(const Json& json);

void print(const Usage& usage, JsonWriter& out) { Writer(out).write(usage); }

Result<Usage> decode_usage(const Json& json) {
  Usage usage;
  if (const Result<> done = Reader::read(json, usage); !done) return fail("usage" + done.error().message);
  return usage;
}

}  // namespace berth::protocol
