#include "e2e/bench/load/instant_cluster.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/net/tls/crypto.h"
#include "e2e/bench/load/submitter.h"

namespace berth::bench {

InstantCluster::InstantCluster(system::EventLoop& loop, Ledger& ledger)
    : loop_(loop),
      ledger_(ledger),
      store_(system::now(), net::random_uuid),
      timed_jobs_(loop, ledger, [this](control::Write made) { write(std::move(made), nullptr); }) {}

Result<> InstantCluster::create(const Json& object) {
  const api::ObjectKey key{api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"})),
                           string_at(object, {"metadata", "namespace"}), string_at(object, {"metadata", "name"})};
  if (key.kind == nullptr) return fail(fmt::format("{} is of an unknown kind", key.name));
  control::WriteResult result = store_.apply({.key = key, .body = dump(object)}, system::now()).result;
  if (result.is_ok() && object.contains("status")) {
    const control::Write status{
        .verb = control::Verb::merge_patch, .key = key, .is_status = true, .body = dump(object)};
    result = store_.apply(status, system::now()).result;
  }
  return result.is_ok() ? Result<>() : fail(result.message);
}

void InstantCluster::set_frozen(bool is_frozen) {
  is_frozen_ = is_frozen;
  end_jobs();
}

void InstantCluster::watch(control::Watch watch, std::function<void(control::Change)> on_change,
                           std::function<void(control::Listed)> on_listed) {
  loop_.post([this, watch = std::move(watch), on_change = std::move(on_change), on_listed = std::move(on_listed)] {
    const control::ListPage page = store_.list({watch}).value();
    for (const control::Document& item : page.items) on_change({item.key(*watch.kind), item.tree(), false, item});
    watchers_.push_back({watch.kind, control::ObjectFilter::parse(watch).value(), on_change});
    on_listed({watch.kind});
  });
}

void InstantCluster::write(control::Write write, std::function<void(control::WriteResult)> done) {
  loop_.post([this, outcome = store_.apply(write, system::now()), done = std::move(done),
              is_creation = write.verb == control::Verb::create]() mutable {
    for (const control::StoreChange& stored : outcome.changes) {
      const control::Change& change = stored.change;
      for (const Watcher& watcher : watchers_) {
        if (watcher.kind == change.key.kind && watcher.filter.matches(*change.object)) watcher.on_change(change);
      }
      const bool is_job = change.key.kind == &api::kinds::job;
      const bool is_timed = is_job && !at(*change.object, {"metadata", "annotations", run_time_annotation}).is_null();
      if (is_timed || change.key.kind == &api::kinds::pod) timed_jobs_.notice(change);
      if (!is_job || is_timed) continue;
      if (is_creation) {
        ++(ledger_.starts.at(number_of(*change.object))++ == 0 ? ledger_.started : ledger_.restarted);
        running_.insert(change.key);
      }
      follow_job(change);
    }
    if (done) done(std::move(outcome.result));
    end_jobs();
  });
}

void InstantCluster::follow_job(const control::Change& change) {
  const bool has_ended = int_at(*change.object, {"status", "succeeded"}) == 1;
  const bool is_stopped = change.is_removal || bool_at(*change.object, {"spec", "suspend"}) == true;
  if (is_stopped && running_.erase(change.key) > 0) ++ledger_.interrupted;
  if (!change.is_removal || !has_ended) return;
  ++ledger_.finished;
  ledger_.on_finished();
}

void InstantCluster::end_jobs() {
  if (is_frozen_ || running_.empty()) return;
  const std::string status = fmt::format(
      R"({{"status":{{"startTime":"{0}","completionTime":"{0}","succeeded":1,"ready":0,"terminating":0,"conditions":[)"
      R"({{"type":"SuccessCriteriaMet",{1}}},{{"type":"Complete",{1}}}]}}}})",
      format_time(system::now()),
      fmt::format(R"("status":"True","reason":"CompletionsReached","lastProbeTime":"{0}","lastTransitionTime":"{0}",)"
                  R"("message":"All its pods have succeeded")",
                  format_time(system::now())));
  for (const api::ObjectKey& key : std::exchange(running_, {}))
    write({.verb = control::Verb::merge_patch, .key = key, .is_status = true, .body = status}, nullptr);
}

system::Subscription InstantCluster::read_logs(runtime::LogQuery /*query*/, runtime::LogSink sink) {
  loop_.post([sink = std::move(sink)] { sink.done({}); });
  return nullptr;
}

void InstantCluster::collect_evidence(const runtime::PodsOf& pods, bool /*has_succeeded*/,
                                      std::function<void(Json)> done) {
  const std::string evidence = fmt::format(
      R"({{"events":[],"podsLeftOut":0,"pods":[{{"name":"{}-0","node":"node-0","phase":"Succeeded","reason":"",)"
      R"("message":"","containers":[{{"name":"main","exitCode":0,"reason":"Completed","message":"","restarts":0,)"
      R"("log":"done\n"}}]}}]}})",
      pods.job);
  loop_.post([evidence, done = std::move(done)] { done(parse_json(evidence).value()); });
}

}  // namespace berth::bench
