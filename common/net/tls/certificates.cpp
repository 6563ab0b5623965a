#include "common/net/tls/certificates.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>

#include <algorithm>

#include "common/net/address/url.h"
#include "common/net/tls/openssl.h"

namespace berth::net {
namespace {

constexpr int min_security_bits = 112;

template <class Write>
std::string to_pem(const Write& write) {
  const Owned<BIO> writer(BIO_new(BIO_s_mem()));
  require(write(writer.get()) == 1, "PEM can be written to memory");
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(writer.get(), &text));
  return {text, size};
}

bool set_subject(X509_NAME* name, const Subject& subject) {
  // Naming the string type outright skips OpenSSL's limit on the length.
  const auto add = [&](int field, const std::string& value) {
    return X509_NAME_add_entry_by_NID(name, field, V_ASN1_UTF8STRING, bytes_of(value), static_cast<int>(value.size()),
                                      -1, 0) == 1;
  };
  return std::ranges::all_of(subject.organizations, [&](const auto& one) { return add(NID_organizationName, one); }) &&
         add(NID_commonName, subject.common_name);
}

Result<Owned<EVP_PKEY>> key_of_request(std::string_view pem) {
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const Owned<X509_REQ> request(PEM_read_bio_X509_REQ(reader_of(pem).get(), nullptr, no_password, nullptr));
  if (!request) return openssl_failure("not a PEM certificate request");
  Owned<EVP_PKEY> key(X509_REQ_get_pubkey(request.get()));
  if (!key || X509_REQ_verify(request.get(), key.get()) != 1) {
    return openssl_failure("the certificate request is not signed by its own key");
  }
  if (EVP_PKEY_get_security_bits(key.get()) < min_security_bits)
    return fail("the certificate request's key is too weak");
  return key;
}

Result<Owned<EVP_PKEY>> any_key_of(std::string_view pem) {
  if (pem.contains("CERTIFICATE REQUEST-----")) return key_of_request(pem);
  if (!pem.contains("CERTIFICATE-----")) return parse_private_key(pem);
  const auto certificates = parse_certificates(pem);
  if (!certificates) return std::unexpected(certificates.error());
  return Owned<EVP_PKEY>(X509_get_pubkey(certificates->front().get()));
}

using Extensions = std::vector<std::pair<int, std::string>>;

/// Self-signed if `issuer` is null.
Result<std::string> build_certificate(const CertificateSpec& spec, Extensions extensions, EVP_PKEY* key, X509* issuer,
                                      EVP_PKEY* issuer_key) {
  const Owned<X509> owned(X509_new());
  X509* certificate = owned.get();
  if (issuer == nullptr) issuer = certificate;
  const auto set_time = [](ASN1_TIME* field, Time time) {
    return ASN1_TIME_set(field, std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()) != nullptr;
  };
  const Duration clock_allowance = std::min<Duration>(spec.lifetime / 10, std::chrono::hours(1));
  std::uint64_t serial = 0;
  bool is_ok = RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
               ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1U) == 1 &&
               X509_set_version(certificate, X509_VERSION_3) == 1 && X509_set_pubkey(certificate, key) == 1 &&
               set_time(X509_getm_notBefore(certificate), spec.now - clock_allowance) &&
               set_time(X509_getm_notAfter(certificate), spec.now + spec.lifetime) &&
               set_subject(X509_get_subject_name(certificate), spec.subject) &&
               X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1;

  // Key identifiers tell apart authorities of one name, as during a rotation.
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer != certificate) extensions.emplace_back(NID_authority_key_identifier, "keyid,issuer");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    is_ok = is_ok && extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  }
  if (!is_ok || X509_sign(certificate, issuer_key, EVP_sha256()) <= 0) {
    return openssl_failure("cannot make a certificate for " + spec.subject.common_name);
  }
  return to_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

