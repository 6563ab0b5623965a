#include "hub/workers/workers.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using control::Severity;

constexpr int heartbeats_to_silence = 3;
/// Less is taken for the time that the hello was on its way.
constexpr Duration least_skew = 2s;
constexpr std::size_t most_prognoses = 64;
/// Bounds the memory that one agent can make the hub spend on copies, queues or routes.
constexpr std::size_t most_items = 1'000'000;
/// All but one are dead, or have yet to say hello.
constexpr std::size_t most_links_per_cluster = 16;
constexpr std::size_t longest_text = 300;
/// No offer or start is added to so many bytes that an agent has not acknowledged.
constexpr std::size_t most_on_the_way = std::size_t{4} << 20;
constexpr std::size_t unblocked_per_step = 32;

Result<> too_many(std::string_view what) {
  return fail(fmt::format("more than {} {} were reported", most_items, what));
}

}  // namespace

const protocol::Capacity* Worker::capacity_behind(const control::LocalQueueName& queue) const {
  auto route = routes.find(queue);
  const auto is_missing = [&] { return route == routes.end() || route->second.empty(); };
  if (is_missing()) route = routes.find({queue.first, ""});
  if (is_missing()) route = routes.find({"", ""});
  const auto found = is_missing() ? capacity.end() : capacity.find(route->second);
  return found != capacity.end() ? &found->second : nullptr;
}

api::ClusterLoad load_of(const Worker& worker) {
  const auto add = [](std::int32_t& sum, std::int64_t more) {
    sum = static_cast<std::int32_t>(std::clamp<std::int64_t>(sum + more, 0, std::numeric_limits<std::int32_t>::max()));
  };
  api::ClusterLoad load;
  std::map<std::pair<std::string, std::string>, std::pair<api::ClusterQuota, api::Quantity>> sums;
  for (const auto& [name, capacity] : worker.capacity) {
    add(load.admitted_workloads, capacity.admitted);
    add(load.pending_workloads, capacity.pending);
    for (const protocol::FreeQuota& quota : capacity.quota) {
      auto& [sum, most] = sums[{quota.flavor, quota.resource}];
      sum.total += api::quantity_of(quota.resource, quota.nominal);
      sum.used += api::quantity_of(quota.resource, quota.used);
      most = std::max(most, api::quantity_of(quota.resource, quota.most));
    }
  }
  std::map<std::string, api::ClusterQuota> by_resource;
  for (const auto& [key, sum] : sums) {
    // A cohort may have quota of its own, which shows only in what a queue can reach.
    const api::ClusterQuota& quota =
        load.quota.emplace_back(key.first, key.second, std::max(sum.first.total, sum.second), sum.first.used);
    by_resource[quota.resource].total += quota.total;
    by_resource[quota.resource].used += quota.used;
  }
  for (const auto& [resource, sum] : by_resource) {
    load.summary +=
        fmt::format("{}{} {}/{}", load.summary.empty() ? "" : ", ", resource, sum.used.str(), sum.total.str());
  }
  return load;
}

Workers::Workers(Duration heartbeat_interval, Listener& listener)
    : listener_(listener),
      heartbeat_interval_(heartbeat_interval),
      silence_limit_(heartbeat_interval_ * heartbeats_to_silence) {}

Worker& Workers::at(const ClusterName& name) {
  const auto [it, is_new] = workers_.try_emplace(name);
  if (is_new) it->second.name = name;
  return it->second;
}

void Workers::open(LinkId link, Identity identity, Time now) {
  if (links_by_cluster_.count(identity.cluster) >= most_links_per_cluster)
    return close(link, fmt::format("over the limit of {} links for one cluster", most_links_per_cluster));
  links_by_cluster_.emplace(identity.cluster, link);
  links_.emplace(link, Link{.identity = std::move(identity), .conversation = protocol::HubConversation(now)});
}

std::vector<std::pair<LinkId, Identity>> Workers::links_of(const ClusterName& cluster) const {
  std::vector<std::pair<LinkId, Identity>> found;
  for (auto [it, end] = links_by_cluster_.equal_range(cluster); it != end; ++it) {
    found.emplace_back(it->second, links_.at(it->second).identity);
  }
  return found;
}

