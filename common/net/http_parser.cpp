#include "common/net/http_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include <limits>

namespace berth::net {

class HttpParser::Reader {
 public:
  virtual ~Reader() = default;
  virtual Result<std::size_t> feed(std::string_view bytes) = 0;
  virtual void feed_end() = 0;
};

namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using View = boost::beast::string_view;

/// Each header counts for this much more, as in HTTP/2, since thousands of empty ones take memory too.
constexpr std::size_t header_overhead = 32;

template <bool is_request>
class BeastReader final : public HttpParser::Reader, private http::basic_parser<is_request> {
 public:
  BeastReader(HttpParser::Message& message, std::uint32_t max_head_bytes, bool has_no_body)
      : message_(message), max_head_bytes_(max_head_bytes) {
    this->header_limit(max_head_bytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(has_no_body);
  }

  Result<std::size_t> feed(std::string_view bytes) override {
    std::size_t used = 0;
    while (used < bytes.size() && !this->is_done()) {
      error_code error;
      used += this->put(boost::asio::const_buffer(bytes.data() + used, bytes.size() - used), error);
      const bool needs_more = error == http::error::need_more;
      // Beast's limit covers neither a chunk's header, nor the lines of a head that it has already passed on.
      const std::size_t held = head_bytes_ + (needs_more ? bytes.size() - used : 0);
      if (error == http::error::header_limit || held > max_head_bytes_) {
        message_.is_head_too_large = true;
        return fail(fmt::format("the HTTP headers are over {} bytes", max_head_bytes_));
      }
      if (needs_more) break;
      if (error) return fail("malformed HTTP: " + error.message());
    }
    return used;
  }

  void feed_end() override {
    error_code cut_short;
    if (this->got_some()) this->put_eof(cut_short);
  }

 private:
  void on_request_impl(http::verb, View method, View target, int version, error_code&) override {
    message_.knows_chunks = version >= 11;
    message_.method = method;
    message_.target = target;
  }
  void on_response_impl(int status, View, int, error_code&) override { message_.status = status; }
  void on_field_impl(http::field, View name, View value, error_code&) override {
    head_bytes_ += name.size() + value.size() + header_overhead;
    if (!message_.has_head) message_.headers.emplace_back(name, value);
  }
  void on_header_impl(error_code&) override {
    message_.has_head = true;
    if (const auto length = this->content_length()) message_.content_length = *length;
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  std::size_t on_body_impl(View body, error_code&) override {
    message_.body.append(body.data(), body.size());
    return body.size();
  }
  void on_chunk_header_impl(std::uint64_t, View, error_code&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, View body, error_code& error) override {
    return on_body_impl(body, error);
  }
  void on_finish_impl(error_code&) override {
    message_.is_complete = true;
    message_.keeps_alive = this->keep_alive();
  }

  HttpParser::Message& message_;
  std::uint32_t max_head_bytes_;
  std::size_t head_bytes_ = 0;
};

}  // namespace

HttpParser::HttpParser(Expect expect, std::uint32_t max_head_bytes) {
  if (expect == Expect::request) {
    reader_ = std::make_unique<BeastReader<true>>(message_, max_head_bytes, false);
  } else {
    reader_ = std::make_unique<BeastReader<false>>(message_, max_head_bytes, expect == Expect::response_to_head);
  }
}

HttpParser::~HttpParser() = default;

Result<std::size_t> HttpParser::feed(std::string_view bytes) { return reader_->feed(bytes); }

void HttpParser::feed_end() { reader_->feed_end(); }

std::string_view reason_phrase(int status) {
  const View phrase = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
  return {phrase.data(), phrase.size()};
}

}  // namespace berth::net
