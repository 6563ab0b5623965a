#pragma once

#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "common/kube/config.h"
#include "common/system/event_loop.h"

namespace berth::kube {

struct Credential {
  std::string token;
  net::Identity identity;

  bool operator==(const Credential&) const = default;
};

/// Keeps a config's credential fresh: it reads a token file again each minute, and runs an exec plugin, on another
/// thread, when its last answer is about to expire.
class Credentials {
 public:
  using Done = std::move_only_function<void(const Result<Credential>&)>;

  Credentials(system::EventLoop& loop, const Config& config);

  /// `done` runs inside the call if a credential is at hand.
  void get(Done done);
  /// The server refused `token`. True if `get` may now give another.
  bool reject(const std::string& token);

 private:
  struct Issued {
    Credential credential;
    std::optional<Time> expires_at;
  };

  static Result<Issued> run_plugin(const ExecPlugin& plugin);
  void read_token_file();
  void accept(const Result<Issued>& issued);

  system::EventLoop& loop_;
  std::string token_file_;
  std::optional<ExecPlugin> plugin_;
  Result<Credential> current_;
  /// By `uptime`.
  Duration fresh_until_ = Duration::max();
  std::vector<Done> waiting_;
  system::Lifetime lifetime_;
  std::jthread plugin_thread_;
};

}  // namespace berth::kube
