#pragma once

#include <functional>
#include <string>

#include "common/objects/home.h"
#include "hub/joining/authority.h"

namespace berth::hub {

/// Issues join tokens, and trades them and recorded keys for certificates. All that it must remember is in the
/// MultiKueueCluster, which it reads from the home itself each time. Callbacks may run inside the call.
class Enrolment {
 public:
  template <class T>
  using Done = std::function<void(Verdict<T>)>;

  Enrolment(control::Home& home, const Authority& authority) : home_(home), authority_(authority) {}

  /// Refuses with 404 if there is no such cluster.
  void issue_token(const std::string& cluster, Time expires_at, Done<std::string> done);
  /// Answers only once the request's key is on record. May be repeated with the same key.
  void join(const std::string& token, const std::string& signing_request, Done<Credentials> done);
  /// The request proves the recorded key, so no certificate is needed, and an expired one does no harm.
  void renew(const std::string& cluster, const std::string& signing_request, Done<Credentials> done);

 private:
  struct Cluster {
    std::string uid;
    std::string version;
    std::string key_fingerprint;
  };
  struct Joining {
    runtime::JoinToken token;
    std::string signing_request;
    std::string key_fingerprint;
    Done<Credentials> done;
    int conflicts = 0;
  };

  void read_cluster(const std::string& name, Done<Cluster> done);
  void attempt(const std::shared_ptr<Joining>& joining);
  void record_key(const std::shared_ptr<Joining>& joining, const Cluster& cluster);
  [[nodiscard]] Verdict<Credentials> certify(const std::string& cluster, const std::string& signing_request) const;

  control::Home& home_;
  const Authority& authority_;
  std::size_t renewals_under_way_ = 0;
  system::Lifetime lifetime_;
};

}  // namespace berth::hub
