#pragma once

#include <functional>
#include <string>

#include "common/control/home.h"
#include "common/system/event_loop.h"
#include "hub/rest/wire.h"

namespace berth::rest {

/// The part of the REST API that depends on the home. Every call that it is given has a bearer token, which it must
/// check.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Answers a request at one of Kubernetes' paths.
  virtual void serve(const Call& call, const Route& route) = 0;
  /// Runs `allowed` if the caller may say which agent is `cluster`'s, or every cluster's if that is empty. Otherwise it
  /// answers the call.
  virtual void require_admin(const Call& call, const std::string& cluster, system::Task allowed) = 0;
  /// With the caller's own rights. Only after `require_admin`.
  virtual void create(const Call& call, const api::ObjectKey& key, std::string body,
                      std::function<void(control::WriteResult)> done) = 0;
};

}  // namespace berth::rest
