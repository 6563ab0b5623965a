#include "common/net/gzip.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <memory>

namespace berth::net {

Result<std::string> gunzip(std::string_view data, std::size_t max_bytes) {
  constexpr int gzip_only = 16 + MAX_WBITS;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(data.data()), .avail_in = static_cast<uInt>(data.size())};
  if (inflateInit2(&stream, gzip_only) != Z_OK) return fail("there is no memory to decompress the response");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  std::string text;
  std::array<char, 1 << 16> piece;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END)
      return fail(fmt::format("the compressed response is damaged: {}", stream.msg ? stream.msg : "it ends early"));
    text.append(piece.data(), piece.size() - stream.avail_out);
    if (text.size() > max_bytes) return fail(fmt::format("the response is over {} bytes", max_bytes));
  }
  return text;
}

}  // namespace berth::net
