#pragma once

#include <string>

#include "common/net/http_server.h"
#include "common/protocol/messages.h"

namespace berth::rest {

/// What a caller wants of a job's pod.
struct StreamRequest {
  /// Without its `stream` and `uid`.
  protocol::Reach reach;
  /// The subresource of pods that the caller must be allowed to create.
  std::string right;
  /// For the record. Empty if the stream leads nowhere.
  std::string action;
};

// Each reads the query of one route. An error names the parameter.
[[nodiscard]] Result<StreamRequest> exec_request(const net::Exchange& call);
[[nodiscard]] Result<StreamRequest> port_request(const net::Exchange& call);
[[nodiscard]] Result<StreamRequest> copy_request(const net::Exchange& call);

}  // namespace berth::rest
