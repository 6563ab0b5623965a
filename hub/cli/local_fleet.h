#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/system/files.h"
#include "common/system/tether.h"
#include "hub/cli/hub_client.h"

namespace berth::cli {

/// An embedded hub and agents with the process backend, as children of this process, on loopback and in a temporary
/// folder. The programs are those beside this one. Destroying it stops them and removes the folder.
class LocalFleet {
 public:
  /// Returns when the hub listens. From here on SIGINT, SIGTERM and SIGHUP only end `wait_until`.
  [[nodiscard]] static Result<std::unique_ptr<LocalFleet>> start(system::EventLoop& loop);
  ~LocalFleet();

  [[nodiscard]] const Connection& connection() const { return connection_; }
  /// `invitation` is the hub's answer to a request for a join token.
  [[nodiscard]] Result<> add_agent(const std::string& cluster, const Json& invitation,
                                   const std::vector<std::string>& manifests);

  /// Asks `is_done` a few times a second. Fails if that does, if a program has ended, on a signal, or after `limit`.
  [[nodiscard]] Result<> wait_until(std::string_view what, Duration limit,
                                    const std::function<Result<bool>()>& is_done);
  [[nodiscard]] bool is_interrupted() const { return is_interrupted_; }

  /// Holds `NAME.log` and the data folder `NAME` of the hub and of each cluster.
  [[nodiscard]] const std::string& folder() const { return folder_.path(); }
  [[nodiscard]] const std::string& programs_folder() const { return programs_folder_; }

 private:
  struct Member {
    std::string name;
    system::Child child;
  };

  LocalFleet(system::EventLoop& loop, system::TemporaryDirectory folder, system::Tether tether, std::string programs);
  [[nodiscard]] Result<> spawn(const std::string& name, const std::string& program, system::Command command);

  system::EventLoop& loop_;
  system::TemporaryDirectory folder_;
  system::Tether tether_;
  std::string programs_folder_;
  Connection connection_;
  std::vector<Member> members_;
  bool is_interrupted_ = false;
  system::Lifetime lifetime_;
};

}  // namespace berth::cli
