#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "hub/rest/wire.h"

namespace berth::rest {

/// Counts callers' streams into pods, and joins each to the one that an agent brings for it.
class StreamRelay {
 public:
  explicit StreamRelay(system::EventLoop& loop);
  ~StreamRelay();

  /// The stream counts for as long as the result is kept. Null if the call has been refused.
  [[nodiscard]] system::Subscription count(const Call& call, const std::string& user, const std::string& cluster);
  /// Gives the name under which that cluster's agent is to bring the stream.
  [[nodiscard]] std::string await_agent(const Call& call, const std::string& cluster, system::Subscription counted);
  /// An agent has come with a stream.
  void accept(const Call& arrival);

 private:
  struct Counted {
    std::string user;
    std::string cluster;
  };
  class Splice;

  system::EventLoop& loop_;
  std::list<std::weak_ptr<Counted>> counted_;
  std::map<std::string, std::unique_ptr<Splice>> splices_;
};

}  // namespace berth::rest