void Workers::close(LinkId link, const std::string& reason, bool is_closed) {
  if (!is_closed) closings_.push_back({link, reason});
  const auto node = links_.extract(link);
  if (node.empty()) return;
  Worker& worker = at(node.mapped().identity.cluster);
  const auto [first, last] = links_by_cluster_.equal_range(worker.name);
  links_by_cluster_.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == link; }));
  logs_.push_back({Severity::warning, "an agent's link ended", {{"cluster", worker.name}, {"reason", reason}}});
  if (worker.is_connected() && worker.link != link) return;
  worker.trouble = reason.substr(0, longest_text);
  if (worker.is_connected()) --connected_;
  worker.lost_link_heard_at = worker.link_heard_at;
  worker.link = 0;
  worker.routes.clear();
  worker.capacity.clear();
  worker.avoided_nodes.clear();
  listener_.link_changed(worker);
}

void Workers::note_ping(Worker& worker) {
  if (worker.is_connected()) return;
  worker.heard_at = loss_clock_;
  constexpr std::string_view trouble = "the agent lives, but cannot renew its Lease: its API server may be down";
  if (std::exchange(worker.trouble, trouble) != trouble) listener_.link_changed(worker);
}

void Workers::receive(LinkId id, std::string_view frame, Time now) {
  const auto it = links_.find(id);
  if (it == links_.end()) return;  // It was closed while this frame was on its way.
  auto messages = it->second.conversation.receive(frame, now);
  if (!messages) return close(id, messages.error().message);
  for (protocol::ToHub& message : *messages) {
    if (const Result<> done = receive(id, it->second, std::move(message)); !done)
      return close(id, done.error().message);
  }
}

Result<> Workers::receive(LinkId id, Link& link, protocol::ToHub message) {
  if (auto* hello = std::get_if<protocol::Hello>(&message)) return greet(id, link, std::move(*hello));
  if (link.instance.empty()) return fail("the first message must be a hello");
  Worker& worker = at(link.identity.cluster);
  worker.heard_at = loss_clock_;
  if (worker.link == id) worker.link_heard_at = ticked_at_.value_or(Time{});
  if (const auto* heartbeat = std::get_if<protocol::Heartbeat>(&message)) {
    send(id, link, protocol::HeartbeatAck{heartbeat->number});
  } else if (std::holds_alternative<protocol::Synced>(message)) {
    if (worker.link != id) return admit(id, link);
  } else if (auto* report = std::get_if<protocol::Report>(&message)) {
    if (report->usage.size() > protocol::most_usage_intervals) return fail("a report has too many intervals of usage");
    for (protocol::UsageInterval& interval : report->usage) {
      const Duration skew = link.skew.value_or(Duration{});
      interval.start -= skew;
      if (interval.end != Time{}) interval.end -= skew;
      if (interval.running_since) *interval.running_since -= skew;
    }
    if (worker.link == id) {
      report->admission.reset();
      if (report->pods) report->pods->saved_at = worker.from_its_clock(report->pods->saved_at);
      return worker.strangers.size() < most_items ? listener_.report(worker, std::move(*report)) : too_many("copies");
    }
    if (link.held_copies.size() >= most_items) return too_many("copies");
    link.held_copies.push_back(std::move(*report));
  } else if (worker.link != id) {
    return fail("only reports and heartbeats may come before synced");
  } else if (auto* answer = std::get_if<protocol::Answer>(&message)) {
    answer->reason.resize(std::min(answer->reason.size(), longest_text));
    if (answer->foresight) answer->foresight->start = worker.from_its_clock(answer->foresight->start);
    listener_.answer(worker, std::move(*answer));
  } else if (auto* capacity = std::get_if<protocol::Capacity>(&message)) {
    if (worker.capacity.size() >= most_items) return too_many("queues");
    protocol::Capacity& kept = worker.capacity[capacity->cluster_queue];
    kept = std::move(*capacity);
    listener_.load_changed(worker);
  } else if (auto* avoided = std::get_if<protocol::AvoidedNodes>(&message)) {
    worker.avoided_nodes = std::move(avoided->nodes);
  } else if (auto* sorts = std::get_if<protocol::NodeSorts>(&message)) {
    worker.node_sorts = std::move(*sorts);
  } else if (auto* part = std::get_if<protocol::NodeList>(&message)) {
    protocol::NodeList& list = worker.node_list;
    if (list.number != part->number) list = {.number = part->number};
    if (list.nodes.size() >= most_items) return too_many("nodes");
    std::ranges::move(part->nodes, std::back_inserter(list.nodes));
    list.has_more = part->has_more;
  } else if (auto* states = std::get_if<protocol::WindowStates>(&message)) {
    worker.windows = std::move(states->windows);
    for (admission::WindowState& state : worker.windows)
      state.obstacle.resize(std::min(state.obstacle.size(), longest_text));
    listener_.load_changed(worker);
  } else if (auto* prognosis = std::get_if<protocol::Prognosis>(&message)) {
    prognosis->reason.resize(std::min(prognosis->reason.size(), longest_text));
    if (prognosis->foresight) prognosis->foresight->start = worker.from_its_clock(prognosis->foresight->start);
    if (worker.prognoses.size() >= most_prognoses) worker.prognoses.erase(worker.prognoses.begin());
    const std::int64_t number = prognosis->number;
    worker.prognoses[number] = std::move(*prognosis);
  } else if (auto* route = std::get_if<protocol::Route>(&message)) {
    if (worker.routes.size() >= most_items) return too_many("queues");
    worker.routes[{route->namespace_, route->local_queue}] = std::move(route->cluster_queue);
    listener_.load_changed(worker);
  }
  return {};
}

