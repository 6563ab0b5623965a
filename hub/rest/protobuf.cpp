#include "hub/rest/protobuf.h"

#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <span>

#include "common/base/text.h"
#include "common/net/tls/crypto.h"

namespace berth::rest {
namespace {

enum class Form : std::uint8_t { text, texts, bytes, number, flag, map, message, messages };

/// The numbers are those of Kubernetes' generated.proto files.
struct Field {
  std::uint32_t number = 0;
  const char* name = nullptr;
  Form form = Form::text;
  const Field* first = nullptr;
  std::size_t count = 0;
};

constexpr Field nested(std::uint32_t number, const char* name, std::span<const Field> fields,
                       Form form = Form::message) {
  return {number, name, form, fields.data(), fields.size()};
}

constexpr Field entry[] = {{1, "key"}, {2, "value"}};
constexpr Field binary_entry[] = {{1, "key"}, {2, "value", Form::bytes}};
constexpr Field owner[] = {{1, "kind"},
                           {3, "name"},
                           {4, "uid"},
                           {5, "apiVersion"},
                           {6, "controller", Form::flag},
                           {7, "blockOwnerDeletion", Form::flag}};
constexpr Field metadata[] = {{1, "name"},
                              {2, "generateName"},
                              {3, "namespace"},
                              nested(11, "labels", entry, Form::map),
                              nested(12, "annotations", entry, Form::map),
                              nested(13, "ownerReferences", owner, Form::messages)};
constexpr Field container[] = {{1, "name"}, {2, "image"}, {3, "command", Form::texts}, {4, "args", Form::texts}};
constexpr Field pod_spec[] = {nested(2, "containers", container, Form::messages), {3, "restartPolicy"}};
constexpr Field pod_template[] = {nested(1, "metadata", metadata), nested(2, "spec", pod_spec)};
constexpr Field job_spec[] = {nested(6, "template", pod_template)};
constexpr Field job[] = {nested(1, "metadata", metadata), nested(2, "spec", job_spec)};
constexpr Field namespace_[] = {nested(1, "metadata", metadata)};
constexpr Field priority_class[] = {nested(1, "metadata", metadata),
                                    {2, "value", Form::number},
                                    {3, "globalDefault", Form::flag},
                                    {4, "description"},
                                    {5, "preemptionPolicy"}};
constexpr Field config_map[] = {nested(1, "metadata", metadata), nested(2, "data", entry, Form::map),
                                nested(3, "binaryData", binary_entry, Form::map)};
constexpr Field secret[] = {nested(1, "metadata", metadata), nested(2, "data", binary_entry, Form::map), {3, "type"}};
constexpr Field type[] = {{1, "apiVersion"}, {2, "kind"}};

constexpr std::pair<std::string_view, std::span<const Field>> kinds[] = {{"Job", job},
                                                                         {"Namespace", namespace_},
                                                                         {"PriorityClass", priority_class},
                                                                         {"ConfigMap", config_map},
                                                                         {"Secret", secret}};

/// Go writes out zeros, empty texts and messages of nothing else.
bool is_blank(protozero::pbf_reader& reader, int depth = 0) {
  if (reader.wire_type() == protozero::pbf_wire_type::varint) return reader.get_uint64() == 0;
  if (reader.wire_type() != protozero::pbf_wire_type::length_delimited || depth > 4) return false;
  for (protozero::pbf_reader inner = reader.get_message(); inner.next();) {
    if (!is_blank(inner, depth + 1)) return false;
  }
  return true;
}

/// Throws what protozero throws.
Json read(protozero::pbf_reader reader, std::span<const Field> fields) {
  Json object = Json::object();
  while (reader.next()) {
    const auto field = std::ranges::find(fields, reader.tag(), &Field::number);
    if (field == fields.end()) {
      if (is_blank(reader)) continue;
      throw protozero::invalid_tag_exception();
    }
    const bool is_scalar = field->form == Form::number || field->form == Form::flag;
    if (reader.wire_type() !=
        (is_scalar ? protozero::pbf_wire_type::varint : protozero::pbf_wire_type::length_delimited))
      throw protozero::unknown_pbf_wire_type_exception();
    Json value = field->form == Form::number  ? Json(reader.get_int64())
                 : field->form == Form::flag  ? Json(reader.get_uint64() != 0)
                 : field->form == Form::bytes ? Json(net::to_base64(reader.get_string()))
                 : field->first != nullptr    ? read(reader.get_message(), {field->first, field->count})
                                              : Json(valid_utf8(reader.get_string()));
    if (field->form == Form::texts || field->form == Form::messages) {
      object[field->name].push_back(std::move(value));
    } else if (field->form == Form::map) {
      object[field->name][string_at(value, {"key"})] = string_at(value, {"value"});
    } else if (value != "") {
      object[field->name] = std::move(value);
    }
  }
  return object;
}

}  // namespace

Result<Json> object_from_protobuf(std::string_view body) {
  const auto refusal = fail(
      "the hub takes this only as JSON; with kubectl, add --dry-run=client -o yaml and pipe that to kubectl create -f "
      "-");
  constexpr std::string_view magic("k8s\0", 4);
  if (!body.starts_with(magic)) return refusal;
  body.remove_prefix(magic.size());
  try {
    Json object = Json::object();
    protozero::data_view content;
    for (protozero::pbf_reader envelope(body.data(), body.size()); envelope.next();) {
      if (envelope.wire_type() != protozero::pbf_wire_type::length_delimited) return refusal;
      const std::uint32_t number = envelope.tag();
      const protozero::data_view part = envelope.get_view();
      if (number == 1) object = read(protozero::pbf_reader(part), type);
      if (number == 2) content = part;
    }
    const auto* kind =
        std::ranges::find(kinds, string_at(object, {"kind"}), [](const auto& pair) { return pair.first; });
    if (kind == std::end(kinds)) return refusal;
    object.update(read(protozero::pbf_reader(content), kind->second));
    return object;
  } catch (const protozero::exception&) {
    return refusal;
  }
}

}  // namespace berth::rest
