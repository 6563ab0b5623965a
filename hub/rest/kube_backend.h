#pragma once

#include "common/kube/serving/access_reviews.h"
#include "hub/rest/backend.h"

namespace berth::rest {

/// Forwards requests to the API server with the caller's own token, or in a signed-in user's name, so that the
/// cluster's RBAC applies.
class KubeBackend final : public Backend {
 public:
  /// With `most_forwarded` requests waiting for the API server, further ones are turned away, so that a slow server
  /// does not tie up the connections that agents need too.
  explicit KubeBackend(kube::Client& client, std::size_t most_forwarded = 1024)
      : client_(client), reviews_(client), most_forwarded_(most_forwarded) {}

  /// Without this, signed-in users get no objects. It takes the right to impersonate users and groups.
  [[nodiscard]] Result<> allow_impersonation();

  void serve(const Call& call, const Route& route, const Known& known) override;
  void identify(const Call& call, const Known& known, std::function<void(const kube::User&)> done) override;
  void authorize(const Call& call, const kube::User& user, const std::vector<kube::Access>& rights,
                 std::function<void(const std::vector<bool>&)> done) override;
  void create(const Call& call, const kube::User& user, const api::ObjectKey& key, std::string body,
              std::function<void(control::WriteResult)> done) override;

 private:
  void relay_watch(const Call& call, net::Request request, bool is_impersonated);

  kube::Client& client_;
  /// Has the hub's credentials, but neither its connections nor its rate limit, which users must not use up.
  std::unique_ptr<kube::Client> impersonator_;
  kube::AccessReviews reviews_;
  std::size_t most_forwarded_;
  std::size_t forwarded_ = 0;
  system::Lifetime lifetime_;
};

}  // namespace berth::rest
