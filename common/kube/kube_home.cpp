#include "common/kube/kube_home.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/system/log.h"

namespace berth::kube {
namespace {

using control::Verb;

constexpr Duration health_log_interval = std::chrono::seconds(1);

net::Request request_for(control::Write write) {
  const api::ObjectKey& key = write.key;
  const std::string name = write.verb == Verb::create ? "" : net::escape(key.name);
  std::string target = api::path_of({key.kind, net::escape(key.namespace_), name});
  if (write.is_status) target += "/status";
  if (write.verb == Verb::get) return {"GET", std::move(target)};
  if (write.verb == Verb::remove) return {"DELETE", std::move(target), {}, std::move(write.body)};
  target += "?fieldManager=berth";
  if (write.verb == Verb::merge_patch) return merge_patch_request(std::move(target), std::move(write.body));
  return {write.verb == Verb::create ? "POST" : "PUT", std::move(target), {}, std::move(write.body)};
}

control::WriteResult result_of(std::uint64_t id, const api::Kind& kind, const Result<net::Response>& response) {
  if (!response) return {.id = id, .message = response.error().message};
  control::WriteResult result{.id = id, .status = response->status};
  if (!response->is_ok()) {
    result.message = failure_message(response);
    result.retry_after = retry_after(*response);
  } else if (Result<Json> object = parse_json(response->body, {.left_out = {"metadata", "managedFields"}});
             object && string_at(*object, {"kind"}) == kind.name) {
    normalise(kind, *object);
    result.object = std::make_shared<const Json>(std::move(*object));
  }
  return result;
}

}  // namespace

void KubeHome::watch(control::Watch watch, std::function<void(control::Change)> on_change,
                     std::function<void(control::Listed)> on_listed) {
  WatchOptions options = options_.watch;
  options.namespace_ = watch.namespace_;
  options.is_forbidden_missing |= watch.is_optional;
  watchers_.push_back(std::make_unique<Watcher>(client_, std::move(watch), std::move(options), std::move(on_change),
                                                std::move(on_listed)));
}

void KubeHome::write(control::Write write, std::function<void(control::WriteResult)> done) {
  // Without a name the path is the collection's, and a removal would empty it.
  if (write.verb != Verb::create && write.key.name.empty()) {
    return client_.loop().post(lifetime_.guard([id = write.id, done = std::move(done)] {
      done({.id = id, .status = 400, .message = "the object's name is missing"});
    }));
  }
  waiting_.push_back({std::move(write), std::move(done)});
  send_waiting();
}

void KubeHome::send_waiting() {
  for (; !waiting_.empty() && writes_in_flight_ < options_.max_parallel_writes; waiting_.pop_front()) {
    Pending& next = waiting_.front();
    // A read is what follows a conflict that no watch explains, and every write conflicts after a restore of etcd.
    Watcher* const watcher = next.write.verb == Verb::get ? watcher_of(next.write.key.kind) : nullptr;
    auto answered = [this, watcher, reported = watcher != nullptr ? watcher->version_of(next.write.key) : 0,
                     id = next.write.id, kind = next.write.key.kind,
                     number = health_.note_sent(next.write, system::uptime()),
                     done = std::move(next.done)](const Result<net::Response>& response) {
      --writes_in_flight_;
      send_waiting();
      control::WriteResult result = result_of(id, *kind, response);
      health_.note_answer(number, result, system::uptime());
      if (result.object && control::version_of(*result.object) < reported) watcher->notice_restore();
      done(std::move(result));
    };
    ++writes_in_flight_;
    client_.send(request_for(std::move(next.write)), lifetime_.guard(std::move(answered)));
    log_health_soon();
  }
}

Watcher* KubeHome::watcher_of(const api::Kind* kind) const {
  const auto it = std::ranges::find(watchers_, kind, &Watcher::kind);
  return it == watchers_.end() ? nullptr : it->get();
}

void KubeHome::log_health_soon() {
  if (health_timer_.is_pending()) return;
  health_timer_.start(health_log_interval, [this] {
    const Duration now = system::uptime();
    const std::string trouble = health_.trouble(now);
    if (std::exchange(logged_trouble_, trouble) != trouble) {
      const std::string server = client_.config().server.address.str();
      trouble.empty() ? log::info("writes to the API server are no longer held up", {{"server", server}})
                      : log::warning("writes to the API server are held up", {{"server", server}, {"reason", trouble}});
    }
    if (!health_.is_at_rest(now)) log_health_soon();
  });
}

void KubeHome::list_again(std::function<void()> done) {
  const auto awaited = std::make_shared<std::size_t>(1);
  const auto count_off = [awaited, done = std::move(done)] {
    if (--*awaited == 0) done();
  };
  for (const auto& watcher : watchers_) {
    if (watcher->has_listed()) ++*awaited;
    watcher->list_again(watcher->has_listed() ? system::Task(count_off) : nullptr);
  }
  client_.loop().post(lifetime_.guard(count_off));
}

std::string KubeHome::trouble() const {
  for (const auto& watcher : watchers_) {
    if (!watcher->trouble().empty()) return watcher->trouble();
  }
  return "";
}

}  // namespace berth::kube
