#pragma once

#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/base/time.h"

/// What hub, agent and berthctl agree on about joining.
namespace berth::runtime {

/// All take a POST of JSON. These two need no bearer token, and answer with `certificate`, `authorities` and
/// `isAuthorityShared`.
/// Through the manager's API server, each of Berth's own routes is also served under this prefix.
inline constexpr std::string_view aggregated_version = "api.berth.dev/v1";
inline constexpr std::string_view aggregated_prefix = "/apis/api.berth.dev/v1/hubs/berth/proxy";

/// Where the hub publishes its `address` and `ca.crt`, for users whose API server passes nothing on.
inline constexpr std::string_view address_map_path = "/api/v1/namespaces/kube-public/configmaps/berth-hub";

inline constexpr std::string_view join_path = "/berth/v1/join";    ///< Takes `token` and `signingRequest`.
inline constexpr std::string_view renew_path = "/berth/v1/renew";  ///< Takes `cluster` and `signingRequest`.
/// These are for admins.
inline constexpr std::string_view join_tokens_path = "/berth/v1/join-tokens";  ///< Takes `cluster` and `ttl`.
inline constexpr std::string_view rotate_path = "/berth/v1/ca/rotate";
inline constexpr std::string_view backup_path = "/berth/v1/backup";
inline constexpr std::string_view restore_path = "/berth/v1/restore";
inline constexpr std::string_view finish_rotation_path = "/berth/v1/ca/finish-rotation";

/// Lets one agent join as one cluster. The hub keeps no list of tokens: a token holds only while the cluster's recorded
/// key is the one that it names, and joining records another. So it works once, and outlives a lost database.
struct JoinToken {
  std::string cluster;
  /// Of the MultiKueueCluster.
  std::string cluster_uid;
  /// Whole seconds.
  Time expires_at;
  /// The key that was on record when the token was issued; empty if no agent had joined.
  std::string key_fingerprint;
  /// The key fingerprint of the authority behind the hub's certificate.
  std::string pin;
  /// That authority certifies other servers too, so the hub's name must be checked as well.
  bool is_authority_shared = false;

  bool operator==(const JoinToken&) const = default;
};

/// Letters, digits, dots, dashes and underscores: safe in a shell and in Helm's `--set`.
[[nodiscard]] std::string sign_token(const JoinToken& token, std::string_view key);
/// For the agent, which cannot check the signature.
[[nodiscard]] Result<JoinToken> read_token(std::string_view text);
/// Checks the signature, but not the expiry.
[[nodiscard]] Result<JoinToken> verify_token(std::string_view text, std::string_view key);

/// Without the white space around it, as tokens come from files.
[[nodiscard]] std::string trimmed(std::string_view text);

}  // namespace berth::runtime
