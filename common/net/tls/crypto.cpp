#include "common/net/tls/crypto.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>

#include "common/net/tls/bytes.h"

namespace berth::net {

std::string sha256(std::string_view data) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  require(SHA256(bytes_of(data), data.size(), writable_bytes_of(digest)) != nullptr, "SHA-256 is available");
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view data) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  // OpenSSL takes a null key to mean "the previous one".
  const unsigned char* done = HMAC(EVP_sha256(), bytes_of(key.empty() ? "" : key), static_cast<int>(key.size()),
                                   bytes_of(data), data.size(), writable_bytes_of(digest), nullptr);
  require(done != nullptr, "HMAC is available");
  return digest;
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  require(RAND_bytes(writable_bytes_of(bytes), static_cast<int>(count)) == 1, "the system gives random numbers");
  return bytes;
}

std::string random_uuid() {
  // One call to the generator costs as much as the bytes for dozens.
  thread_local std::string stock;
  if (stock.empty()) stock = random_bytes(1024);
  std::string bytes = stock.substr(stock.size() - 16);
  stock.resize(stock.size() - 16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0f) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3f) | 0x80);
  std::string text = to_hex(bytes);
  for (const std::size_t position : {8U, 13U, 18U, 23U}) text.insert(position, 1, '-');
  return text;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    text += digits[byte >> 4];
    text += digits[byte & 15];
  }
  return text;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(writable_bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

Result<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '\n' || c == '\r'; });
  for (int i = 0; i < 2 && digits.ends_with('='); ++i) digits.pop_back();
  const auto stray =
      std::ranges::find_if(digits, [](unsigned char c) { return !std::isalnum(c) && c != '+' && c != '/'; });
  if (stray != digits.end()) {
    return fail(fmt::format("invalid base64: unexpected character at position {}", stray - digits.begin()));
  }
  if (digits.size() % 4 == 1) return fail("invalid base64: it is cut short");
  const std::size_t size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, '=');
  std::string bytes(digits.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(writable_bytes_of(bytes), bytes_of(digits), static_cast<int>(digits.size())) < 0) {
    return fail("invalid base64");
  }
  bytes.resize(size);
  return bytes;
}

Result<std::string> from_base64url(std::string_view text) {
  std::string digits(text);
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  return from_base64(digits);
}

}  // namespace berth::net
