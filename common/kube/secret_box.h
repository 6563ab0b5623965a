#pragma once

#include <functional>
#include <map>
#include <string>

#include "common/api/kinds.h"
#include "common/kube/client.h"

namespace berth::kube {

/// A Secret's `data`, decoded.
using SecretData = std::map<std::string, std::string>;

/// One small Secret that several replicas may race to fill: all of them end up with the winner's content.
/// Needs `get` and `update` on it, and `create` unless it exists already. An error is the caller's to retry.
class SecretBox {
 public:
  using Done = std::move_only_function<void(Result<SecretData>)>;
  /// Gives what the Secret should hold. It is called again if somebody else wrote first.
  using Revise = std::function<Result<SecretData>(const SecretData& current)>;

  SecretBox(Client& client, std::string namespace_, std::string name);

  /// Empty if there is no such Secret.
  void load(Done done);
  /// Writes only if `revise` changes something. `done` gets what is stored.
  void update(Revise revise, Done done);

 private:
  void attempt(int tries_left, Revise revise, Done done);

  Client& client_;
  api::ObjectKey key_;
  system::Lifetime lifetime_;
};

}  // namespace berth::kube
