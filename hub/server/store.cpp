#include "hub/server/store.h"

namespace berth::hub {

Store::Store(runtime::Program& program, std::string location)
    : program_(program),
      location_(std::move(location)),
      committer_(program.loop(),
                 {&program.replica().leader_lease(), [&program](const Error&) { program.start_over(); }}),
      timer_(program.loop()),
      loss_timer_(program.loop()) {
  if (!is_shared()) return;
  program.replica().await_fitness();
  // The chart's readiness probe asks this part.
  program.add_probe("webhook", [this] {
    return program_.replica().is_unfit_successor() ? "it could not take over: " + trouble() : "";
  });
  is_checked_ = false;
  check();
}

void Store::check() {
  opener_ = std::jthread([this] {
    program_.loop().post(lifetime_.guard([this, checked = storage::check_database(location_)] {
      if (!checked && checked.error().is_lasting) return program_.give_up(checked.error());
      if (!checked) {
        complaint_.raise("the database cannot be reached; trying again", checked.error().message);
        return timer_.start(backoff_.next(), [this] { check(); });
      }
      complaint_.withdraw();
      backoff_.reset();
      is_checked_ = true;
      program_.replica().declare_fit();
    }));
  });
}

void Store::open(std::function<Result<>()> load) {
  load_ = std::move(load);
  usable_at_ = system::uptime();
  if (is_shared()) watch_for_loss();
  try_opening();
}

void Store::watch_for_loss() {
  const bool is_lost = load_ ? !complaint_.cause().empty() : committer_.is_failing();
  // Without the Lease, commits fail for that alone.
  if (!is_lost || program_.replica().leader_lease().has_lapsed()) usable_at_ = system::uptime();
  if (system::uptime() - usable_at_ < 2 * program_.configuration().leader_election.lease_duration)
    return loss_timer_.start(std::chrono::seconds(1), [this] { watch_for_loss(); });
  log::error("giving up the lead, in case another replica reaches the database", {{"error", trouble()}});
  program_.start_over();
}

void Store::try_opening() {
  // It would cut off whoever leads now.
  if (!program_.replica().leader_lease().may_decide()) return timer_.start(backoff_.next(), [this] { try_opening(); });
  opener_ = std::jthread([this, by_force = program_.holds_elections()] {
    program_.loop().post(lifetime_.guard(
        [this, opened = storage::open_database(location_, {by_force})]() mutable { on_opened(std::move(opened)); }));
  });
}

void Store::on_opened(storage::Opened opened) {
  if (!opened && opened.error().is_lasting) return program_.give_up(opened.error());
  if (opened) committer_.attach(std::move(*opened));
  const Result<> loaded = opened ? load_() : fail(opened.error().message);
  if (loaded) {
    load_ = nullptr;
    return;
  }
  committer_.attach(nullptr);
  complaint_.raise("the database cannot be opened; trying again", loaded.error().message);
  timer_.start(backoff_.next(), [this] { try_opening(); });
}

std::string Store::trouble() const {
  if (is_checked_ && !load_) return committer_.fault().value_or(Error()).message;
  return complaint_.cause().empty() ? "the database is being opened" : complaint_.cause();
}

}  // namespace berth::hub
