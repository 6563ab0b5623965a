#pragma once

#include <string>
#include <string_view>

namespace berth::net {

// Text as OpenSSL takes it.

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
inline unsigned char* writable_bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace berth::net
