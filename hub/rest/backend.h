#pragma once

#include <functional>
#include <string>

#include "common/kube/serving/aggregated_api_server.h"
#include "common/objects/home.h"
#include "common/system/event_loop.h"
#include "hub/rest/wire.h"

namespace berth::rest {

/// Whom the hub has found a caller to be, by a session or token of its own.
using Known = std::optional<kube::User>;

/// The part of the REST API that depends on the home. A call that comes without a user has a bearer token, which it
/// must check.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Answers a request at one of Kubernetes' paths.
  virtual void serve(const Call& call, const Route& route, const Known& known) = 0;
  /// The rest of Kubernetes' paths, such as discovery. False if it has nothing there.
  virtual bool serve_other(const Call& /*call*/, const Known& /*known*/) { return false; }

  // These answer the call themselves if they cannot tell, or if the caller is unknown or lacks a required right.
  virtual void identify(const Call& call, const Known& known, std::function<void(const kube::User&)> done) = 0;
  /// Gives one answer for each right.
  virtual void authorize(const Call& call, const kube::User& user, const std::vector<kube::Access>& rights,
                         std::function<void(const std::vector<bool>&)> done) = 0;
  void require(const Call& call, const kube::User& user, const kube::Access& access, system::Task allowed) {
    authorize(
        call, user, {access},
        [call, refusal = kube::refusal_of(user, access), task = std::make_shared<system::Task>(std::move(allowed))](
            const std::vector<bool>& may) { may.front() ? (*task)() : call->respond(failure(403, refusal)); });
  }

  /// If the user may.
  virtual void create(const Call& call, const kube::User& user, const api::ObjectKey& key, std::string body,
                      std::function<void(control::WriteResult)> done) = 0;
};

}  // namespace berth::rest
