#include "storage/committer.h"

#include <vector>

#include "common/system/backoff.h"
#include "common/system/log.h"
#include "storage/schema.h"

namespace berth::storage {
namespace {

using namespace std::chrono_literals;

/// Bounds the log's size, and how long the first batch of a commit waits for the last.
constexpr std::size_t max_batches_per_commit = 4096;
/// What follows from so many is done while their objects are still in the processor's cache, and holds nobody up.
constexpr std::size_t acknowledged_per_turn = 48;

/// How often an idle committer makes sure of its database.
constexpr Duration check_interval = 5s;
constexpr Duration longest_healthy_commit = 15s;

}  // namespace

Result<std::unique_ptr<Committer>> Committer::open(system::EventLoop& loop, const std::string& location) {
  Opened database = open_database(location);
  if (!database) return fail(database.error().message);
  auto committer = std::make_unique<Committer>(loop, Settings{});
  committer->attach(std::move(*database));
  return committer;
}

Committer::Committer(system::EventLoop& loop, Settings settings)
    : loop_(loop), settings_(std::move(settings)), thread_([this] { work(); }) {}

Committer::~Committer() {
  hand_over();
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Committer::attach(std::unique_ptr<Database> database) {
  require(unacknowledged_.empty(), "work is for one database");
  const std::scoped_lock lock(database_mutex_);
  database_ = std::move(database);
}

void Committer::submit(Batch batch, system::Task done) {
  unacknowledged_.push_back(std::move(done));
  gathered_.push_back({std::move(batch)});
  hand_over_if_due();
}

void Committer::read(Batch query, Done done) { enqueue(Kind::read, std::move(query), std::move(done)); }

void Committer::submit_last(Batch batch, Done done) { enqueue(Kind::last, std::move(batch), std::move(done)); }

void Committer::enqueue(Kind kind, Batch batch, Done done) {
  if (std::optional<Error> error = fault()) {
    return loop_.post(lifetime_.guard(
        [error = std::move(*error), done = std::move(done)]() mutable { done(std::unexpected(error)); }));
  }
  const auto outcome = std::make_shared<Result<>>();
  unacknowledged_.emplace_back([outcome, done = std::move(done)]() mutable { done(*outcome); });
  gathered_.push_back({std::move(batch), kind, outcome});
  hand_over_if_due();
}

void Committer::hand_over_if_due() {
  // While the loop has plenty to acknowledge, another commit could not be served, and a larger one costs less per row.
  // But what is left must keep it busy through a commit that a checkpoint holds up.
  constexpr std::size_t reserve = 4;
  if (gathered_.empty() || reserve * gathered_.size() < committed_ || std::exchange(is_handing_over_, true)) return;
  loop_.post(lifetime_.guard([this] { hand_over(); }));
}

void Committer::hand_over() {
  is_handing_over_ = false;
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(gathered_, std::back_inserter(submitted_));
  }
  gathered_.clear();
  wake_.notify_one();
}

Result<> Committer::use_now(const std::function<Result<>(Database&)>& work) {
  const std::scoped_lock lock(database_mutex_);
  return work(*database_);
}

std::optional<Error> Committer::fault() const {
  const std::scoped_lock lock(mutex_);
  if (fault_ || !busy_since_ || system::uptime() < *busy_since_ + longest_healthy_commit) return fault_;
  return Error{"the database has been busy with one commit for over " + format_duration(longest_healthy_commit)};
}

bool Committer::is_failing() const {
  const std::scoped_lock lock(mutex_);
  return fault_.has_value();
}

void Committer::work() {
  system::Backoff backoff(50ms, 2s);
  std::vector<Work> group;
  std::unique_lock lock(mutex_);
  for (bool has_failed = false;;) {
    wake_.wait_for(lock, check_interval, [&] { return is_stopping_ || has_failed || !submitted_.empty(); });
    // A group that has failed stays as it is, since it may turn out to have been committed.
    for (const bool is_new = group.empty(); is_new && !submitted_.empty() && group.size() < max_batches_per_commit;) {
      if (!group.empty() && (group.back().kind == Kind::last || submitted_.front().kind == Kind::last)) break;
      // Reads run after their group's commit.
      if (!group.empty() && group.back().kind == Kind::read && submitted_.front().kind != Kind::read) break;
      group.push_back(std::move(submitted_.front()));
      submitted_.pop_front();
    }
    if (group.empty() && is_stopping_) return;
    busy_since_ = system::uptime();
    lock.unlock();
    bool is_barred = false;
    Result<> outcome;
    if (const std::scoped_lock using_database(database_mutex_); !database_) {
      require(group.empty(), "work is submitted only when there is a database");
    } else {
      outcome = carry_out(group, has_failed || group.empty());
      is_barred = !outcome && database_->is_barred();
      rows_written_ = database_->rows_written();
    }
    const std::size_t count = group.size();
    const bool is_sealed = outcome && count == 1 && group.front().kind == Kind::last && *group.front().outcome;
    if (outcome) group.clear();
    lock.lock();
    busy_since_.reset();

    has_failed = !outcome;
    if (has_failed) {
      note_fault(outcome.error());
      if (is_barred && settings_.on_barred)
        loop_.post(lifetime_.guard([this, outcome] { settings_.on_barred(outcome.error()); }));
      if (is_barred || wake_.wait_for(lock, backoff.next(), [&] { return is_stopping_; })) return;
      continue;
    }
    if (std::exchange(fault_, std::nullopt)) log::info("the database accepts commits again");
    backoff.reset();
    if (count == 0) continue;
    loop_.post(lifetime_.guard([this, count] {
      if (std::exchange(committed_, committed_ + count) == 0) acknowledge();
    }));
    if (!is_sealed) continue;
    fault_ = Error{"the database has been replaced"};
    return;
  }
}

Result<> Committer::carry_out(std::vector<Work>& group, bool needs_recovery) {
  const Result<bool> is_committed = needs_recovery ? database_->recover() : false;
  if (!is_committed) return std::unexpected(is_committed.error());
  if (group.empty()) return {};
  if (Work& last = group.front(); last.kind == Kind::last) {
    if (*is_committed) *last.outcome = {};
    if (*is_committed || !*last.outcome) return {};
    // After a failure, recovery tells whether it has taken effect all the same.
    *last.outcome = commit(group);
    return *last.outcome ? Result<>() : carry_out(group, true);
  }
  if (Result<> done = *is_committed ? Result<>() : commit(group); !done) return done;
  for (Work& work : group) {
    if (work.kind != Kind::read) continue;
    *work.outcome = work.batch(*database_);
    if (!*work.outcome && database_->recover()) *work.outcome = work.batch(*database_);
  }
  return {};
}

Result<> Committer::commit(std::span<Work> group) {
  const auto check_leader_lease = [this] {
    return settings_.leader_lease != nullptr && settings_.leader_lease->has_lapsed() ? fail(system::lapsed_lease)
                                                                                     : Result<>();
  };
  const auto writes = [](const Work& work) { return work.batch && work.kind != Kind::read; };
  if (std::ranges::none_of(group, writes)) return {};
  return database_->transact([&] {
    Result<> done = check_leader_lease();
    for (Work& work : group) {
      if (done && writes(work)) done = work.batch(*database_);
    }
    return done ? check_leader_lease() : done;
  });
}

void Committer::note_fault(const Error& error) {
  if (!fault_ || fault_->message != error.message) {
    log::error("cannot commit; nothing is acknowledged until that works", {{"error", error}});
  }
  fault_ = error;
}

void Committer::acknowledge() {
  const auto alive = lifetime_.token();
  for (std::size_t count = std::min(committed_, acknowledged_per_turn); count > 0; --count) {
    system::Task done = std::move(unacknowledged_.front());
    unacknowledged_.pop_front();
    --committed_;
    if (done) done();
    if (alive.expired()) return;
  }
  hand_over_if_due();
  if (committed_ > 0) loop_.defer(lifetime_.guard([this] { acknowledge(); }));
}

}  // namespace berth::storage
