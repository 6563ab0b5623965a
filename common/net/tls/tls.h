#pragma once

#include <memory>
#include <string>

#include "common/base/error.h"
#include "common/net/tls/certificates.h"

struct ssl_ctx_st;
struct ssl_st;

namespace berth::net {

struct ClientTls {
  /// A PEM bundle, any certificate of which is trusted. If empty, the system's authorities are.
  std::string authorities;
  /// Instead of `authorities` and host names: the `key_fingerprint` of an authority that the server must present
  /// in its chain, and that must have issued the server's certificate. A `server_name` is still verified.
  std::string pinned_authority;
  /// The name to ask for and to verify, if it is not the URL's host.
  std::string server_name;
  /// Turn off only for an authority that certifies one server, which may then be reached under any name.
  bool verifies_host = true;
  /// Accepts any server.
  bool is_insecure = false;
  /// May be empty.
  Identity identity;
};

struct ServerTls {
  Identity identity;
  /// A PEM bundle. If set, clients are asked for a certificate: one may come without, but not with an invalid one.
  std::string client_authorities;
};

/// Checked settings for TLS 1.2 and later. Immutable: to change them, hand a new one to the client or server.
class TlsContext {
 public:
  [[nodiscard]] static Result<std::shared_ptr<const TlsContext>> for_client(const ClientTls& settings);
  [[nodiscard]] static Result<std::shared_ptr<const TlsContext>> for_server(const ServerTls& settings);

  TlsContext();
  TlsContext(const TlsContext&) = delete;
  TlsContext& operator=(const TlsContext&) = delete;
  ~TlsContext();

  /// A session that the caller owns, and that this context must outlive. A client names the `host` it dialled.
  [[nodiscard]] ssl_st* new_session(const std::string& host) const;
  /// Why `session` did not trust its peer; empty if that was not the trouble.
  [[nodiscard]] std::string explain_distrust(const ssl_st* session) const;

 private:
  ssl_ctx_st* context_;
  std::string pinned_authority_;
  std::string server_name_;
  bool verifies_host_ = false;
};

/// Null means plain TCP.
using Tls = std::shared_ptr<const TlsContext>;

}  // namespace berth::net
