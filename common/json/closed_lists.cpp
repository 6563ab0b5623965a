// Reading and making the closed lists of json_items.h.

#include <fmt/format.h>
#include <simdjson.h>

#include <mutex>

#include "common/json/json.h"

namespace berth {
namespace {

/// Shorter lists, such as a pod's containers and a status' conditions, are mostly read.
constexpr std::size_t shortest_closed = 8;

/// Throws what simdjson throws.
Json tree_of(simdjson::ondemand::value value) {
  using enum simdjson::ondemand::json_type;
  switch (value.type()) {
    case object: {
      Json tree(Json::value_t::object);
      auto& members = tree.get_ref<Json::object_t&>();
      for (simdjson::ondemand::field member : value.get_object()) {
        Json& place = members[member.unescaped_key()];
        place = tree_of(member.value());
      }
      return tree;
    }
    case array: {
      Json tree(Json::value_t::array);
      auto& items = tree.get_ref<Json::array_t&>();
      simdjson::ondemand::array given = value.get_array();
      const std::size_t count = given.count_elements();
      if (count >= shortest_closed) {
        // It comes with what follows it, up to the next token.
        const std::string_view text = given.raw_json();
        items.close(std::string(text.substr(0, text.rfind(']') + 1)));
        return tree;
      }
      items.reserve(count);
      for (auto item : given) items.push_back(tree_of(item.value()));
      return tree;
    }
    case string:
      return value.get_string().value();
    case number: {
      if (!value.is_integer()) return value.get_double().value();
      return value.is_negative() ? Json(value.get_int64().value()) : Json(value.get_uint64().value());
    }
    case boolean:
      return value.get_bool().value();
    default:
      return nullptr;
  }
}

}  // namespace

Result<Json> parse_dumped(std::string text) {
  // A parser keeps the memory of its largest text.
  constexpr std::size_t largest_usual = std::size_t{64} << 10;
  thread_local simdjson::ondemand::parser usual;
  simdjson::ondemand::parser once;
  const std::size_t size = text.size();
  // Earlier releases spelt control characters otherwise, and equal trees must be printed alike.
  if (text.contains("\\u00")) return parse_json(text, {.max_depth = 2 * max_json_depth});
  text.append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    simdjson::ondemand::document document =
        (size <= largest_usual ? usual : once).iterate(text.data(), size, text.size());
    return tree_of(document.get_value());
  } catch (const simdjson::simdjson_error& error) {
    return fail(fmt::format("invalid JSON: {}", error.what()));
  }
}

template <>
void Json::array_t::open() const {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!is_closed_) return;
  // A view wraps objects, so it may be a little deeper than is taken from outside.
  Result<Json> parsed = parse_json(*text_, {.max_depth = 2 * max_json_depth});
  require(parsed.has_value(), "a closed list is JSON");
  items_ = std::move(parsed->get_ref<Json::array_t&>().items_);
  is_closed_ = false;
}

void close_long_lists(Json& value) {
  if (value.is_array()) {
    auto& items = value.get_ref<Json::array_t&>();
    if (items.text() != nullptr) return;
    if (items.size() >= shortest_closed) return items.close(dump(value));
  }
  if (!value.is_structured()) return;
  for (Json& part : value) close_long_lists(part);
}

bool may_mention(const Json& list, std::string_view word) {
  const std::string* text = list.is_array() ? list.get_ref<const Json::array_t&>().text() : nullptr;
  return text == nullptr || text->contains(word);
}

}  // namespace berth
