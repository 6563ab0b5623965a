#include "common/kube/election.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/system/log.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view ports_annotation = "berth.dev/ports";

const std::string& job_with_copy(const Json& lease) { return string_at(lease, {"spec", "holderIdentity"}); }

ReplicaPorts ports_in(const Json& lease) {
  const Json given = parse_json(string_at(lease, {"metadata", "annotations", ports_annotation})).value_or(Json());
  ReplicaPorts ports;
  if (!given.is_object()) return ports;
  for (const auto& item : given.items()) ports[item.key()] = string_at(item.value(), {});
  return ports;
}

}  // namespace

Election::Election(std::unique_ptr<Client> client, Candidacy candidacy, system::LeaderLease& leader_lease,
                   std::function<void()> on_change)
    : client_(std::move(client)),
      candidacy_(std::move(candidacy)),
      leader_lease_(leader_lease),
      on_change_(std::move(on_change)),
      timer_(client_->loop()),
      lapse_timer_(client_->loop()),
      watcher_(
          *client_, {&api::kinds::lease, "", "metadata.name=" + candidacy_.lease},
          {.namespace_ = candidacy_.namespace_, .longest_retry = candidacy_.timing.retry_period},
          [this](const control::Change& change) { see(change); },
          [this](const control::Listed&) {
            is_listed_ = true;
            consider();
          }) {}

std::string Election::trouble() const {
  if (standing_ == Standing::leading || !leader_.empty()) return "";
  const std::string& cause = failure_.empty() ? watcher_.trouble() : failure_;
  return fmt::format("{}{}{}", standing_ == Standing::following ? "no leader is known yet" : system::lapsed_lease,
                     cause.empty() ? "" : ": ", cause);
}

bool Election::is_ours(const Json& lease) const {
  return job_with_copy(lease) == candidacy_.identity &&
         at(lease, {"spec", "acquireTime"}) == at(lease_, {"spec", "acquireTime"});
}

void Election::see(const control::Change& change) {
  if (standing_ != Standing::following) {
    // The watch may be behind, so only a fresh read can depose.
    if (change.is_removal || !is_ours(*change.object)) verify();
    return;
  }
  const Json before = std::exchange(lease_, change.is_removal ? Json() : *change.object);
  // The holder of a deleted Lease may not know yet.
  if (change.is_removal) return consider();
  const std::string& holder = job_with_copy(lease_);
  const bool is_anothers = !holder.empty() && holder != candidacy_.identity;
  const std::int64_t term =
      std::clamp<std::int64_t>(int_at(lease_, {"spec", "leaseDurationSeconds"}).value_or(0), 1, 3600);
  if (at(before, {"spec"}) != at(lease_, {"spec"}))
    free_at_ = system::uptime() + (is_anothers ? std::chrono::seconds(term) : 0s);

  const ReplicaPorts ports = is_anothers ? ports_in(lease_) : ReplicaPorts();
  if (std::exchange(leader_, is_anothers ? holder : "") != leader_ && is_anothers)
    log::info("standing by", {{"leader", leader_}});
  if (std::exchange(leaders_ports_, ports) != ports) on_change_();
  consider();
}

void Election::declare_fit() {
  candidacy_.awaits_fitness = false;
  consider();
}

void Election::consider() {
  if (!is_listed_ || is_asking_ || is_withdrawn_ || standing_ != Standing::following) return;
  const Duration now = system::uptime();
  if (now < free_at_) return timer_.start(free_at_ - now, [this] { consider(); });
  leader_.clear();
  if (candidacy_.awaits_fitness) return;

  Json lease = lease_;
  normalise(api::kinds::lease, lease);
  make_at(lease, {"metadata", "name"}) = candidacy_.lease;
  make_at(lease, {"metadata", "annotations", ports_annotation}) = dump(candidacy_.ports);
  const std::string time = format_micro_time(system::now());
  const std::int64_t transitions = int_at(lease_, {"spec", "leaseTransitions"}).value_or(-1);
  lease["spec"] = {
      {"holderIdentity", candidacy_.identity},
      {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(candidacy_.timing.lease_duration).count()},
      {"acquireTime", time},
      {"renewTime", time},
      {"leaseTransitions", (transitions + 1) % std::numeric_limits<std::int32_t>::max()}};
  write(lease, [this, now, tried = lease_](Result<Json> written) {
    if (written) return on_renewed(std::move(*written), now);
    // Usually another replica was quicker.
    if (lease_ != tried) return consider();
    timer_.start(candidacy_.timing.retry_period, [this, tried, error = written.error()] {
      if (lease_ == tried) note_failure(error);
      consider();
    });
  });
}

