#pragma once

#include <string>

#include "hub/rest/wire.h"

/// What kubectl needs of a server besides its objects.
namespace berth::rest {

/// The version, the lists of groups and resources, and as much OpenAPI as tells kubectl that the server checks fields
/// itself. Null for any other path.
[[nodiscard]] Json discovery_at(const std::string& path);

/// Whether the caller asks for objects as rows.
[[nodiscard]] bool wants_table(const net::Exchange& call);
/// `metadata` is the list's.
[[nodiscard]] Json table_of(const net::Exchange& call, const api::Kind& kind, const std::vector<Json>& objects,
                            Json metadata);

}  // namespace berth::rest
