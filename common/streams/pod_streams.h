#pragma once

#include <map>
#include <memory>

#include "common/protocol/messages.h"
#include "common/runtime/pod_reader.h"

namespace berth::streams {

/// Connects callers' streams to commands and ports in the pods of one cluster, through its API server. Destroying it
/// breaks them off.
class PodStreams {
 public:
  /// The client must outlive this.
  explicit PodStreams(kube::Client& client);
  ~PodStreams();

  /// Leads the stream into one of those pods and no other. If `pods` is an error, the caller is told that instead.
  /// `token` is kept for as long as the stream lasts.
  void serve(std::shared_ptr<net::Channel> caller, const Result<runtime::PodsOf>& pods, protocol::Reach reach,
             system::Subscription token = nullptr);

 private:
  class Stream;

  kube::Client& client_;
  std::map<Stream*, std::unique_ptr<Stream>> streams_;
};

}  // namespace berth::streams
