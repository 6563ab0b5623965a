#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/api/configuration.h"
#include "common/api/kinds.h"
#include "common/api/workload.h"
#include "common/base/error.h"

namespace berth::control {

/// Knows what a cluster adds to a pod when it is created, and so what the pod will really take: the defaults of its
/// namespace's LimitRanges, its RuntimeClass's overhead, and the devices that it gets through DRA.
class PodDefaults {
 public:
  /// The configuration must outlive the pod defaults.
  explicit PodDefaults(const api::Configuration& configuration);

  [[nodiscard]] std::vector<const api::Kind*> kinds() const;
  /// `object` is null for one that is gone. Says whether any charge may have changed; other kinds change none.
  bool apply(const api::ObjectKey& key, const Json* object);

  /// Makes the pod sets ready for `api::quota_requests`. Fails if the API server would refuse their pods, or if their
  /// devices cannot be counted; they are then adjusted as far as that goes.
  [[nodiscard]] Result<> adjust(const std::string& namespace_, std::vector<api::PodSet>& pod_sets) const;

 private:
  /// One item of a LimitRange.
  struct Limits {
    bool is_for_pods = false;
    api::ResourceList min;
    api::ResourceList max;
    api::ResourceList max_ratio;
    api::ResourceRequirements defaults;
    bool operator==(const Limits&) const = default;
  };
  struct DeviceClass {
    std::string extended_resource;
    std::string created;
    bool operator==(const DeviceClass&) const = default;
  };
  /// What a ResourceClaimTemplate asks for.
  struct Claim {
    /// By DeviceClass.
    api::ResourceList devices;
    /// Why they cannot be counted, if they cannot.
    std::string fault;
    bool operator==(const Claim&) const = default;
  };
  /// As (namespace, name).
  using Name = std::pair<std::string, std::string>;

  static std::vector<Limits> read_limits(const Json& range);
  static Claim read_claim(const Json& claim_template);
  [[nodiscard]] Result<> apply_limits(const std::string& namespace_, api::PodSpec& pod) const;
  [[nodiscard]] Result<> count_claims(const std::string& namespace_, api::PodSet& pod_set) const;
  [[nodiscard]] Result<> count_extended_resources(api::PodSet& pod_set) const;
  [[nodiscard]] Result<const api::DeviceClassMapping*> mapping_of(const std::string& device_class) const;

  const api::Configuration& configuration_;
  bool counts_devices_;
  bool counts_extended_resources_;
  std::map<Name, std::vector<Limits>> limit_ranges_;
  std::map<Name, api::ResourceList> overheads_;
  std::map<Name, DeviceClass> device_classes_;
  std::map<Name, Claim> claims_;
};

}  // namespace berth::control
