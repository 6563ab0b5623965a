#pragma once

#include <memory>
#include <utility>

#include "common/net/websocket.h"

namespace berth::net {

/// The two ends of a channel within one process. Neither has a limit or a peer, and neither can be paused.
[[nodiscard]] std::pair<std::shared_ptr<Channel>, std::shared_ptr<Channel>> local_channel(system::EventLoop& loop);

}  // namespace berth::net
