#include "hub/sign_in/jose.h"

#include <cjose/cjose.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "common/net/tls/crypto.h"

namespace berth::sign_in {
namespace {

/// Neither `none` nor an HMAC, whose key would be something that others know too.
constexpr std::string_view algorithms[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                           "PS512", "ES256", "ES384", "ES512"};
constexpr std::size_t least_rsa_bits = 2048;

template <class T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* owned) { release(owned); })>;
using Key = Owned<cjose_jwk_t, cjose_jwk_release>;
using Signed = Owned<cjose_jws_t, cjose_jws_release>;
using Encrypted = Owned<cjose_jwe_t, cjose_jwe_release>;

void release_bytes(void* bytes) { cjose_get_dealloc()(bytes); }

const std::uint8_t* bytes_of(std::string_view text) { return reinterpret_cast<const std::uint8_t*>(text.data()); }

/// Null unless that key is meant for a token with that header.
Key key_for(const Json& header, const Json& key) {
  const auto agrees = [&](std::string_view field, const Json& wanted) {
    return at(key, {field}).is_null() || wanted.is_null() || at(key, {field}) == wanted;
  };
  const bool is_rsa = !string_at(header, {"alg"}).starts_with("ES");
  if (string_at(key, {"kty"}) != (is_rsa ? "RSA" : "EC") || !agrees("use", "sig") ||
      !agrees("alg", at(header, {"alg"})) || !agrees("kid", at(header, {"kid"}))) {
    return nullptr;
  }
  const std::string text = dump(key);
  Key imported(cjose_jwk_import(text.data(), text.size(), nullptr));
  if (imported && is_rsa && cjose_jwk_get_keysize(imported.get(), nullptr) < least_rsa_bits) return nullptr;
  return imported;
}

Key sealing_key(std::string_view secret) {
  const std::string bytes = net::hmac_sha256(secret, "seal");
  Key key(cjose_jwk_create_oct_spec(bytes_of(bytes), bytes.size(), nullptr));
  require(key != nullptr, "any 32 bytes are a key");
  return key;
}

}  // namespace

Result<Json> verified_payload(std::string_view token, const Json& key_set) {
  const Json header = parse_json(net::from_base64url(token.substr(0, token.find('.'))).value_or("")).value_or(Json());
  if (!header.is_object() || std::ranges::count(token, '.') != 2) return fail("it is not a signed JWT");
  if (const std::string& algorithm = string_at(header, {"alg"}); std::ranges::count(algorithms, algorithm) == 0)
    return fail(fmt::format(R"(its algorithm is "{:.20}", and not one of RSA or ECDSA)", algorithm));
  if (header.contains("crit")) return fail("it has critical extensions");
  const Signed parsed(cjose_jws_import(token.data(), token.size(), nullptr));
  if (!parsed) return fail("it is not a signed JWT");
  for (const Json& candidate : array_at(key_set, {"keys"})) {
    const Key key = key_for(header, candidate);
    std::uint8_t* payload = nullptr;
    std::size_t size = 0;
    if (!key || !cjose_jws_verify(parsed.get(), key.get(), nullptr) ||
        !cjose_jws_get_plaintext(parsed.get(), &payload, &size, nullptr)) {
      continue;
    }
    Result<Json> claims = parse_json({reinterpret_cast<const char*>(payload), size});
    if (!claims || !claims->is_object()) return fail("its payload is not a JSON object");
    return claims;
  }
  return fail("none of the provider's keys has signed it");
}

std::string seal(std::string_view text, std::string_view secret) {
  const Owned<cjose_header_t, cjose_header_release> header(cjose_header_new(nullptr));
  require(header && cjose_header_set(header.get(), CJOSE_HDR_ALG, CJOSE_HDR_ALG_DIR, nullptr) &&
              cjose_header_set(header.get(), CJOSE_HDR_ENC, CJOSE_HDR_ENC_A256GCM, nullptr),
          "a JWE header can be made");
  const Encrypted encrypted(
      cjose_jwe_encrypt(sealing_key(secret).get(), header.get(), bytes_of(text), text.size(), nullptr));
  const Owned<char, release_bytes> sealed(encrypted ? cjose_jwe_export(encrypted.get(), nullptr) : nullptr);
  require(sealed != nullptr, "any text can be encrypted");
  return sealed.get();
}

Result<std::string> unseal(std::string_view sealed, std::string_view secret) {
  const Encrypted encrypted(cjose_jwe_import(sealed.data(), sealed.size(), nullptr));
  std::size_t size = 0;
  const Owned<std::uint8_t, release_bytes> text(
      encrypted ? cjose_jwe_decrypt(encrypted.get(), sealing_key(secret).get(), &size, nullptr) : nullptr);
  if (!text) return fail("it is damaged, or was sealed with another secret");
  return std::string(reinterpret_cast<const char*>(text.get()), size);
}

}  // namespace berth::sign_in
