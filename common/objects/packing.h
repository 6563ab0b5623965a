#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <cstddef>
#include <string>
#include <string_view>

#include "common/api/kinds.h"

/// Objects of one kind are much alike, so LZ4 shrinks each to a fraction when it may refer to the texts of a few recent
/// ones. Those are its dictionary, which is renewed now and then and lasts as long as anything that was packed with it.
/// Each thread has dictionaries of its own.
namespace berth::control {

struct Dictionary : boost::intrusive_ref_counter<Dictionary, boost::thread_unsafe_counter> {
  std::string text;
};

struct Packed {
  boost::intrusive_ptr<const Dictionary> dictionary;
  std::string_view bytes;
};

/// The bytes last until the next call.
[[nodiscard]] Packed pack_text(const api::Kind& kind, std::string_view text);
/// `size` is that of the text.
[[nodiscard]] std::string unpack_text(const Dictionary& dictionary, std::string_view bytes, std::size_t size);

}  // namespace berth::control
