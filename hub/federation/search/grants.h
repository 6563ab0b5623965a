#pragma once

#include "hub/federation/search/offer_desk.h"

namespace berth::hub {

/// Lets one worker at a time preempt for a job, by that worker's own policies.
class Grants {
 public:
  Grants(control::ClusterModel& model, const Workers& workers, OfferDesk& desk)
      : model_(model), workers_(workers), desk_(desk) {}

  /// For a job that holds global quota: gives the grant to the worker where preempting costs least, once that is due.
  void decide(const Round& round);
  /// Drops a grant that has run out, or that its worker has given up.
  void expire(Dispatch& dispatch);

 private:
  control::ClusterModel& model_;
  const Workers& workers_;
  OfferDesk& desk_;
};

}  // namespace berth::hub
