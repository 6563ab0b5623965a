#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/control/model/milestone.h"
#include "common/protocol/messages.h"

namespace berth::agent {

/// What an agent wants done, whether it runs on its worker or is hosted by the hub.
struct Effects : control::ControllerEffects {
  /// For the link that is open.
  std::vector<std::string> frames;
  /// The link is to be closed for this reason. The agent has forgotten it already.
  std::optional<std::string> closing;
  /// The UIDs of copies whose pods are ending. Each is to be answered with `take_evidence`.
  std::vector<JobUid> evidence_requests;
  std::vector<protocol::Tail> tails;
  std::vector<protocol::Reach> reaches;
};

}  // namespace berth::agent
