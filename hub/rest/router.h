#pragma once

#include <string>

#include "common/kube/serving/rate_limit.h"
#include "hub/joining/enrolment.h"
#include "hub/overview/troubles.h"
#include "hub/rest/backend.h"

namespace berth::sign_in {
class Gate;
}

namespace berth::rest {

class Backups;
class FleetApi;

/// What goes into a worker's `helm upgrade --install` line.
struct Invitation {
  /// Where agents reach the hub, as `host:port`.
  std::string address;
  std::string chart;
  /// Each is left out of the line if it is empty.
  std::string image;
  std::string image_tag;
};

/// Requests a second.
struct RequestRates {
  std::size_t per_token = kube::usual_request_rate;
  /// For joining, renewing, and whatever else comes without a token. A whole fleet may be behind one address.
  std::size_t per_address = 2000;
};

/// The hub's REST API: objects at Kubernetes' paths, and Berth's own routes for joining and the CA.
class Router {
 public:
  Router(Backend& backend, hub::Authority& authority, hub::Enrolment& enrolment, Invitation invitation,
         RequestRates rates = {})
      : backend_(backend),
        authority_(authority),
        enrolment_(enrolment),
        invitation_(std::move(invitation)),
        token_rate_(rates.per_token, "token"),
        address_rate_(rates.per_address, "address") {}

  /// These add routes. Each must outlive the router.
  void add(FleetApi& fleet) { fleet_ = &fleet; }
  void add(Backups& backups) { backups_ = &backups; }
  void add(sign_in::Gate& gate) { gate_ = &gate; }

  void serve(const Call& call);
  /// A call at the aggregated API's port, whose caller is known.
  void serve_aggregated(const Call& call, const kube::User& user);

 private:
  void dispatch(const Call& call, const Known& known);
  bool serve_access(const Call& call, const std::string& path, const kube::User& user);
  void serve_as(const Call& call, const std::string& path, const kube::User& user);
  void serve_admin(const Call& call, const std::string& path, const kube::User& user);
  void enrol(const Call& call, const Json& request);
  void invite(const Call& call, const kube::User& user, const std::string& cluster, Time expires_at,
              const std::string& warning, bool may_create);
  void rotate(const Call& call, const kube::User& user, bool is_finishing);
  void respond_on_record(const Call& call, const kube::User& user, const std::string& action, const std::string& target,
                         const Json& answer);

  Backend& backend_;
  hub::Authority& authority_;
  hub::Enrolment& enrolment_;
  Invitation invitation_;
  kube::RateLimit token_rate_;
  kube::RateLimit address_rate_;
  FleetApi* fleet_ = nullptr;
  Backups* backups_ = nullptr;
  sign_in::Gate* gate_ = nullptr;
};

/// For the aggregated API's port before there is a router. It answers discovery, so that the API server goes on passing
/// calls, and tells `berthctl doctor` the troubles that keep the hub from starting.
void serve_aggregated_while_starting(const Call& call, const kube::User& user, Backend& backend,
                                     const overview::Troubles& troubles);

}  // namespace berth::rest
