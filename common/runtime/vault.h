#pragma once

#include <memory>
#include <string>

#include "common/kube/secret_box.h"

namespace berth::runtime {

using Secrets = kube::SecretData;

/// Keeps a few named secrets, such as keys, outside the database. Changes are atomic and durable.
class Vault {
 public:
  using Revise = kube::SecretBox::Revise;
  using Done = kube::SecretBox::Done;

  virtual ~Vault() = default;
  /// `revise` gets what is stored, which is nothing at first, and may be called more than once. `done` gets the
  /// outcome, never inside the call nor after the vault is destroyed.
  virtual void update(Revise revise, Done done) = 0;
};

[[nodiscard]] std::unique_ptr<Vault> secret_vault(kube::Client& client, std::string namespace_, std::string name);
/// One JSON file that only its owner may read. Values must be text.
[[nodiscard]] std::unique_ptr<Vault> file_vault(system::EventLoop& loop, std::string path);

/// Empty if there is no such secret.
[[nodiscard]] const std::string& secret_of(const Secrets& secrets, const std::string& name);

}  // namespace berth::runtime
