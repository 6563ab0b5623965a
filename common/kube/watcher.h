#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "common/kube/client.h"
#include "common/objects/home.h"
#include "common/system/backoff.h"

namespace berth::kube {

struct WatchOptions {
  /// Empty for all namespaces.
  std::string namespace_;
  /// Reports only `apiVersion`, `kind` and `metadata`; the rest is not even sent.
  bool is_metadata_only = false;
  /// A kind that the client may not list counts as one that is not installed.
  bool is_forbidden_missing = false;
  /// Called when the server's versions are found to have gone back, as after a restore of its etcd. What the watcher
  /// has reported may then never have happened. It lists again in any case.
  std::function<void()> on_restore;
  int page_size = 500;
  /// The server is asked to end each watch after between half of this and all of it. A link that stays silent for
  /// `slack` longer is dead.
  Duration timeout = std::chrono::seconds(90);
  Duration slack = std::chrono::seconds(15);
  Duration first_retry = std::chrono::milliseconds(250);
  Duration longest_retry = std::chrono::seconds(10);
};

/// Lists and then watches one kind until it is destroyed, as `control::Home::watch` promises. Of each object it keeps
/// only the name, UID and version. A custom kind that is not installed counts as listed and empty, and is looked for
/// again quietly. Its callbacks must not destroy it.
class Watcher {
 public:
  Watcher(Client& client, control::Watch watch, WatchOptions options, std::function<void(control::Change)> on_change,
          std::function<void(control::Listed)> on_listed);

  /// Why it is out of touch with the server; empty if it is not.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  [[nodiscard]] bool has_listed() const { return is_missing_.has_value(); }
  /// Calls `done`, which may be null, when all that the server had at this moment has been reported.
  void list_again(system::Task done);

  [[nodiscard]] const api::Kind* kind() const { return watch_.kind; }
  /// The version that was last reported of that object; zero if there is none.
  [[nodiscard]] std::uint64_t version_of(const api::ObjectKey& key) const;
  /// The server has answered with an older version of an object than it had reported before.
  void notice_restore();

 private:
  struct Known {
    std::string uid;
    std::string version;
    /// The last list that showed it.
    std::uint64_t list = 0;
  };

  [[nodiscard]] net::Request request(net::Query query, std::string_view metadata_kind) const;
  void begin_list();
  void request_page(const std::string& continue_token);
  void on_page(const std::string& continue_token, const Result<net::Response>& response);
  void report_vanished();
  void report_listed(bool is_missing);
  /// Begins a watch, unless the server has not reached the version to watch from, in which case it would stay silent.
  void resume_watch();
  void begin_watch();
  void on_watch_open();
  void on_event(std::string_view line);
  void on_watch_end(const Result<net::Response>& response);
  void recover(int status, const std::string& why, Duration at_least = {});
  void retry(const std::string& why, Duration at_least, system::Task task);
  void observe(Json object, bool is_removal);
  void report_removal(const std::string& id, const Known& known);

  Client& client_;
  control::Watch watch_;
  WatchOptions options_;
  std::function<void(control::Change)> on_change_;
  std::function<void(control::Listed)> on_listed_;

  /// By `namespace/name`.
  std::unordered_map<std::string, Known> known_;
  std::uint64_t lists_ = 0;
  /// As last reported.
  std::optional<bool> is_missing_;
  bool is_paging_ = true;
  std::string version_;
  Duration watch_began_{};
  /// The present watch has brought an event or a bookmark.
  bool has_heard_ = false;
  std::string trouble_;
  system::Task on_current_;

  system::Subscription stream_;
  system::Backoff backoff_;
  system::Timer timer_;
  system::Lifetime lifetime_;
};

/// Makes an object as it came from the server into one as a home reports it.
void normalise(const api::Kind& kind, Json& object);

}  // namespace berth::kube
