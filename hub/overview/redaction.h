#pragma once

#include <set>
#include <string>

#include "common/json/json.h"

namespace berth::overview {

/// The namespaces of the jobs that an answer's texts name, as NAMESPACE/NAME.
[[nodiscard]] std::set<std::string> namespaces_named(const Json& answer);
/// Takes the names of those namespaces' jobs out of the answer's texts.
void redact(Json& answer, const std::set<std::string>& hidden);

}  // namespace berth::overview
