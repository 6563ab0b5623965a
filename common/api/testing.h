#pragma once

// Helpers for this folder's tests.

#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

#include "common/manifest/yaml.h"

namespace berth::api::fixtures {

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline std::vector<Document> documents(std::string_view text) {
  Result<std::vector<Document>> parsed = parse_documents(text, "test.yaml");
  require(parsed.has_value(), parsed ? "" : parsed.error().message);
  return std::move(*parsed);
}

inline Json yaml(std::string_view text) { return documents(text).at(0).value; }

inline const std::vector<Document>& full_objects() {
  static const std::vector<Document> all = documents(read_file("common/api/testdata/kinds.yaml"));
  return all;
}

/// The first object of that kind in testdata/kinds.yaml.
inline Json full_object(std::string_view kind) {
  for (const Document& document : full_objects()) {
    if (string_at(document.value, {"kind"}) == kind) return document.value;
  }
  return nullptr;
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

}  // namespace berth::api::fixtures
