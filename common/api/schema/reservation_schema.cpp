// The table of the kind CapacityReservation.

#include "common/api/schema/schema.h"

namespace berth::api::schema {

template <>
Type define<Weekday>() {
  return enumeration({"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});
}

template <>
Type define<Period>() {
  return enumeration({"Day", "Week"});
}

template <>
Type define<Recurrence>() {
  using T = Recurrence;
  return object({
      field(&T::every, "every", "How often it comes again, at the same time by the clock of its time zone.").required(),
      field(&T::days, "days", "With Week: the days on which it begins. Left out, that of its start.").items(0, 7),
      field(&T::until, "until", "The last day on which it may begin, such as 2027-06-30.").text({0, 32}),
  });
}

template <>
Type define<Maintenance>() {
  using T = Maintenance;
  return object({
      field(&T::node_labels, "nodeLabels", "It is only for the nodes that have these labels."),
      field(&T::nodes, "nodes", "It is only for the nodes of these names.").items(0, 1000).text(object_name),
  });
}

template <>
Type define<CapacityReservationSpec>() {
  using T = CapacityReservationSpec;
  return object({
      field(&T::start, "start", "When it begins, such as 2027-03-02 08:00.").required().text({1, 32}),
      field(&T::end, "end", "When it ends. Give this or a duration.").text({0, 32}),
      field(&T::duration, "duration", "How long it lasts, such as 4h or 7d."),
      field(&T::time_zone, "timeZone", "Of its dates, such as Europe/Berlin. Left out, UTC.").text({0, 64}),
      field(&T::repeat, "repeat", "Makes it recur."),
      field(&T::cluster_name, "clusterName", "The worker cluster. Left out, the hub chooses.").text(object_name),
      field(&T::cluster_queue, "clusterQueue", "The ClusterQueue whose jobs it is for.").text(object_name),
      field(&T::namespace_, "namespace", "The namespace whose jobs it is for.").text({0, 63, &dns_label_pattern}),
      field(&T::amount, "amount", "How much of the resource it sets aside."),
      field(&T::resource, "resource", "What it sets aside.").defaulted().text({0, 317}),
      field(&T::flavor, "flavor", "The ResourceFlavor. Left out, the hub chooses.").text(object_name),
      field(&T::maintenance, "maintenance", "It is for no jobs: it empties the cluster, or some of its nodes."),
  });
}

template <>
Type define<ReservedPart>() {
  using T = ReservedPart;
  return object({
      field(&T::cluster_name, "clusterName", "A worker cluster.").required(),
      field(&T::amount, "amount", "How much is set aside there.").required(),
  });
}

template <>
Type define<CapacityReservationStatus>() {
  using T = CapacityReservationStatus;
  return object({
      conditions_field<T>("Met says whether all the room will be free at the start, and if not, why."),
      field(&T::phase, "phase", "Upcoming, Active or Ended."),
      field(&T::start, "start", "Of the present or the next time that it holds."),
      field(&T::end, "end", "Likewise."),
      field(&T::flavor, "flavor", "The ResourceFlavor that is set aside."),
      field(&T::parts, "parts", "Where it is set aside."),
  });
}

template <>
Type define<CapacityReservation>() {
  using T = CapacityReservation;
  return top_level("berth.dev/v1", "CapacityReservation",
                   "Sets room aside for a time: for a queue or a namespace, or for maintenance.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "When, what and for whom.").required(),
                       field(&T::status, "status", "Where it is, and whether it can be met."),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(CapacityReservationStatus);
BERTH_CODEC(CapacityReservation);

}  // namespace berth::api
