#include "hub/rest/openapi.h"

#include <nlohmann/json.hpp>

#include "common/manifest/yaml.h"

namespace berth::rest {

const Json& openapi_document() {
  static const Json document = [] {
    auto documents = api::parse_documents(openapi_text, "openapi.yaml");
    require(documents && documents->size() == 1, "openapi.yaml is one YAML document");
    return std::move(documents->front().value);
  }();
  return document;
}

}  // namespace berth::rest
