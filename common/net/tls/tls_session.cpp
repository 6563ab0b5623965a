#include "common/net/tls/tls_session.h"

#include <openssl/err.h>

#include <array>

#include "common/net/tls/openssl.h"

namespace berth::net {

const BIO_METHOD* TlsSession::transport() {
  static const BIO_METHOD* const kept = [] {
    BIO_METHOD* const method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "strings");
    require(method != nullptr, "TLS is available");
    BIO_meth_set_read_ex(method, [](BIO* bio, char* room, std::size_t size, std::size_t* count) {
      std::string_view& input = static_cast<TlsSession*>(BIO_get_data(bio))->input_;
      *count = input.copy(room, size);
      input.remove_prefix(*count);
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(method, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
      static_cast<TlsSession*>(BIO_get_data(bio))->output_.append(bytes, *count = size);
      return 1;
    });
    BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }();
  return kept;
}

TlsSession::TlsSession(Tls tls, const std::optional<std::string>& host, std::string& output)
    : tls_(std::move(tls)), session_(tls_->new_session(host.value_or(""))), output_(output) {
  BIO* const bio = BIO_new(transport());
  require(bio != nullptr, "a TLS session can be allocated");
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_, bio, bio);
  SSL_set_mode(session_, SSL_MODE_RELEASE_BUFFERS);
  host ? SSL_set_connect_state(session_) : SSL_set_accept_state(session_);
}

TlsSession::~TlsSession() { SSL_free(session_); }

Result<> TlsSession::hear(std::string_view bytes, std::string& plain) {
  input_ = bytes;
  ERR_clear_error();
  if (!is_open_) {
    if (const int code = SSL_do_handshake(session_); code != 1) return outcome_of(code);
    is_open_ = true;
  }
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  while (!input_.empty() || SSL_pending(session_) > 0) {
    std::size_t count = 0;
    if (const int code = SSL_read_ex(session_, record.data(), record.size(), &count); code != 1)
      return outcome_of(code);
    plain.append(record.data(), count);
  }
  return {};
}

Result<> TlsSession::say(std::string_view plain) {
  require(is_open_, "nothing is sent during the handshake");
  if (plain.empty()) return {};
  ERR_clear_error();
  std::size_t count = 0;
  if (SSL_write_ex(session_, bytes_of(plain), plain.size(), &count) == 1) return {};
  return openssl_failure("cannot send with TLS");
}

Result<> TlsSession::outcome_of(int code) {
  input_ = {};
  const int error = SSL_get_error(session_, code);
  if (error == SSL_ERROR_WANT_READ) return {};
  is_at_end_ = error == SSL_ERROR_ZERO_RETURN;
  if (is_at_end_) return fail("the peer closed the connection");
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return fail(reason != nullptr ? reason : "the peer does not keep to TLS");
}

std::optional<CertificateInfo> TlsSession::certificate() const {
  const X509* const shown = SSL_get0_peer_certificate(session_);
  if (shown == nullptr || SSL_get_verify_result(session_) != X509_V_OK) return std::nullopt;
  return info_of(shown);
}

}  // namespace berth::net
