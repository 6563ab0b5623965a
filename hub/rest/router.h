#pragma once

#include <string>

#include "hub/joining/enrolment.h"
#include "hub/rest/backend.h"

namespace berth::rest {

/// What goes into a worker's `helm install` line.
struct Invitation {
  /// Where agents reach the hub, as `host:port`.
  std::string address;
  std::string chart;
};

/// The hub's REST API: objects at Kubernetes' paths, and Berth's own routes for joining and the CA.
class Router {
 public:
  Router(Backend& backend, hub::Authority& authority, hub::Enrolment& enrolment, Invitation invitation)
      : backend_(backend), authority_(authority), enrolment_(enrolment), invitation_(std::move(invitation)) {}

  void serve(const Call& call);

 private:
  void serve_own(const Call& call);
  void enrol(const Call& call, const Json& request);
  void invite(const Call& call, const std::string& cluster, Time expires_at, bool may_create);
  void rotate(const Call& call);

  Backend& backend_;
  hub::Authority& authority_;
  hub::Enrolment& enrolment_;
  Invitation invitation_;
};

}  // namespace berth::rest
