#include "common/net/tls/cross_signing.h"

#include <openssl/pem.h>

#include "common/net/tls/openssl.h"

namespace berth::net {

Result<std::string> cross_sign(const Identity& authority, std::string_view successor) {
  const auto issuers = parse_certificates(authority.certificate);
  if (!issuers) return std::unexpected(issuers.error());
  const auto key = parse_private_key(authority.key);
  if (!key) return std::unexpected(key.error());
  const auto subjects = parse_certificates(successor);
  if (!subjects) return std::unexpected(subjects.error());

  X509* issuer = issuers->front().get();
  X509* certificate = subjects->front().get();
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> issuer_id(X509V3_EXT_conf_nid(nullptr, &context, NID_authority_key_identifier, "keyid"));
  const Owned<BIO> writer(BIO_new(BIO_s_mem()));
  if (!issuer_id || X509_add_ext(certificate, issuer_id.get(), -1) != 1 ||
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) != 1 ||
      X509_sign(certificate, key->get(), EVP_sha256()) <= 0 || PEM_write_bio_X509(writer.get(), certificate) != 1) {
    return openssl_failure("cannot cross-sign the new authority");
  }
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(writer.get(), &text));
  return std::string(text, size);
}

std::vector<std::string> split_certificates(std::string_view pem) {
  constexpr std::string_view opening = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view closing = "-----END CERTIFICATE-----";
  std::vector<std::string> certificates;
  for (;;) {
    const std::size_t start = pem.find(opening);
    const std::size_t end = pem.find(closing, start);
    if (end == std::string_view::npos) return certificates;
    certificates.push_back(std::string(pem.substr(start, end + closing.size() - start)) + '\n');
    pem.remove_prefix(end + closing.size());
  }
}

}  // namespace berth::net
