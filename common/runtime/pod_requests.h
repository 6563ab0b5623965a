#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/runtime/pod_reader.h"

/// What reading a job's logs and keeping its evidence both ask of an API server, and make of its answers.
namespace berth::runtime {

/// The API server's cache may be a moment behind, and spares etcd a reading of all the namespace's pods.
[[nodiscard]] net::Request pods_request(const PodsOf& pods, bool may_be_cached = false);
/// Each line of the answer is for `read_log_line`.
[[nodiscard]] net::Request log_request(const std::string& namespace_, const std::string& pod, net::Query query);

inline constexpr std::string_view rank_annotation = "batch.kubernetes.io/job-completion-index";

/// What a user may call one of a job's pods. The rank and the hostname may be empty.
struct PodNames {
  std::string name;
  /// Its completion index.
  std::string rank;
  std::string hostname;

  [[nodiscard]] static PodNames of_pod(const Json& pod);
  /// Of one of the `pods` of an attempt's evidence.
  [[nodiscard]] static PodNames of_kept(const Json& pod);

  /// An empty word stands for any pod.
  [[nodiscard]] bool answers_to(const std::string& word) const {
    return word.empty() || word == name || word == rank || word == hostname;
  }
};

/// For a message: the first few, as in `train-0-csw2g (rank 0), train-1-hhrhz (rank 1)`.
[[nodiscard]] std::string listing_of(std::span<const PodNames> pods);

/// Of its containers, the init containers first.
[[nodiscard]] std::vector<const Json*> statuses_of(const Json& pod);
/// The latest time that the container ended; null if it never has.
[[nodiscard]] const Json& ending_of(const Json& status);
[[nodiscard]] bool has_started(const Json& status);

struct LogLine {
  std::string_view text;
  /// Absent if the node gave none, as a virtual kubelet may not.
  std::optional<Time> time;
  /// These are not the container's words. A kubelet sends status 200 before it opens a log, and so puts any failure
  /// into the body, above all that the container has just been removed.
  bool is_excuse = false;
};
[[nodiscard]] LogLine read_log_line(std::string_view line);
/// What the container said in a whole answer. Absent if the kubelet could not read it to its end.
[[nodiscard]] std::optional<std::string> read_log(std::string_view body);

}  // namespace berth::runtime