Result<> Workers::greet(LinkId id, Link& link, protocol::Hello hello) {
  if (hello.version < protocol::oldest_version) {
    return fail(fmt::format("protocol version {} is too old for this hub, which takes {} to {}; upgrade the agent",
                            hello.version, protocol::oldest_version, protocol::version));
  }
  if (hello.instance.empty()) return fail("a hello must name the agent's instance");
  if (std::max(hello.cluster_uid.size(), hello.release.size()) > longest_text)
    return fail("a hello's home and release must be short");
  if (!link.instance.empty()) return {};
  for (const auto& [other, identity] : links_of(link.identity.cluster)) {
    const std::string& instance = links_.at(other).instance;
    if (instance.empty()) continue;
    // The same process dials again when it has given up on a link that still looks open from here.
    if (instance != hello.instance) {
      // It may be the successor of one whose end has not been noticed, so its cluster is not silent.
      if (Worker& known = at(identity.cluster); known.cluster_uid == hello.cluster_uid) known.heard_at = loss_clock_;
      return fail(fmt::format("another agent is connected as cluster \"{}\"", identity.cluster));
    }
    close(other, "the agent has connected again");
  }
  link.instance = std::move(hello.instance);
  link.release = std::move(hello.release);
  link.accepts_carried = hello.accepts_carried;
  link.resumes = hello.resumes;
  link.plans = hello.plans;
  link.allows_exec = hello.allows_exec;
  link.meters = hello.meters;
  if (hello.time && *hello.time != never) {
    const Duration skew = *hello.time - ticked_at_.value_or(*hello.time);
    link.skew = std::chrono::abs(skew) < least_skew ? Duration{} : skew;
  }
  Worker& worker = at(link.identity.cluster);
  if (std::exchange(worker.cluster_uid, hello.cluster_uid) != hello.cluster_uid)
    worker.predecessor_heard_at = worker.heard_at;
  worker.heard_at = loss_clock_;
  send(id, link, protocol::Welcome{std::min(hello.version, protocol::version), heartbeat_interval_, silence_limit_});
  return {};
}

