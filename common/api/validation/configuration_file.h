#pragma once

#include <string_view>

#include "common/manifest/yaml.h"

namespace berth::api {

/// The one document of a configuration file, not yet checked; `{}` if it has none. A ConfigMap, as `kubectl get` prints
/// it, stands for the file in its data.
[[nodiscard]] Result<Document> configuration_document(std::string_view text, std::string_view file_name);

}  // namespace berth::api
