#pragma once

#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/api/selectors.h"

namespace berth::api {

// The fields are described in cluster_schema.cpp. An empty string stands for an absent one.

struct ResourceFlavorSpec {
  StringMap node_labels;
  std::vector<Taint> node_taints;
  std::vector<Toleration> tolerations;
  std::string topology_name;
  bool operator==(const ResourceFlavorSpec&) const = default;
};

struct ResourceFlavor {
  ObjectMeta metadata;
  ResourceFlavorSpec spec;
  bool operator==(const ResourceFlavor&) const = default;
};

struct TopologyLevel {
  std::string node_label;
  bool operator==(const TopologyLevel&) const = default;
};

struct TopologySpec {
  std::vector<TopologyLevel> levels;
  bool operator==(const TopologySpec&) const = default;
};

struct Topology {
  ObjectMeta metadata;
  TopologySpec spec;
  bool operator==(const Topology&) const = default;
};

}  // namespace berth::api
