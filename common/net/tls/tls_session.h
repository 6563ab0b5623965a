#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/net/tls/certificates.h"
#include "common/net/tls/tls.h"

struct bio_method_st;

namespace berth::net {

/// One side of a TLS connection. Does no I/O: it is handed what the peer has sent, and appends what is to be sent to a
/// string. It holds no buffers while it is idle.
class TlsSession {
 public:
  /// A client names the host that it has dialled, and speaks at the first `hear`, for which it needs no bytes. `output`
  /// must outlive the session.
  TlsSession(Tls tls, const std::optional<std::string>& host, std::string& output);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  /// Appends what the bytes complete to `plain`, even if a failure follows that. After one the session is of no more
  /// use, but its output may tell the peer why.
  [[nodiscard]] Result<> hear(std::string_view bytes, std::string& plain);
  /// The handshake must be over.
  [[nodiscard]] Result<> say(std::string_view plain);

  /// Whether the handshake is over.
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// Whether the peer has said farewell.
  [[nodiscard]] bool is_at_end() const { return is_at_end_; }
  /// Why the peer's certificate was refused; empty if it was not.
  [[nodiscard]] std::string distrust() const { return tls_->explain_distrust(session_); }
  /// Present only if the peer showed one and that was verified.
  [[nodiscard]] std::optional<CertificateInfo> certificate() const;

 private:
  [[nodiscard]] static const bio_method_st* transport();
  /// What an unsuccessful call of the library comes to. Waiting for more bytes is no failure.
  [[nodiscard]] Result<> outcome_of(int code);

  Tls tls_;
  ssl_st* session_;
  std::string& output_;
  /// What the library has yet to take, during `hear`.
  std::string_view input_;
  bool is_open_ = false;
  bool is_at_end_ = false;
};

}  // namespace berth::net
