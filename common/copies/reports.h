#pragma once

#include <optional>

#include "common/copies/copy.h"
#include "common/copies/uplink.h"

/// Telling the hub how a copy stands.
namespace berth::agent {

/// Sends the copy's report if it has news, or has been put off for long enough. Returns when to call again.
[[nodiscard]] std::optional<Time> send_report(Uplink& uplink, Copy& copy, Time now);
/// On a new link.
void send_introduction(Uplink& uplink, Copy& copy);
/// The last word on a copy of which nothing is left.
void send_end(Uplink& uplink, Copy& copy, protocol::Stage stage);
/// True once, when the copy's pods have ended: its evidence is to be collected now.
[[nodiscard]] bool begins_evidence(Copy& copy, Time now);
/// Until when the copy and its pods are to stay for the sake of its evidence; absent if they need not.
[[nodiscard]] std::optional<Time> evidence_awaited_until(const Copy& copy, Time now);

}  // namespace berth::agent
