#include "common/runtime/vault.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/system/files.h"

namespace berth::runtime {
namespace {

class SecretVault final : public Vault {
 public:
  SecretVault(kube::Client& client, std::string namespace_, std::string name)
      : box_(client, std::move(namespace_), std::move(name)) {}

  void update(Revise revise, Done done) override { box_.update(std::move(revise), std::move(done)); }

 private:
  kube::SecretBox box_;
};

class FileVault final : public Vault {
 public:
  FileVault(system::EventLoop& loop, std::string path) : loop_(loop), path_(std::move(path)) {}

  void update(Revise revise, Done done) override {
    loop_.post(lifetime_.guard(
        [outcome = revise_now(revise), done = std::move(done)]() mutable { done(std::move(outcome)); }));
  }

 private:
  Result<Secrets> read() const {
    Secrets secrets;
    if (!system::exists(path_)) return secrets;
    const Result<std::string> text = system::read_file(path_);
    if (!text) return std::unexpected(text.error());
    const Result<Json> stored = parse_json(*text);
    if (!stored || !stored->is_object()) return fail(fmt::format("{} is damaged: it holds no JSON object", path_));
    for (const auto& entry : stored->items()) secrets[entry.key()] = string_at(entry.value(), {});
    return secrets;
  }

  Result<Secrets> revise_now(const Revise& revise) const {
    const Result<Secrets> current = read();
    Result<Secrets> wanted = current ? revise(*current) : current;
    if (!wanted || *wanted == *current) return wanted;
    const Result<> written = system::write_file(path_, dump(*wanted) + '\n', system::private_file_mode);
    if (!written) return std::unexpected(written.error());
    return wanted;
  }

  system::EventLoop& loop_;
  std::string path_;
  system::Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Vault> secret_vault(kube::Client& client, std::string namespace_, std::string name) {
  return std::make_unique<SecretVault>(client, std::move(namespace_), std::move(name));
}

std::unique_ptr<Vault> file_vault(system::EventLoop& loop, std::string path) {
  return std::make_unique<FileVault>(loop, std::move(path));
}

const std::string& secret_of(const Secrets& secrets, const std::string& name) {
  static const std::string none;
  const auto it = secrets.find(name);
  return it == secrets.end() ? none : it->second;
}

}  // namespace berth::runtime
