#pragma once

#include <string>

#include "hub/rest/wire.h"

/// What kubectl needs of a server besides its objects.
namespace berth::rest {

/// The version, the lists of groups and resources, and as much OpenAPI as tells kubectl that the server checks fields
/// itself. Null for any other path. `further` is as for `parse_route`.
[[nodiscard]] Json discovery_at(const std::string& path, Kinds further);

/// Whether the caller asks for objects as rows.
[[nodiscard]] bool wants_table(const net::Exchange& call);
[[nodiscard]] Json table_columns_of(const api::Kind& kind);
[[nodiscard]] Json table_row_of(const net::Exchange& call, const api::Kind& kind, const Json& object);

}  // namespace berth::rest
