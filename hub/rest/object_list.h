#pragma once

#include <string>

#include "hub/rest/wire.h"
#include "storage/home/embedded_home.h"

namespace berth::rest {

/// One object as the call asks to see it: in the route's version, or as a table.
[[nodiscard]] std::string shown(const Call& call, const Route& route, const Json& object);

/// Answers a list from the embedded home. A long one is sent a piece at a time, as its client reads, and each piece
/// shows its objects as they are by then. The home must outlive the call's connection.
void send_list(storage::EmbeddedHome& home, const Call& call, const Route& route, control::ListRequest request);

}  // namespace berth::rest
