#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "storage/committer.h"
#include "storage/home/stored_texts.h"
#include "storage/model/object_store.h"

namespace berth::storage {

/// A home without Kubernetes: an `ObjectStore` whose changes are committed before anybody hears of them.
///
/// Every answer, a refusal or a read too, waits until the state that it shows is durable, so none comes while the
/// committer has a fault. The committer must outlive the home, and no document may be read once the home is gone.
class EmbeddedHome final : public control::Home {
 public:
  struct FollowRequest {
    control::Watch selection;
    /// Empty for all namespaces.
    std::string namespace_;
    /// Reports the changes after this resourceVersion. Without one, it first reports every object as new.
    std::optional<std::uint64_t> after;
    /// That first listing comes in pieces. If this is given, it is asked to have the next piece sent when there is
    /// room.
    std::function<void(system::Task)> when_ready;
  };
  struct FollowError {
    /// 400 for a bad selector, and 410 for a version whose changes are no longer kept.
    int status = 0;
    std::string message;
  };
  /// An object that comes to match the selectors is new, and one that ceases to is removed.
  using OnChange = std::function<void(control::Change, bool is_new)>;

  /// Loads what is stored.
  [[nodiscard]] static Result<std::unique_ptr<EmbeddedHome>> open(system::EventLoop& loop, Committer& committer,
                                                                  control::ObjectStore::Reviewer admit = nullptr);
  /// Has the admission function see only the writes that come with options.
  void trust_own_writes() { trusts_own_writes_ = true; }
  ~EmbeddedHome() override;

  void watch(control::Watch watch, std::function<void(control::Change)> on_change,
             std::function<void(control::Listed)> on_listed) override;
  /// With `Verb::get`, this is how one object is read.
  void write(control::Write write, std::function<void(control::WriteResult)> done) override;
  void write(const control::Write& write, const control::WriteOptions& options,
             std::function<void(control::WriteResult)> done);
  void list(const control::ListRequest& request, std::move_only_function<void(Result<control::ListPage>)> done);
  /// A watch that can be resumed and cancelled. `on_current`, if given, is called once it has caught up.
  [[nodiscard]] std::expected<system::Subscription, FollowError> follow(const FollowRequest& request,
                                                                        OnChange on_change,
                                                                        system::Task on_current = nullptr);

  /// The latest state, committed or not: for the admission function, never for an answer.
  [[nodiscard]] const control::ObjectStore& uncommitted() const { return store_; }

 private:
  /// A change without a tree, which is small enough to keep many of.
  struct Past {
    const api::Kind* kind = nullptr;
    control::Document document;
    std::optional<control::Document> previous;
    bool is_removal = false;
  };
  struct Follower;

  EmbeddedHome(system::EventLoop& loop, Committer& committer, control::ObjectStore::Reviewer admit);
  [[nodiscard]] Result<> load(Database& database);
  void set_aside(const api::ObjectKey& key, const control::Document& document);
  void commit(std::vector<control::StoreChange> changes, system::Task done);
  void remember(const control::StoreChange& change);
  void publish(const control::StoreChange& change);
  void list_for(const std::weak_ptr<Follower>& weak);
  void catch_up(const std::weak_ptr<Follower>& weak);
  void schedule_expiry();

  system::EventLoop& loop_;
  Committer& committer_;
  /// Null if all texts stay in memory.
  std::unique_ptr<StoredTexts> texts_;
  control::ObjectStore store_;
  bool trusts_own_writes_ = false;
  /// The latest changes, committed or not, ending at the store's version.
  std::deque<Past> recent_;
  std::size_t recent_bytes_ = 0;
  std::vector<std::weak_ptr<Follower>> followers_;
  std::vector<system::Subscription> watches_;
  system::Timer expiry_timer_;
  std::optional<Time> expiry_due_;
  bool is_expiring_ = false;
  system::Lifetime lifetime_;
};

}  // namespace berth::storage
