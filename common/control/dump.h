#pragma once

namespace berth::control {

class Site;

/// Logs each ClusterQueue with its usage, its waiting workloads in their order, and those that hold its quota.
void dump_queues(Site& site);

}  // namespace berth::control
