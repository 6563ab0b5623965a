#pragma once

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/net/tls/bytes.h"
#include "common/net/tls/certificate_info.h"

// Ownership and PEM for OpenSSL's types. Only this folder's source files include it.
namespace berth::net {

struct FreeOpenssl {
  void operator()(BIO* p) const { BIO_free(p); }
  void operator()(EVP_MD_CTX* p) const { EVP_MD_CTX_free(p); }
  void operator()(EVP_PKEY* p) const { EVP_PKEY_free(p); }
  void operator()(GENERAL_NAMES* p) const { GENERAL_NAMES_free(p); }
  void operator()(X509* p) const { X509_free(p); }
  void operator()(X509_EXTENSION* p) const { X509_EXTENSION_free(p); }
  void operator()(X509_REQ* p) const { X509_REQ_free(p); }
  /// Frees the stack, not its certificates.
  void operator()(STACK_OF(X509) * p) const { sk_X509_free(p); }
};
template <class T>
using Owned = std::unique_ptr<T, FreeOpenssl>;

/// Adds OpenSSL's reason to `what`, and clears this thread's errors so that they do not confuse a later call.
[[nodiscard]] std::unexpected<Error> openssl_failure(std::string_view what);

[[nodiscard]] Owned<BIO> reader_of(std::string_view text);
/// At least one.
[[nodiscard]] Result<std::vector<Owned<X509>>> parse_certificates(std::string_view pem);
[[nodiscard]] Result<Owned<EVP_PKEY>> parse_private_key(std::string_view pem);

[[nodiscard]] std::string fingerprint_of(const EVP_PKEY* key);
[[nodiscard]] CertificateInfo info_of(const X509* certificate);

}  // namespace berth::net
