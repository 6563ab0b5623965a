#pragma once

#include <set>
#include <string>
#include <string_view>

#include "common/kube/watcher.h"

namespace berth::runtime {

/// A pod with this label, and with that subdomain, has the name HOSTNAME.SUBDOMAIN within its namespace.
inline constexpr std::string_view ranks_label = "berth.dev/ranks";
inline constexpr std::string_view ranks_subdomain = "berth-ranks";

/// Makes the headless Service that gives such pods their names, in each namespace in which one appears. Only the job
/// travels to a worker, and one Service serves all jobs, so that none has to be removed with its job.
class RankService {
 public:
  /// The client must outlive it.
  explicit RankService(kube::Client& client);

 private:
  void notice(const control::Change& change);
  void apply(const std::string& namespace_);

  kube::Client& client_;
  /// By namespace.
  std::map<std::string, std::set<std::string>> pods_;
  /// The namespaces with a write that is under way or is to be tried again.
  std::set<std::string> applying_;
  kube::Watcher watcher_;
  system::Lifetime lifetime_;
};

}  // namespace berth::runtime
