#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/net/http.h"

namespace berth::net {

/// Reads one HTTP/1 message from bytes as they come. Does no I/O.
class HttpParser {
 public:
  enum class Expect { request, response, response_to_head };

  struct Message {
    std::string method;
    std::string target;
    int status = 0;
    Headers headers;
    /// The body so far. The caller bounds it, and may take from it at any time.
    std::string body;
    std::optional<std::uint64_t> content_length;
    bool has_head = false;
    bool is_complete = false;
    bool keeps_alive = false;
    /// False for a request in HTTP/1.0.
    bool knows_chunks = true;
    bool is_head_too_large = false;
  };

  HttpParser(Expect expect, std::uint32_t max_head_bytes);
  ~HttpParser();

  /// Returns how many bytes were used. Offer the rest again, with more, unless the message is complete.
  [[nodiscard]] Result<std::size_t> feed(std::string_view bytes);
  /// The connection was closed, which completes a response of unstated length.
  void feed_end();
  [[nodiscard]] Message& message() { return message_; }

  class Reader;

 private:
  Message message_;
  std::unique_ptr<Reader> reader_;
};

/// Such as "Not Found".
[[nodiscard]] std::string_view reason_phrase(int status);

}  // namespace berth::net
