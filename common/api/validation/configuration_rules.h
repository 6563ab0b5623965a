#pragma once

#include <expected>
#include <string_view>

#include "common/api/configuration.h"

namespace berth::api {

/// Reads YAML or JSON in v1beta2 or v1beta1, strictly, and validates it. An error names every fault with its line.
/// A file with no document gives the defaults.
[[nodiscard]] Result<Configuration> parse_configuration(std::string_view text, std::string_view file_name);
/// The same for a document that is already parsed. Without `apiVersion` it is taken as v1beta2.
[[nodiscard]] std::expected<Configuration, FieldErrors> read_configuration(Json document);
[[nodiscard]] FieldErrors validate_configuration(const Configuration& configuration);

}  // namespace berth::api
