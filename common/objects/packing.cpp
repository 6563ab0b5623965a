#include "common/objects/packing.h"

#include <lz4.h>

#include <algorithm>
#include <map>

#include "common/base/error.h"

namespace berth::control {
namespace {

constexpr std::size_t dictionary_size = std::size_t{8} << 10;
/// A dictionary is renewed when this many times its size has been packed with it, so it adds little to that.
constexpr std::size_t yield = 32;

class Packer {
 public:
  Packer() { renew(); }

  Packed pack(std::string_view text, std::string& buffer) {
    if (samples_.size() >= std::min(dictionary_size, 2 * dictionary_->text.size() + 1)) renew();
    const int size = static_cast<int>(text.size());
    buffer.resize(std::max(buffer.size(), static_cast<std::size_t>(LZ4_compressBound(size))));
    LZ4_stream_t stream = primed_;
    const int packed = LZ4_compress_fast_continue(&stream, std::to_address(text.begin()), buffer.data(), size,
                                                  static_cast<int>(buffer.size()), 1);
    require(packed > 0, "there is room for the packed text");
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(packed));
    output_ += bytes.size();
    if (dictionary_->text.size() < dictionary_size || output_ >= yield * dictionary_size)
      samples_ += text.substr(0, 2 * dictionary_size);
    return {dictionary_, bytes};
  }

 private:
  void renew() {
    dictionary_ = new Dictionary();
    dictionary_->text = samples_;
    samples_.clear();
    output_ = 0;
    LZ4_initStream(&primed_, sizeof primed_);
    LZ4_loadDict(&primed_, dictionary_->text.data(), static_cast<int>(dictionary_->text.size()));
  }

  boost::intrusive_ptr<Dictionary> dictionary_;
  LZ4_stream_t primed_{};
  /// For the next dictionary.
  std::string samples_;
  std::size_t output_ = 0;
};

}  // namespace

Packed pack_text(const api::Kind& kind, std::string_view text) {
  thread_local std::map<const api::Kind*, Packer> packers;
  thread_local std::string buffer;
  return packers[&kind].pack(text, buffer);
}

std::string unpack_text(const Dictionary& dictionary, std::string_view bytes, std::size_t size) {
  std::string text(size, '\0');
  const int unpacked =
      LZ4_decompress_safe_usingDict(bytes.data(), text.data(), static_cast<int>(bytes.size()), static_cast<int>(size),
                                    dictionary.text.data(), static_cast<int>(dictionary.text.size()));
  require(std::cmp_equal(unpacked, size), "a packed text is whole");
  return text;
}

}  // namespace berth::control
