#include "worker-agent/process/runner.h"

#include <csignal>

#include "common/system/log.h"

namespace berth::process {

Runner::Tracked::Tracked(system::EventLoop& loop, const RunnerSettings& settings, const control::Change& change)
    : key(change.key), run(settings, change.object), written(run.status()), timer(loop) {}

Runner::Runner(system::EventLoop& loop, control::Home& home, system::Tether tether, RunnerSettings settings)
    : loop_(loop), home_(home), tether_(std::move(tether)), settings_(std::move(settings)) {
  loop_.on_signal(SIGCHLD, lifetime_.guard([this] { advance_those_with_pods(); }));
  home_.watch({&api::kinds::job}, lifetime_.guard([this](const control::Change& change) { notice(change); }),
              [](control::Listed) {});
}

void Runner::notice(const control::Change& change) {
  const std::string& controller = string_at(*change.object, {"spec", "managedBy"});
  if (!controller.empty() && controller != "kubernetes.io/job-controller") return;
  const std::string& uid = string_at(*change.object, {"metadata", "uid"});
  Tracked& job = jobs_.try_emplace(uid, loop_, settings_, change).first->second;
  job.is_removed = change.is_removal;
  if (!change.is_removal) job.run.update(change.object);
  advance(uid);
}

void Runner::advance_those_with_pods() {
  const std::vector<std::string> uids(with_pods_.begin(), with_pods_.end());
  for (const std::string& uid : uids) advance(uid);
}

void Runner::advance(const std::string& uid) {
  Tracked& job = jobs_.at(uid);
  if (job.is_removed || is_stopping_) job.run.abandon();
  if (const std::optional<Duration> delay = job.run.advance(tether_)) {
    job.timer.start(*delay, [this, uid] { advance(uid); });
  } else {
    job.timer.cancel();
  }
  if (!job.is_removed && job.run.status() != job.written) write_status(uid, job);
  if (job.run.has_pods()) {
    with_pods_.insert(uid);
    return;
  }
  with_pods_.erase(uid);
  if (job.is_removed) jobs_.erase(uid);
  if (on_stopped_ && with_pods_.empty()) loop_.post(std::exchange(on_stopped_, nullptr));
}

void Runner::write_status(const std::string& uid, Tracked& job) {
  job.written = job.run.status();
  // An embedded home takes writes in order and loses none, so the UID is the only precondition needed.
  const Json body = {{"metadata", {{"uid", uid}}}, {"status", job.written}};
  home_.write({.verb = control::Verb::update, .key = job.key, .is_status = true, .body = dump(body)},
              [key = job.key](const control::WriteResult& result) {
                if (result.is_ok() || result.status == 404 || result.status == 409) return;
                log::error("a Job's status cannot be written", {{"job", describe(key)}, {"reason", result.message}});
              });
}

void Runner::stop(system::Task done) {
  is_stopping_ = true;
  if (with_pods_.empty()) return loop_.post(std::move(done));
  on_stopped_ = std::move(done);
  advance_those_with_pods();
}

}  // namespace berth::process
