#include "common/net/tls/certificates.h"

#include <gmock/gmock.h>

#include "common/net/tls/crypto.h"
#include "common/net/tls/tls.h"

namespace berth::net {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Time noon = Time(1'800'000'000s);

TEST(Crypto, MatchesPublishedVectors) {
  EXPECT_EQ(to_hex(sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(to_base64url("\xfb\xff"), "-_8");
  EXPECT_TRUE(equal_in_constant_time("same", "same"));
  EXPECT_FALSE(equal_in_constant_time("same", "sam"));
  EXPECT_THAT(random_uuid(),
              testing::MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
}

TEST(Crypto, Base64RoundTripsAndRefusesJunk) {
  for (std::size_t size = 0; size < 40; ++size) {
    const std::string bytes = random_bytes(size);
    EXPECT_EQ(from_base64(to_base64(bytes) + "\n").value(), bytes);
    EXPECT_EQ(from_base64url(to_base64url(bytes)).value(), bytes);
  }
  for (const char* junk : {"a", "ab=c", "ab c", "ab===="}) EXPECT_FALSE(from_base64(junk)) << junk;
}

TEST(Certificates, TakeTheKeyFromTheRequestAndAllElseFromTheIssuer) {
  const Identity authority = create_authority("ca", noon, 1000h).value();
  const std::string key = generate_key();
  const std::string request = create_signing_request(key, {"admin"}).value();
  const std::string long_name(253, 'w');
  const std::string certificate =
      issue_certificate(authority, request, {Usage::client, {long_name, {"uid"}}, {"a.test", "::1"}, noon, 24h})
          .value();

  const CertificateInfo info = read_certificate(certificate).value();
  EXPECT_EQ(info.subject.common_name, long_name);
  EXPECT_THAT(info.subject.organizations, ElementsAre("uid"));
  EXPECT_THAT(info.names, ElementsAre("a.test", "::1"));
  EXPECT_EQ(info.not_before, noon - 1h);
  EXPECT_EQ(info.not_after, noon + 24h);
  for (const std::string& pem : {key, request, certificate}) {
    EXPECT_EQ(key_fingerprint(pem).value(), info.key_fingerprint);
  }
  EXPECT_TRUE(is_issued_by(certificate, authority.certificate));
  EXPECT_FALSE(is_issued_by(certificate, create_authority("ca", noon, 1h)->certificate));
}

TEST(Certificates, ExplainBadInput) {
  const Identity authority = create_authority("ca", noon, 1h).value();
  const Identity mismatched{authority.certificate, generate_key()};
  EXPECT_THAT(read_certificate("").error().message, HasSubstr("not a PEM certificate"));
  EXPECT_THAT(issue_certificate(authority, "junk", {}).error().message, HasSubstr("not a PEM certificate request"));
  EXPECT_THAT(issue_identity(authority, {.names = {"a,DNS:b"}}).error().message, HasSubstr("neither a DNS name"));
  EXPECT_THAT(issue_identity(mismatched, {}).error().message, HasSubstr("does not belong"));
  EXPECT_THAT(TlsContext::for_server({mismatched}).error().message, HasSubstr("does not belong"));
}

TEST(Certificates, ASignatureFitsOnlyItsKeyAndMessage) {
  const Identity signer = create_authority("ca", noon, 1h).value();
  const std::string signature = sign(signer.key, "renew").value();
  EXPECT_TRUE(verify(signer.certificate, "renew", signature));
  EXPECT_FALSE(verify(signer.certificate, "other", signature));
  EXPECT_FALSE(verify(generate_key(), "renew", signature));
}

}  // namespace
}  // namespace berth::net
