#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/runtime/pod_reader.h"

/// What reading a job's logs and keeping its evidence both ask of an API server, and make of its answers.
namespace berth::runtime {

/// The API server's cache may be a moment behind, and spares etcd a reading of all the namespace's pods.
[[nodiscard]] net::Request pods_request(const PodsOf& pods, bool may_be_cached = false);
[[nodiscard]] net::Request log_request(const std::string& namespace_, const std::string& pod, const net::Query& query);

/// Of its containers, the init containers first.
[[nodiscard]] std::vector<const Json*> statuses_of(const Json& pod);
/// The latest time that the container ended; null if it never has.
[[nodiscard]] const Json& ending_of(const Json& status);
[[nodiscard]] bool has_started(const Json& status);
/// The kubelet answers so, with status 200, for a container that has been removed, as that of an evicted pod is.
[[nodiscard]] bool is_kubelets_excuse(std::string_view log);

}  // namespace berth::runtime
