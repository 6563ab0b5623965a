#include "common/net/tls/openssl.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <ctime>

#include "common/net/tls/crypto.h"

namespace berth::net {
namespace {

/// Without this, OpenSSL would ask on the terminal for the password of an encrypted key.
int no_password(char*, int, int, void*) { return -1; }

std::string text_of(const ASN1_STRING* text) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, text);
  if (size < 0) return "";
  std::string result(utf8, utf8 + size);
  OPENSSL_free(utf8);
  return result;
}

Time time_of(const ASN1_TIME* time) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(time, &parts) != 1) return {};
  return Time(std::chrono::seconds(timegm(&parts)));
}

std::vector<std::string> names_of(const X509* certificate) {
  const Owned<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> result;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) result.push_back(text_of(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    const int size = ASN1_STRING_length(name->d.iPAddress);
    if (size != 4 && size != 16) continue;
    char text[INET6_ADDRSTRLEN];
    result.emplace_back(
        inet_ntop(size == 4 ? AF_INET : AF_INET6, ASN1_STRING_get0_data(name->d.iPAddress), text, sizeof text));
  }
  return result;
}

}  // namespace

std::unexpected<Error> openssl_failure(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return fail(reason == nullptr ? std::string(what) : fmt::format("{}: {}", what, reason));
}

Owned<BIO> reader_of(std::string_view text) {
  return Owned<BIO>(BIO_new_mem_buf(bytes_of(text.empty() ? "" : text), static_cast<int>(text.size())));
}

Result<std::vector<Owned<X509>>> parse_certificates(std::string_view pem) {
  const Owned<BIO> reader = reader_of(pem);
  std::vector<Owned<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) certificates.emplace_back(next);
  if (certificates.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return openssl_failure("not a PEM certificate");
  }
  ERR_clear_error();
  for (const Owned<X509>& certificate : certificates) {
    if (X509_get0_pubkey(certificate.get()) == nullptr) return openssl_failure("a certificate's key is unreadable");
  }
  return certificates;
}

Result<Owned<EVP_PKEY>> parse_private_key(std::string_view pem) {
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr));
  if (!key) return openssl_failure("not an unencrypted PEM private key");
  return key;
}

std::string fingerprint_of(const EVP_PKEY* key) {
  unsigned char* der = nullptr;
  const int size = i2d_PUBKEY(key, &der);
  if (size <= 0) return "";
  const std::string bytes(der, der + size);
  OPENSSL_free(der);
  return to_hex(sha256(bytes));
}

CertificateInfo info_of(const X509* certificate) {
  CertificateInfo info{.names = names_of(certificate),
                       .not_before = time_of(X509_get0_notBefore(certificate)),
                       .not_after = time_of(X509_get0_notAfter(certificate)),
                       .key_fingerprint = fingerprint_of(X509_get0_pubkey(certificate))};
  const X509_NAME* subject = X509_get_subject_name(certificate);
  for (int i = 0; i < X509_NAME_entry_count(subject); ++i) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(subject, i);
    const int field = OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry));
    if (field == NID_commonName) info.subject.common_name = text_of(X509_NAME_ENTRY_get_data(entry));
    if (field == NID_organizationName) info.subject.organizations.push_back(text_of(X509_NAME_ENTRY_get_data(entry)));
  }
  return info;
}

}  // namespace berth::net
