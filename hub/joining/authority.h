#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/net/tls/tls.h"
#include "common/runtime/complaint.h"
#include "common/runtime/joining.h"
#include "common/runtime/vault.h"
#include "common/system/backoff.h"

namespace berth::hub {

/// Why a request is turned down.
struct Refusal {
  /// An HTTP status.
  int status = 0;
  std::string message;
};

template <class T>
using Verdict = std::expected<T, Refusal>;

struct AuthoritySettings {
  /// The DNS names and IP addresses under which the hub is reached.
  std::vector<std::string> names;
  /// If set, the hub serves `tls.crt` and `tls.key` from this folder, and reads them again every few seconds.
  std::string tls_directory;
  /// If set, a file of further authorities whose client certificates are taken as agents'.
  std::string outside_authorities_file;
  Duration agent_lifetime = std::chrono::hours(24);
};

/// What an agent needs to reach the hub.
struct Credentials {
  std::string certificate;
  std::string authorities;
  bool is_authority_shared = false;
};

/// Whether the hub itself issued a certificate that its listener has verified.
[[nodiscard]] bool is_from_joining(const net::CertificateInfo& certificate);

/// The hub's certificate authority: it signs join tokens, agents' certificates and the hub's own.
///
/// During a rotation there are two authorities. Both are trusted, the new one issues everything, and the old one has
/// signed the new one, so that those who know only the old still accept the hub.
class Authority {
 public:
  using Done = std::move_only_function<void(Verdict<void>)>;

  /// Fails if a file of the settings cannot be used. Loads the authority, or makes the first. `on_tls` is called, never
  /// inside this call, when that is done and whenever the listener's settings change.
  [[nodiscard]] static Result<std::unique_ptr<Authority>> open(system::EventLoop& loop,
                                                               std::unique_ptr<runtime::Vault> vault,
                                                               AuthoritySettings settings,
                                                               std::function<void(net::Tls)> on_tls);

  /// Why there is no authority yet, or the certificate cannot be refreshed; empty if all is well.
  [[nodiscard]] std::string trouble() const;

  // These may be used once `on_tls` has been called.

  /// What a client must trust to accept the hub.
  [[nodiscard]] std::string bundle() const;
  /// Adds the pin, and signs.
  [[nodiscard]] Result<std::string> issue_token(runtime::JoinToken token) const;
  [[nodiscard]] Result<runtime::JoinToken> verify_token(std::string_view text) const;
  [[nodiscard]] Result<Credentials> certify(const std::string& cluster, std::string_view signing_request) const;
  [[nodiscard]] Duration agent_lifetime() const { return settings_.agent_lifetime; }

  /// All that a backup needs.
  [[nodiscard]] const runtime::Secrets& secrets() const { return secrets_; }
  /// Replaces what is stored, but not what is in use.
  void store_for_next_start(runtime::Secrets secrets, std::function<void(const Result<>&)> done);

  void begin_rotation(Done done);
  /// Agents that have not renewed since the rotation began must then join again.
  void finish_rotation(Done done);

 private:
  /// What the settings' files hold.
  struct Files {
    net::Identity served;
    /// The issuer of `served`, if it is known.
    std::string served_authorities;
    std::string outside_authorities;
    bool operator==(const Files&) const = default;
  };

  Authority(system::EventLoop& loop, std::unique_ptr<runtime::Vault> vault, AuthoritySettings settings,
            std::function<void(net::Tls)> on_tls);
  [[nodiscard]] Result<Files> read_files() const;
  void load();
  void refresh();
  void change(bool needs_rotation, const runtime::Vault::Revise& revise, Done done);
  [[nodiscard]] Result<> use(runtime::Secrets secrets, Files files);

  std::unique_ptr<runtime::Vault> vault_;
  AuthoritySettings settings_;
  std::function<void(net::Tls)> on_tls_;
  runtime::Secrets secrets_;
  Files files_;
  Time reissue_at_ = Time::max();
  runtime::Complaint complaint_;
  system::Backoff backoff_;
  system::Timer timer_;
};

}  // namespace berth::hub
