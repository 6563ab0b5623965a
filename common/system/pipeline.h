#pragma once

#include <condition_variable>
#include <cstddef>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

namespace berth {

/// Splits a long task between two threads: another makes items, and this one uses them, in the same order. Few are on
/// their way at any time. An item is destroyed by the thread that made it, unless it is one of the last.
template <class Item>
class Pipeline {
 public:
  /// `produce(pipeline)` runs on the other thread, and must read nothing that `consume(item)` changes. Both are over
  /// when this returns, or throws what either threw.
  static void run(auto produce, auto consume) {
    Pipeline pipeline;
    std::future<void> producer = std::async(std::launch::async, [&] {
      const Leave leave{pipeline};
      produce(pipeline);
      pipeline.hand_over();
    });
    {
      const Leave leave{pipeline};
      for (std::vector<Item> batch; pipeline.take(batch);) {
        for (const Item& item : batch) consume(item);
      }
    }
    producer.get();
  }

  /// For `produce`.
  void put(Item item) {
    filling_.push_back(std::move(item));
    if (filling_.size() == batch_size) hand_over();
  }

 private:
  static constexpr std::size_t batch_size = 128;

  /// Keeps the other side from waiting for one that has ended.
  struct Leave {
    ~Leave() {
      const std::scoped_lock lock(pipeline.mutex_);
      pipeline.is_one_gone_ = true;
      pipeline.changed_.notify_one();
    }

    Pipeline& pipeline;
  };

  Pipeline() = default;

  void hand_over() {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return !is_ready_ || is_one_gone_; });
      filling_.swap(between_);
      is_ready_ = true;
    }
    changed_.notify_one();
    filling_.clear();
  }

  /// Gives the used batch back. False at the end.
  bool take(std::vector<Item>& batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_ready_ || is_one_gone_; });
    if (!std::exchange(is_ready_, false)) return false;
    batch.swap(between_);
    changed_.notify_one();
    return true;
  }

  std::vector<Item> filling_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// New items while `is_ready_`, and used ones otherwise.
  std::vector<Item> between_;
  bool is_ready_ = false;
  bool is_one_gone_ = false;
};

}  // namespace berth
