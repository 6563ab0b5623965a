#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/base/time.h"
#include "common/net/tls/certificate_info.h"

/// Keys, certificates and signing requests all travel as PEM text.
namespace berth::net {

struct Identity {
  /// The holder's certificate, then any that lead to its authority.
  std::string certificate;
  std::string key;

  bool operator==(const Identity&) const = default;
};

/// A certificate has one use, so that a client can never pose as a server of the same authority.
enum class Usage { server, client };

struct CertificateSpec {
  Usage usage = Usage::server;
  Subject subject;
  /// DNS names and IP addresses.
  std::vector<std::string> names;
  /// Validity begins earlier, for peers whose clocks are behind: by a tenth of the lifetime, and at most an hour.
  Time now;
  Duration lifetime{};
};

/// A new EC P-256 private key.
[[nodiscard]] std::string generate_key();
/// A new self-signed authority.
[[nodiscard]] Result<Identity> create_authority(const std::string& name, Time now, Duration lifetime);
/// A signing request, which proves that its sender holds `key`.
[[nodiscard]] Result<std::string> create_signing_request(std::string_view key, const Subject& subject);
/// Certifies the key of a correctly signed request. Nothing else is taken from the request.
[[nodiscard]] Result<std::string> issue_certificate(const Identity& authority, std::string_view signing_request,
                                                    const CertificateSpec& spec);
/// A new key and its certificate, followed by the authority's so that a client can pin that.
[[nodiscard]] Result<Identity> issue_identity(const Identity& authority, const CertificateSpec& spec);

/// Reads the first certificate, and verifies nothing.
[[nodiscard]] Result<CertificateInfo> read_certificate(std::string_view certificate);
/// Whether a certificate of the bundle `authorities` signed the first of `certificate`. Dates are not looked at.
[[nodiscard]] bool is_issued_by(std::string_view certificate, std::string_view authorities);
/// The SHA-256, in hex, of the DER public key of a private key, a certificate or a correctly signed request.
[[nodiscard]] Result<std::string> key_fingerprint(std::string_view pem);

/// The signature is raw bytes.
[[nodiscard]] Result<std::string> sign(std::string_view key, std::string_view message);
/// `signer` is anything that `key_fingerprint` takes.
[[nodiscard]] Result<> verify(std::string_view signer, std::string_view message, std::string_view signature);

}  // namespace berth::net
