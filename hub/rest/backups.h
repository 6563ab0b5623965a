#pragma once

#include <functional>
#include <memory>
#include <string>

#include "hub/joining/authority.h"
#include "hub/rest/backend.h"
#include "storage/committer.h"

namespace berth::rest {

class FleetApi;

struct BackupSettings {
  /// `kubernetes` or `embedded`.
  std::string home;
  /// Where an upload is kept until it is whole.
  std::string folder;
  /// The Secret of the CA. Who may read it may take a backup, and who may change it may restore one.
  api::ObjectKey authority_secret;
  /// Called when the database has been replaced.
  std::function<void()> start_over;
  /// The named values that are laid over a backup's.
  std::function<std::map<std::string, std::string>()> lasting_values;
};

/// The routes that back a running hub up and restore it, one at a time. All that it is given must outlive it.
class Backups {
 public:
  Backups(system::EventLoop& loop, storage::Committer& committer, Backend& backend, hub::Authority& authority,
          FleetApi& fleet, BackupSettings settings);
  ~Backups();

  /// False if nothing is served at that path.
  bool serve(const Call& call, const std::string& path, const kube::User& user);

 private:
  class Download;
  struct Upload;

  void send_backup(const Call& call, const kube::User& user);
  void take_part(const Call& call, const kube::User& user);
  [[nodiscard]] Result<> append(std::string_view bytes);
  void restore(const Call& call, const kube::User& user);
  void on_restored(const Call& call, bool replaces_authority);

  system::EventLoop& loop_;
  storage::Committer& committer_;
  Backend& backend_;
  hub::Authority& authority_;
  FleetApi& fleet_;
  BackupSettings settings_;
  std::unique_ptr<Download> download_;
  std::shared_ptr<Upload> upload_;
  bool is_restoring_ = false;
  system::Timer timer_;
  system::Lifetime lifetime_;
};

}  // namespace berth::rest