void Election::renew() {
  if (is_asking_) return;
  Json lease = lease_;
  make_at(lease, {"spec", "renewTime"}) = format_micro_time(system::now());
  write(lease, [this, sent_at = system::uptime()](Result<Json> written) {
    if (written) return on_renewed(std::move(*written), sent_at);
    note_failure(written.error());
    verify();
  });
}

void Election::verify() {
  if (is_asking_ || standing_ == Standing::deposed) return;
  const api::ObjectKey key{&api::kinds::lease, candidacy_.namespace_, candidacy_.lease};
  send({.target = api::path_of(key)}, [this](const Result<net::Response>& response) {
    Result<Json> found = json_of(response);
    if (found ? !is_ours(*found) : response && response->status == 404) {
      log::warning("this replica no longer leads", {{"leader", found ? job_with_copy(*found) : ""}});
      leader_lease_.hold_until({});
      return become(Standing::deposed);
    }
    // If a renewal failed only for its version, the next can succeed at once.
    const bool has_news =
        found && at(*found, {"metadata", "resourceVersion"}) != at(lease_, {"metadata", "resourceVersion"});
    if (found) lease_ = std::move(*found);
    timer_.start(has_news ? Duration() : candidacy_.timing.retry_period / 2, [this] { renew(); });
  });
}

void Election::on_renewed(Json lease, Duration sent_at) {
  lease_ = std::move(lease);
  failure_.clear();
  leader_.clear();
  leaders_ports_.clear();
  const Duration end = sent_at + candidacy_.timing.renew_deadline;
  timer_.start(sent_at + candidacy_.timing.retry_period - system::uptime(), [this] { renew(); });
  if (on_resigned_) {
    standing_ = Standing::leading;
    return;
  }
  leader_lease_.hold_until(end);
  lapse_timer_.start(end - system::uptime(), [this] {
    log::error("the Lease has run out; nothing is decided until it is renewed", {{"error", failure_}});
    become(Standing::lapsed);
  });
  if (standing_ == Standing::leading) return;
  log::info(standing_ == Standing::following ? "leading" : "leading again", {{"identity", candidacy_.identity}});
  become(Standing::leading);
}

void Election::resign(system::Task done) {
  withdraw();
  leader_lease_.hold_until({});
  lapse_timer_.cancel();
  on_resigned_ = std::move(done);
  if (is_asking_) return;
  timer_.cancel();
  if (standing_ == Standing::following || std::exchange(standing_, Standing::deposed) == Standing::deposed)
    return std::exchange(on_resigned_, nullptr)();
  Json lease = lease_;
  erase_at(lease, {"spec", "holderIdentity"});
  write(lease, [](const Result<Json>&) {});
}

void Election::write(const Json& lease, std::function<void(Result<Json>)> done) {
  const bool is_new = string_at(lease, {"metadata", "resourceVersion"}).empty();
  const api::ObjectKey key{&api::kinds::lease, candidacy_.namespace_, is_new ? "" : candidacy_.lease};
  send({is_new ? "POST" : "PUT", api::path_of(key), {}, dump(lease)},
       [done = std::move(done)](const Result<net::Response>& response) {
         Result<Json> written = json_of(response);
         if (written) normalise(api::kinds::lease, *written);
         done(std::move(written));
       });
}

void Election::send(net::Request request, std::function<void(const Result<net::Response>&)> done) {
  is_asking_ = true;
  client_->send(std::move(request), [this, done = std::move(done)](const Result<net::Response>& response) {
    is_asking_ = false;
    done(response);
    if (on_resigned_) resign(std::exchange(on_resigned_, nullptr));
  });
}

void Election::note_failure(const Error& error) {
  if (std::exchange(failure_, error.message) != error.message)
    log::warning("the Lease cannot be written; trying again", {{"lease", candidacy_.lease}, {"error", error}});
}

void Election::become(Standing standing) {
  if (standing == Standing::deposed) {
    timer_.cancel();
    lapse_timer_.cancel();
  }
  standing_ = standing;
  on_change_();
}

}  // namespace berth::kube
