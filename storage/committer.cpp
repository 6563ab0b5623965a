#include "storage/committer.h"

#include <vector>

#include "common/system/backoff.h"
#include "common/system/log.h"
#include "storage/schema.h"

namespace berth::storage {
namespace {

/// Bounds the log's size, and how long the first batch of a commit waits for the last.
constexpr std::size_t max_batches_per_commit = 4096;
/// What follows from so many is done while their objects are still in the processor's cache, and holds nobody up.
constexpr std::size_t acknowledged_per_turn = 48;

}  // namespace

Result<std::unique_ptr<Committer>> Committer::open(system::EventLoop& loop, const std::string& path) {
  auto database = open_database(path);
  if (!database) return std::unexpected(database.error());
  return std::make_unique<Committer>(loop, std::move(*database));
}

Committer::Committer(system::EventLoop& loop, std::unique_ptr<Database> database)
    : loop_(loop), database_(std::move(database)), thread_([this] { work(); }) {}

Committer::~Committer() {
  hand_over();
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Committer::submit(Batch batch, system::Task done) {
  unacknowledged_.push_back(std::move(done));
  gathered_.push_back(std::move(batch));
  hand_over_if_due();
}

void Committer::hand_over_if_due() {
  // While the loop has plenty to acknowledge, another commit could not be served, and a larger one costs less per row.
  if (gathered_.empty() || gathered_.size() < committed_ || std::exchange(is_handing_over_, true)) return;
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
  return fault_;
}

void Committer::work() {
  system::Backoff backoff(std::chrono::milliseconds(50), std::chrono::seconds(2));
  std::vector<Batch> group;
  const auto run_group = [&](Database& database) {
    return database.transact([&]() -> Result<> {
      for (Batch& batch : group) {
        if (Result<> done = batch ? batch(database) : Result<>(); !done) return done;
      }
      return {};
    });
  };
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [&] { return is_stopping_ || !submitted_.empty() || !group.empty(); });
    for (; !submitted_.empty() && group.size() < max_batches_per_commit; submitted_.pop_front()) {
      group.push_back(std::move(submitted_.front()));
    }
    if (group.empty()) return;
    lock.unlock();
    const Result<> committed = use_now([&](Database& database) {
      Result<> done = run_group(database);
      rows_written_ = database.rows_written();
      return done;
    });
    const std::size_t count = group.size();
    if (committed) group.clear();
    lock.lock();

    if (committed) {
      if (std::exchange(fault_, std::nullopt)) log::info("the database accepts commits again");
      backoff.reset();
      loop_.post(lifetime_.guard([this, count] {
        if (std::exchange(committed_, committed_ + count) == 0) acknowledge();
      }));
      continue;
    }
    if (!fault_ || fault_->message != committed.error().message) {
      log::error("cannot commit; nothing is acknowledged until that works", {{"error", committed.error()}});
    }
    fault_ = committed.error();
    if (wake_.wait_for(lock, backoff.next(), [&] { return is_stopping_; })) return;
  }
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
