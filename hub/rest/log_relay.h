#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/runtime/pod_reader.h"
#include "hub/rest/wire.h"

namespace berth::rest {

/// Streams a job's logs to a caller, no faster than the caller reads them.
class LogRelay {
 public:
  explicit LogRelay(system::EventLoop& loop) : loop_(loop) {}

  /// Gives the name under which that cluster's agent is to bring the logs. Empty if the call has been refused.
  [[nodiscard]] std::string await_agent(const Call& call, const std::string& user, const std::string& cluster,
                                        bool follows);
  /// An agent has come with a stream.
  void accept(const Call& arrival);
  /// For a job whose pods the hub can reach itself. `read` gives null if it cannot at the moment.
  using Read = std::function<system::Subscription(runtime::LogQuery, runtime::LogSink)>;
  void read_here(const Call& call, const std::string& user, const Read& read, runtime::LogQuery query,
                 std::function<bool()> is_over);

 private:
  struct Relay;

  [[nodiscard]] std::shared_ptr<Relay> open(const Call& call, const std::string& user, bool follows);
  void begin(const std::shared_ptr<Relay>& relay);
  void write(const std::shared_ptr<Relay>& relay, std::string_view text);
  void finish(const std::shared_ptr<Relay>& relay, int status, const std::string& trouble);

  system::EventLoop& loop_;
  /// By name. The only owners.
  std::map<std::string, std::shared_ptr<Relay>> relays_;
};

}  // namespace berth::rest