Result<> Workers::admit(LinkId id, Link& link) {
  Worker& worker = at(link.identity.cluster);
  worker.link = id;
  worker.release = link.release;
  worker.accepts_carried = link.accepts_carried;
  worker.resumes = link.resumes;
  worker.plans = link.plans;
  worker.allows_exec = link.allows_exec;
  worker.meters = link.meters;
  worker.skew = link.skew;
  worker.windows.clear();
  worker.node_list = {};
  worker.node_sorts = {};
  worker.trouble.clear();
  worker.strangers.clear();
  ++worker.connections;
  ++connected_;
  logs_.push_back({Severity::info,
                   "an agent connected",
                   {{"cluster", worker.name}, {"copies", std::to_string(link.held_copies.size())}}});
  for (protocol::Report& report : std::exchange(link.held_copies, {})) {
    if (Result<> done = listener_.report(worker, std::move(report)); !done) return done;
  }
  listener_.link_changed(worker);
  return {};
}

void Workers::send(LinkId id, Link& link, const protocol::ToAgent& message) {
  link.conversation.send(message);
  talking_.insert(id);
}

void Workers::send(const Worker& worker, const protocol::ToAgent& message) {
  require(worker.is_connected(), "messages go to connected workers");
  held_.push_back({.link = worker.link, .message = protocol::HubConversation::spell(message)});
  links_.at(worker.link).held_bytes += held_.back().message.text.size();
}

bool Workers::Link::is_congested() const { return held_bytes + conversation.unacknowledged_bytes() >= most_on_the_way; }

bool Workers::has_room(const Worker& worker, const JobUid& job, bool is_urgent) {
  Link& link = links_.at(worker.link);
  if (!link.is_congested()) return true;
  if (link.blocked_set.insert(job).second) is_urgent ? link.blocked.push_front(job) : link.blocked.push_back(job);
  blocking_.insert(worker.link);
  return false;
}

std::vector<JobUid> Workers::take_unblocked() {
  std::vector<JobUid> jobs;
  // The loss of a link has its jobs looked at anyway.
  std::erase_if(blocking_, [&](LinkId id) { return !links_.contains(id) || links_.at(id).blocked.empty(); });
  for (const LinkId id : blocking_) {
    Link& link = links_.at(id);
    for (std::size_t count = 0; count < unblocked_per_step && !link.blocked.empty() && !link.is_congested(); ++count) {
      link.blocked_set.erase(jobs.emplace_back(std::move(link.blocked.front())));
      link.blocked.pop_front();
    }
  }
  return jobs;
}

void Workers::tick(Time now) {
  const Duration sweep_interval = std::max<Duration>(1s, heartbeat_interval_ / 5);
  // A hub that was itself stalled has heard nobody, and must not blame the workers for that.
  if (ticked_at_ && is_anyone_connected()) loss_clock_ += std::min(now - *ticked_at_, 2 * sweep_interval);
  ticked_at_ = now;
  if (now < next_sweep_) return;
  next_sweep_ = now + sweep_interval;
  std::vector<LinkId> silent;
  for (const auto& [id, link] : links_) {
    if (now - link.conversation.progress_at() > silence_limit_) silent.push_back(id);
  }
  for (const LinkId id : silent) close(id, "the agent has acknowledged nothing for " + format_duration(silence_limit_));
}

void Workers::drain(std::uint64_t latest, std::uint64_t committed, std::vector<Frame>& frames,
                    std::vector<Closing>& closings, control::Effects& effects) {
  for (auto it = held_.rbegin(); it != held_.rend() && !it->commit; ++it) it->commit = latest;
  for (; !held_.empty() && *held_.front().commit <= committed; held_.pop_front()) {
    const auto link = links_.find(held_.front().link);
    if (link == links_.end()) continue;
    link->second.held_bytes -= held_.front().message.text.size();
    link->second.conversation.send(std::move(held_.front().message));
    talking_.insert(link->first);
  }
  for (const LinkId id : std::exchange(talking_, {})) {
    const auto link = links_.find(id);
    if (link == links_.end()) continue;
    for (std::string& text : link->second.conversation.take_frames()) frames.push_back({id, std::move(text)});
  }
  closings = std::exchange(closings_, {});
  std::ranges::move(std::exchange(logs_, {}), std::back_inserter(effects.logs));
  for (const LinkId id : blocking_) {
    const auto link = links_.find(id);
    if (link != links_.end() && !link->second.blocked.empty() && !link->second.is_congested())
      effects.wake_by(*ticked_at_);
  }
  if (!links_.empty()) effects.wake_by(next_sweep_);
}

}  // namespace berth::hub
