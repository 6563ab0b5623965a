// The tables of the kinds PriceList and Budget.

#include "common/api/schema/schema.h"

namespace berth::api::schema {

template <>
Type define<Price>() {
  using T = Price;
  return object({
      field(&T::resource, "resource", "What is priced.").defaulted().text({1, 317}),
      field(&T::flavor, "flavor", "As the cluster that runs the job calls it. Left out, any.").text(object_name),
      field(&T::cluster_name, "clusterName", "A worker. Left out, any cluster.").text(object_name),
      field(&T::per_hour, "perHour", "For one GPU or core, or for one GiB of memory or storage.").required(),
  });
}

template <>
Type define<PriceListSpec>() {
  using T = PriceListSpec;
  return object({
      field(&T::currency, "currency", "Shown beside amounts of money, such as EUR.").required().text({1, 16}),
      field(&T::prices, "prices", "One for a flavor goes before one for a cluster, and one for both goes first.")
          .items(0, 4096),
  });
}

template <>
Type define<PriceListStatus>() {
  using T = PriceListStatus;
  return object({conditions_field<T>("Active says since when these prices are charged.")});
}

template <>
Type define<PriceList>() {
  using T = PriceList;
  return top_level("berth.dev/v1", "PriceList", "What an hour of each resource costs. Its name must be default.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "The prices from now on.").required(),
                       field(&T::status, "status", "Whether they are in force."),
                   }));
}

template <>
Type define<BudgetPeriod>() {
  return enumeration({"Month", "Quarter", "Stated"});
}

template <>
Type define<WhenSpent>() {
  return enumeration({"Wait", "RunLast"});
}

template <>
Type define<BudgetSpec>() {
  using T = BudgetSpec;
  return object({
      field(&T::cluster_queue, "clusterQueue", "It covers the jobs of this ClusterQueue.").text(object_name),
      field(&T::namespace_, "namespace", "It covers the jobs of this namespace.").text({0, 63, &dns_label_pattern}),
      field(&T::user, "user", "It covers the jobs that this user submits.").text({0, 512}),
      field(&T::gpu_hours, "gpuHours", "Its size in hours of any accelerator."),
      field(&T::money, "money", "Its size in the currency of the PriceList."),
      field(&T::period, "period", "It begins anew with each calendar Month or Quarter, or holds from start to end.")
          .defaulted(),
      field(&T::start, "start", "Of a Stated period, such as 2027-03-01.").text({0, 64}),
      field(&T::end, "end", "The moment at which a Stated period is over.").text({0, 64}),
      field(&T::time_zone, "timeZone", "Of the period, such as Europe/Berlin. Left out, UTC.").text({0, 64}),
      field(&T::when_spent, "whenSpent", "New jobs then Wait, or RunLast and are the first to be evicted.").defaulted(),
      field(&T::warn_at_percent, "warnAtPercent", "From how much of it on there are warnings.").defaulted().at_least(1),
  });
}

template <>
Type define<BudgetStatus>() {
  using T = BudgetStatus;
  return object({
      conditions_field<T>("Spent says whether it is used up, and its reason NearlySpent is the warning."),
      field(&T::start, "start", "Of the present period."),
      field(&T::end, "end", "Of the present period."),
      field(&T::spent, "spent", "In that period, as of the latest whole percent."),
      field(&T::percent, "percent", "The same as a part of its size."),
  });
}

template <>
Type define<Budget>() {
  using T = Budget;
  return top_level("berth.dev/v1", "Budget", "How much a queue, a namespace or a user may use in a period.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Whose it is, its size and its period.").required(),
                       field(&T::status, "status", "How much is spent."),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(PriceListSpec);
BERTH_CODEC(PriceListStatus);
BERTH_CODEC(PriceList);
BERTH_CODEC(BudgetStatus);
BERTH_CODEC(Budget);

}  // namespace berth::api
