#include "common/api/validation/configuration_file.h"

#include <fmt/format.h>

namespace berth::api {
namespace {

Result<Document> only_document(std::string_view text, std::string_view file_name) {
  Result<std::vector<Document>> documents = parse_documents(text, file_name);
  if (!documents) return std::unexpected(documents.error());
  if (documents->empty()) return Document{Json::object(), std::string(file_name)};
  if (documents->size() > 1)
    return fail(fmt::format("{}:{}: a configuration file holds one document", file_name, (*documents)[1].line));
  return std::move(documents->front());
}

}  // namespace

Result<Document> configuration_document(std::string_view text, std::string_view file_name) {
  Result<Document> document = only_document(text, file_name);
  if (!document || string_at(document->value, {"kind"}) != "ConfigMap") return document;
  const Json& data = at(document->value, {"data"});
  if (!data.is_object() || data.size() != 1 || !data.front().is_string())
    return fail(document->describe({{FieldPath("data"), "must hold one file, the Configuration"}}));
  return only_document(string_at(data.front(), {}), fmt::format("{}[{}]", file_name, data.begin().key()));
}

}  // namespace berth::api
