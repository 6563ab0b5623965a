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

/// Keeps a config's credential fresh: it reads its files again each minute, and runs an exec plugin, on another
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
  [[nodiscard]] bool can_change() const { return plugin_ || !token_file_.empty() || !key_file_.empty(); }
  void read_files();
  void accept(const Result<Issued>& issued);

  system::EventLoop& loop_;
  std::string token_file_;
  std::string certificate_file_;
  std::string key_file_;
  std::optional<ExecPlugin> plugin_;
  Result<Credential> current_;
  /// By `uptime`.
  Duration fresh_until_ = Duration::max();
  std::vector<Done> waiting_;
  system::Lifetime lifetime_;
  std::jthread plugin_thread_;
};

}  // namespace berth::kube
