#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/api/configuration.h"
#include "common/api/workload.h"
#include "common/manifest/yaml.h"

namespace berth::inspection {

/// What would come of creating some objects on a cluster that has no others, and that queues every kind of job.
struct Inspection {
  /// Each has `job`, `queue`, `priority` and `podSets`, whose `requests` are totals, with `cpu` in millicores.
  Json workloads = Json::array();
  /// Each has `field`, `message`, `object` and `place`.
  Json errors = Json::array();
  std::vector<std::string> warnings;
};

[[nodiscard]] bool is_configuration(const api::Document& document);

/// Takes them through the webhooks' code and a controller of its own.
[[nodiscard]] Inspection inspect(std::vector<api::Document> documents, const std::string& default_namespace);

/// Gets a job's Workload, whose pods have the defaults of their namespace.
using WorkloadSink = std::function<void(const api::Document& job, api::Workload workload)>;

/// As `inspect`, but the Workloads go to `sink`, and those that are `given` get their pods' defaults too.
[[nodiscard]] Inspection make_workloads(const std::vector<api::Document>& documents, api::Configuration configuration,
                                        std::span<api::Workload* const> given, const WorkloadSink& sink);

/// Turns the devices that DRA would hand out into plain requests, for where there are no DeviceClasses.
void ask_for_devices_outright(api::PodSet& pod_set);

}  // namespace berth::inspection
