// The tables of the kinds NotificationDestination and NotificationRule.

#include "common/api/schema/schema.h"

namespace berth::api::schema {

template <>
Type define<NotificationFormat>() {
  return enumeration({"JSON", "Slack"});
}

template <>
Type define<JobEvent>() {
  return enumeration({"Started", "Failed", "Preempted", "Stuck", "NearRunLimit", "Finished"});
}

template <>
Type define<NotificationDestinationSpec>() {
  using T = NotificationDestinationSpec;
  return object({
      field(&T::format, "format", "JSON is signed as Standard Webhooks are. Slack is for its incoming webhooks.")
          .defaulted(),
      field(&T::url, "url", "Where messages are posted. Left out, the Secret's key url says.").text({0, 2048}),
      field(&T::secret_name, "secretName", "A Secret in the hub's namespace, with the keys signingKey and url.")
          .required()
          .text({1, 253, &dns_subdomain_pattern}),
      field(&T::certificate_authorities, "certificateAuthorities",
            "In PEM, the authorities that vouch for the receiver. Left out, the system's do.")
          .text({0, 65536}),
      field(&T::namespaces, "namespaces", "The namespaces that may use it.")
          .items(0, 1000)
          .unique()
          .text({1, 63, &dns_label_pattern}),
      field(&T::namespace_selector, "namespaceSelector", "Further namespaces that may use it: all with {}."),
      field(&T::merge_for, "mergeFor", "For how long at most the events of a flood are gathered into one message.")
          .defaulted(),
  });
}

template <>
Type define<NotificationDestinationStatus>() {
  using T = NotificationDestinationStatus;
  return object({
      conditions_field<T>("Active says whether messages get through, and if not, why."),
      field(&T::waiting_events, "waitingEvents", "Events that are yet to be delivered."),
      field(&T::dropped_events, "droppedEvents", "Events that were given up."),
      field(&T::last_delivery_time, "lastDeliveryTime", "When the receiver last took a message."),
      field(&T::last_drop_time, "lastDropTime", "When events were last given up."),
  });
}

template <>
Type define<NotificationDestination>() {
  using T = NotificationDestination;
  return top_level("berth.dev/v1", "NotificationDestination",
                   "A webhook to which namespaces may send word of their jobs.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Where it is, and who may use it.").required(),
                       field(&T::status, "status", "How deliveries go."),
                   }));
}

template <>
Type define<NotificationRuleSpec>() {
  using T = NotificationRuleSpec;
  return object({
      field(&T::destination, "destination", "A NotificationDestination that allows this namespace.")
          .required()
          .text({1, 253, &dns_subdomain_pattern}),
      field(&T::events, "events", "What to send word of. Finished includes Failed.").required().items(1, 6).unique(),
      field(&T::stuck_after, "stuckAfter", "For how long a job must be unable to run before it counts as Stuck.")
          .defaulted(),
      field(&T::before_run_limit, "beforeRunLimit", "How long before a job's run limit NearRunLimit is sent.")
          .defaulted(),
  });
}

template <>
Type define<NotificationRuleStatus>() {
  using T = NotificationRuleStatus;
  return object({conditions_field<T>("Active says whether its events get through, and if not, why.")});
}

template <>
Type define<NotificationRule>() {
  using T = NotificationRule;
  return top_level("berth.dev/v1", "NotificationRule", "Sends chosen events of a namespace's jobs to a destination.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Which events, and where to.").required(),
                       field(&T::status, "status", "Whether it has its effect."),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(NotificationDestinationStatus);
BERTH_CODEC(NotificationDestination);
BERTH_CODEC(NotificationRuleStatus);
BERTH_CODEC(NotificationRule);

}  // namespace berth::api