Result<std::string> certify(const Identity& authority, EVP_PKEY* key, const CertificateSpec& spec) {
  const auto issuers = parse_certificates(authority.certificate);
  if (!issuers) return fail("the authority's certificate: " + issuers.error().message);
  const auto issuer_key = parse_private_key(authority.key);
  if (!issuer_key) return fail("the authority's key: " + issuer_key.error().message);
  if (X509_check_private_key(issuers->front().get(), issuer_key->get()) != 1) {
    return openssl_failure("the authority's key does not belong to its certificate");
  }
  Extensions extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                           {NID_key_usage, "critical,digitalSignature"},
                           {NID_ext_key_usage, spec.usage == Usage::server ? "serverAuth" : "clientAuth"}};
  std::string names;
  for (const std::string& name : spec.names) {
    const bool is_address = is_ip_address(name);
    if (!is_address && !is_host_name(std::string_view(name).substr(name.starts_with("*.") ? 2 : 0))) {
      return fail(fmt::format("\"{}\" is neither a DNS name nor an IP address", name));
    }
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", is_address ? "IP" : "DNS", name);
  }
  if (!names.empty()) extensions.emplace_back(NID_subject_alt_name, names);
  return build_certificate(spec, std::move(extensions), key, issuers->front().get(), issuer_key->get());
}

Owned<EVP_PKEY> new_key() {
  Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  require(key != nullptr, "P-256 is available");
  return key;
}

std::string pem_of(const Owned<EVP_PKEY>& key) {
  return to_pem(
      [&](BIO* out) { return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

}  // namespace

std::string generate_key() { return pem_of(new_key()); }

Result<Identity> create_authority(const std::string& name, Time now, Duration lifetime) {
  const Owned<EVP_PKEY> key = new_key();
  auto certificate =
      build_certificate({.subject = {name}, .now = now, .lifetime = lifetime},
                        {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign,cRLSign"}},
                        key.get(), nullptr, key.get());
  if (!certificate) return std::unexpected(certificate.error());
  return Identity{std::move(*certificate), pem_of(key)};
}

Result<std::string> create_signing_request(std::string_view key, const Subject& subject) {
  const auto parsed = parse_private_key(key);
  if (!parsed) return std::unexpected(parsed.error());
  const Owned<X509_REQ> request(X509_REQ_new());
  if (!set_subject(X509_REQ_get_subject_name(request.get()), subject) ||
      X509_REQ_set_pubkey(request.get(), parsed->get()) != 1 ||
      X509_REQ_sign(request.get(), parsed->get(), EVP_sha256()) <= 0) {
    return openssl_failure("cannot make a certificate request");
  }
  return to_pem([&](BIO* out) { return PEM_write_bio_X509_REQ(out, request.get()); });
}

Result<std::string> issue_certificate(const Identity& authority, std::string_view signing_request,
                                      const CertificateSpec& spec) {
  const auto key = key_of_request(signing_request);
  if (!key) return std::unexpected(key.error());
  return certify(authority, key->get(), spec);
}

Result<Identity> issue_identity(const Identity& authority, const CertificateSpec& spec) {
  const Owned<EVP_PKEY> key = new_key();
  const auto certificate = certify(authority, key.get(), spec);
  if (!certificate) return std::unexpected(certificate.error());
  return Identity{*certificate + authority.certificate, pem_of(key)};
}

Result<CertificateInfo> read_certificate(std::string_view certificate) {
  const auto parsed = parse_certificates(certificate);
  if (!parsed) return std::unexpected(parsed.error());
  return info_of(parsed->front().get());
}

bool is_issued_by(std::string_view certificate, std::string_view authorities) {
  const auto chain = parse_certificates(certificate);
  const auto issuers = parse_certificates(authorities);
  const bool is_issued = chain && issuers && std::ranges::any_of(*issuers, [&](const Owned<X509>& issuer) {
                           return X509_verify(chain->front().get(), X509_get0_pubkey(issuer.get())) == 1;
                         });
  ERR_clear_error();
  return is_issued;
}

Result<std::string> key_fingerprint(std::string_view pem) {
  const auto key = any_key_of(pem);
  if (!key) return std::unexpected(key.error());
  return fingerprint_of(key->get());
}

Result<std::string> sign(std::string_view key, std::string_view message) {
  const auto parsed = parse_private_key(key);
  if (!parsed) return std::unexpected(parsed.error());
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new());
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(parsed->get()));
  std::string signature(size, '\0');
  if (EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, parsed->get()) != 1 ||
      EVP_DigestSign(context.get(), writable_bytes_of(signature), &size, bytes_of(message), message.size()) != 1) {
    return openssl_failure("cannot sign");
  }
  signature.resize(size);
  return signature;
}

Result<> verify(std::string_view signer, std::string_view message, std::string_view signature) {
  const auto key = any_key_of(signer);
  if (!key) return std::unexpected(key.error());
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new());
  if (EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key->get()) != 1 ||
      EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(message), message.size()) != 1) {
    return openssl_failure("the signature does not match");
  }
  return {};
}

}  // namespace berth::net
