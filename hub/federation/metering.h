#pragma once

#include "hub/billing/books.h"
#include "hub/federation/dispatch/dispatch.h"

namespace berth::hub {

/// Bills attempts by what their workers report, so that a time in which the hub is away counts for nothing.
///
/// The rows go into the same commit as the record that says they are billed, and the copy is released only after that.
/// An attempt whose worker is lost is billed up to when that was last heard, and for the rest if it returns.
class Metering {
 public:
  Metering(control::ClusterModel& model, Workers& workers, billing::Books& books)
      : model_(model), workers_(workers), books_(books) {}

  /// At the hub's start, before the record is squared with the Workload's status.
  static void restore(Dispatch& dispatch);
  /// Takes in the reports and the lost links, before anything else is made of them, and a change of attempt.
  void read(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);
  /// Bills what is over.
  void settle(Dispatch& dispatch);
  /// Tells the ledger who bills the attempt.
  static void publish(const Dispatch& dispatch);
  /// Up to when the latest attempt is known to have been as its worker reported it.
  [[nodiscard]] static Time heard_until(const Dispatch& dispatch);
  static void visit_unbilled(const Dispatch& dispatch, Time now, const billing::OnUnbilled& visit);

 private:
  void open_tab(Dispatch& dispatch);
  void read_report(Dispatch& dispatch, const ReportedCopy& reported);
  [[nodiscard]] protocol::Usage usage_in(const Dispatch& dispatch, const ReportedCopy& reported) const;
  /// Up to `until`, or all of it with `never`.
  void bill(Dispatch& dispatch, const protocol::Attempt& attempt, const ClusterName& cluster,
            const protocol::Usage& usage, Time until);

  control::ClusterModel& model_;
  Workers& workers_;
  billing::Books& books_;
};

}  // namespace berth::hub
