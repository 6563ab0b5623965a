#include "hub/rest/object_list.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/api/schema/conversion.h"
#include "hub/rest/discovery.h"

namespace berth::rest {
namespace {

constexpr std::size_t objects_per_piece = 500;
constexpr std::size_t bytes_per_piece = std::size_t{1} << 20;

std::string in_version(const Route& route, const Json& object) {
  return route.is_stored_version() ? dump(object) : dump(api::convert(object, route.api_version).value_or(object));
}

/// A list is its head, its items with commas between, and its tail. The tail has the metadata, which is known last.
std::string head_of(const Call& call, const Route& route) {
  if (wants_table(*call)) {
    return fmt::format(R"({{"apiVersion":"meta.k8s.io/v1","kind":"Table","columnDefinitions":{},"rows":[)",
                       dump(table_columns_of(*route.key.kind)));
  }
  return fmt::format(R"({{"apiVersion":"{}","kind":"{}List","items":[)", route.api_version, route.key.kind->name);
}

std::string item_of(const Call& call, const Route& route, const control::Document& item) {
  if (wants_table(*call)) return dump(table_row_of(*call, *route.key.kind, *item.tree()));
  return route.is_stored_version() ? item.text() : in_version(route, *item.tree());
}

std::string tail_of(std::uint64_t version, const std::string& continue_token) {
  Json metadata = {{"resourceVersion", std::to_string(version)}};
  if (!continue_token.empty()) metadata["continue"] = continue_token;
  return fmt::format(R"(],"metadata":{}}})", dump(metadata));
}

class ListSender : public std::enable_shared_from_this<ListSender> {
 public:
  ListSender(storage::EmbeddedHome& home, Call call, Route route, control::ListRequest request)
      : home_(home),
        call_(std::move(call)),
        route_(std::move(route)),
        request_(std::move(request)),
        left_(request_.limit == 0 ? std::numeric_limits<std::size_t>::max() : request_.limit) {}

  void go_on() {
    request_.limit = std::min(left_, objects_per_piece);
    home_.list(request_, [self = shared_from_this()](const Result<control::ListPage>& page) {
      // Only the first page can be refused, as the later ones differ from it in their tokens alone.
      page ? self->send(*page) : self->call_->respond(failure(400, page.error().message));
    });
  }

 private:
  void send(const control::ListPage& page) {
    std::string text = is_streaming_ ? "" : head_of(call_, route_);
    request_.continue_token = page.continue_token;
    for (const control::Document& item : page.items) {
      if (text.size() > bytes_per_piece) {
        request_.continue_token = page.token_at(item);
        break;
      }
      if (std::exchange(has_items_, true)) text += ',';
      text += item_of(call_, route_, item);
      --left_;
    }
    const bool is_over = left_ == 0 || request_.continue_token.empty();
    if (is_over) text += tail_of(page.version, request_.continue_token);
    if (is_over && !is_streaming_) return call_->respond(net::json_response(200, std::move(text)));
    if (!std::exchange(is_streaming_, true)) call_->begin_stream(200, {{"Content-Type", "application/json"}});
    call_->write(text);
    is_over ? call_->end_stream() : call_->when_drained([self = shared_from_this()] { self->go_on(); });
  }

  storage::EmbeddedHome& home_;
  Call call_;
  Route route_;
  control::ListRequest request_;
  /// Of the client's limit.
  std::size_t left_;
  bool is_streaming_ = false;
  bool has_items_ = false;
};

}  // namespace

std::string shown(const Call& call, const Route& route, const Json& object) {
  if (!wants_table(*call)) return in_version(route, object);
  return head_of(call, route) + dump(table_row_of(*call, *route.key.kind, object)) +
         tail_of(control::version_of(object), "");
}

void send_list(storage::EmbeddedHome& home, const Call& call, const Route& route, control::ListRequest request) {
  std::make_shared<ListSender>(home, call, route, std::move(request))->go_on();
}

}  // namespace berth::rest
