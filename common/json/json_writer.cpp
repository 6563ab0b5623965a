#include "common/json/json_writer.h"

#include "common/base/text.h"

namespace berth {

std::string dump(const Json& value) {
  JsonWriter out;
  out.tree(value);
  return std::move(out).take();
}

void JsonWriter::string(std::string_view value) {
  if (!is_valid_utf8(value)) return string(valid_utf8(std::string(value)));
  // The library takes no null pointer, which an empty view may have.
  writer_.String(value.empty() ? "" : std::to_address(value.begin()), static_cast<rapidjson::SizeType>(value.size()));
}

void JsonWriter::number(std::int64_t value) { writer_.Int64(value); }

void JsonWriter::boolean(bool value) { writer_.Bool(value); }

void JsonWriter::tree(const Json& value) {
  switch (value.type()) {
    case Json::value_t::object:
      return object([&] {
        for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) name(key).tree(member);
      });
    case Json::value_t::array:
      if (const std::string* text = value.get_ref<const Json::array_t&>().text()) return verbatim(*text);
      return array([&] {
        for (const Json& item : value.get_ref<const Json::array_t&>()) tree(item);
      });
    case Json::value_t::string:
      return string(value.get_ref<const std::string&>());
    case Json::value_t::number_integer:
      return number(value.get<std::int64_t>());
    case Json::value_t::number_unsigned:
      writer_.Uint64(value.get<std::uint64_t>());
      return;
    case Json::value_t::boolean:
      return boolean(value.get<bool>());
    case Json::value_t::number_float:
      // Digests of stored objects depend on this spelling of a fraction.
      return verbatim(value.dump());
    default:
      writer_.Null();
  }
}

void JsonWriter::verbatim(std::string_view json) { writer_.RawValue(json.data(), json.size(), rapidjson::kObjectType); }

void JsonWriter::clear() {
  buffer_.Clear();
  writer_.Reset(buffer_);
}

}  // namespace berth
