#include "hub/joining/authority.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/net/tls/cross_signing.h"
#include "common/net/tls/crypto.h"
#include "common/system/files.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using runtime::secret_of;
using runtime::Secrets;

constexpr Duration authority_lifetime = std::chrono::days(3650);
constexpr Duration server_lifetime = std::chrono::days(30);
constexpr Duration refresh_interval = 5s;
constexpr const char* joined_organization = "berth:joined-agents";

/// The issuing authority, and during a rotation the old one after it.
constexpr const char* bundle_entry = "ca.crt";
constexpr const char* key_entry = "ca.key";
/// Only during a rotation: the issuing authority as signed by the old one, then the old one.
constexpr const char* chain_entry = "rotation.crt";
/// Outlives rotations, so that they spoil no token.
constexpr const char* token_key_entry = "token.key";

Result<net::Identity> new_authority() {
  const std::string name = "berth-hub-ca-" + net::to_hex(net::random_bytes(4));
  return net::create_authority(name, system::now(), authority_lifetime);
}

/// Makes what is missing, so an admin may also supply the certificate and its key.
Result<Secrets> completed(Secrets secrets) {
  if (!secrets.contains(bundle_entry) && !secrets.contains(key_entry)) {
    Result<net::Identity> authority = new_authority();
    if (!authority) return std::unexpected(authority.error());
    secrets[bundle_entry] = std::move(authority->certificate);
    secrets[key_entry] = std::move(authority->key);
  }
  if (secret_of(secrets, token_key_entry).empty()) secrets[token_key_entry] = net::to_hex(net::random_bytes(32));
  return secrets;
}

net::Identity issuer_of(const Secrets& secrets) {
  return {secret_of(secrets, secrets.contains(chain_entry) ? chain_entry : bundle_entry),
          secret_of(secrets, key_entry)};
}

Result<Secrets> with_successor(Secrets secrets) {
  const net::Identity old = issuer_of(secrets);
  Result<net::Identity> successor = new_authority();
  if (!successor) return std::unexpected(successor.error());
  const Result<std::string> bridge = net::cross_sign(old, successor->certificate);
  if (!bridge) return std::unexpected(bridge.error());
  secrets[bundle_entry] = successor->certificate + old.certificate;
  secrets[key_entry] = std::move(successor->key);
  secrets[chain_entry] = *bridge + old.certificate;
  return secrets;
}

Result<Secrets> without_predecessor(Secrets secrets) {
  const std::vector<std::string> authorities = net::split_certificates(secret_of(secrets, bundle_entry));
  if (authorities.empty()) return fail("the stored authority has no certificate");
  secrets[bundle_entry] = authorities.front();
  secrets.erase(chain_entry);
  return secrets;
}

Result<> read_into(const std::string& path, std::string& target) {
  Result<std::string> text = system::read_file(path);
  if (!text) return std::unexpected(text.error());
  if (const auto pem = net::key_fingerprint(*text); !pem) return fail(fmt::format("{}: {}", path, pem.error().message));
  target = std::move(*text) + '\n';
  return {};
}

}  // namespace

bool is_from_joining(const net::CertificateInfo& certificate) {
  // An outside certificate that claims this is only held to more: its key must then be on record.
  return std::ranges::count(certificate.subject.organizations, joined_organization) > 0;
}

Authority::Authority(system::EventLoop& loop, std::unique_ptr<runtime::Vault> vault, AuthoritySettings settings,
                     std::function<void(net::Tls)> on_tls)
    : vault_(std::move(vault)),
      settings_(std::move(settings)),
      on_tls_(std::move(on_tls)),
      backoff_(100ms, 5s),
      timer_(loop) {}

Result<std::unique_ptr<Authority>> Authority::open(system::EventLoop& loop, std::unique_ptr<runtime::Vault> vault,
                                                   AuthoritySettings settings, std::function<void(net::Tls)> on_tls) {
  std::unique_ptr<Authority> authority(new Authority(loop, std::move(vault), std::move(settings), std::move(on_tls)));
  Result<Files> files = authority->read_files();
  if (!files) return std::unexpected(files.error());
  authority->files_ = std::move(*files);
  authority->load();
  return authority;
}

Result<Authority::Files> Authority::read_files() const {
  Files files;
  if (!settings_.outside_authorities_file.empty()) {
    const Result<> read = read_into(settings_.outside_authorities_file, files.outside_authorities);
    if (!read) return std::unexpected(read.error());
  }
  const std::string& folder = settings_.tls_directory;
  if (folder.empty()) return files;
  Result<> read = read_into(folder + "/tls.crt", files.served.certificate);
  if (read) read = read_into(folder + "/tls.key", files.served.key);
  if (!read) return std::unexpected(read.error());
  if (const auto tls = net::TlsContext::for_server({files.served}); !tls) {
    return fail(fmt::format("{}: {}", folder, tls.error().message));
  }
  // An agent that holds only a pin needs the authority in the chain. Public issuers leave ca.crt out, or empty.
  const std::vector<std::string> chain = net::split_certificates(files.served.certificate);
  for (const std::string& one : net::split_certificates(system::read_file(folder + "/ca.crt").value_or(""))) {
    files.served_authorities += one;
    if (chain.size() == 1 || std::ranges::count(chain, one) == 0) files.served.certificate += one;
  }
  if (files.served_authorities.empty() && chain.size() > 1) files.served_authorities = chain.back();
  return files;
}

void Authority::load() {
  vault_->update(completed, [this](Result<Secrets> secrets) {
    const Result<> used = secrets ? use(std::move(*secrets), files_) : std::unexpected(secrets.error());
    if (used) return;
    complaint_.raise("the certificate authority cannot be loaded", used.error().message);
    timer_.start(backoff_.next(), [this] { load(); });
  });
}

Result<> Authority::use(Secrets secrets, Files files) {
  net::Identity served = files.served;
  Time reissue_at = Time::max();
  if (settings_.tls_directory.empty()) {
    Result<net::Identity> issued = net::issue_identity(
        issuer_of(secrets),
        {.subject = {"berth-hub"}, .names = settings_.names, .now = system::now(), .lifetime = server_lifetime});
    if (!issued) return std::unexpected(issued.error());
    served = std::move(*issued);
    reissue_at = system::now() + server_lifetime / 2;
  }
  Result<net::Tls> tls =
      net::TlsContext::for_server({std::move(served), secret_of(secrets, bundle_entry) + files.outside_authorities});
  if (!tls) return std::unexpected(tls.error());
  secrets_ = std::move(secrets);
  files_ = std::move(files);
  reissue_at_ = reissue_at;
  complaint_.withdraw();
  timer_.start(refresh_interval, [this] { refresh(); });
  on_tls_(std::move(*tls));
  return {};
}

void Authority::refresh() {
  timer_.start(refresh_interval, [this] { refresh(); });
  Result<Files> files = read_files();
  if (files && *files == files_ && system::now() < reissue_at_) return complaint_.withdraw();
  const Result<> used = files ? use(secrets_, std::move(*files)) : std::unexpected(files.error());
  if (!used) complaint_.raise("the hub keeps its last certificate", used.error().message);
}

std::string Authority::trouble() const {
  if (!secrets_.empty()) return "";
  return complaint_.cause().empty() ? "it is being loaded" : complaint_.cause();
}

std::string Authority::bundle() const {
  return settings_.tls_directory.empty() ? secret_of(secrets_, bundle_entry) : files_.served_authorities;
}

Result<std::string> Authority::issue_token(runtime::JoinToken token) const {
  Result<std::string> pin = net::key_fingerprint(bundle());
  if (!pin) return fail(fmt::format("a token pins the hub's CA, but {} has no ca.crt", settings_.tls_directory));
  token.pin = std::move(*pin);
  token.is_authority_shared = !settings_.tls_directory.empty();
  return runtime::sign_token(token, secret_of(secrets_, token_key_entry));
}

Result<runtime::JoinToken> Authority::verify_token(std::string_view text) const {
  return runtime::verify_token(text, secret_of(secrets_, token_key_entry));
}

Result<Credentials> Authority::certify(const std::string& cluster, std::string_view signing_request) const {
  Result<std::string> certificate = net::issue_certificate(issuer_of(secrets_), signing_request,
                                                           {.usage = net::Usage::client,
                                                            .subject = {cluster, {joined_organization}},
                                                            .now = system::now(),
                                                            .lifetime = settings_.agent_lifetime});
  if (!certificate) return std::unexpected(certificate.error());
  return Credentials{std::move(*certificate), bundle(), !settings_.tls_directory.empty()};
}

void Authority::store_for_next_start(Secrets secrets, std::function<void(const Result<>&)> done) {
  vault_->update(
      [secrets = std::move(secrets)](const Secrets&) -> Result<Secrets> {
        const Result<net::Tls> usable = net::TlsContext::for_server({issuer_of(secrets)});
        if (!usable) return std::unexpected(usable.error());
        return secrets;
      },
      [done = std::move(done)](const Result<Secrets>& stored) {
        done(stored ? Result<>() : std::unexpected(stored.error()));
      });
}

void Authority::begin_rotation(Done done) { change(false, with_successor, std::move(done)); }

void Authority::finish_rotation(Done done) { change(true, without_predecessor, std::move(done)); }

void Authority::change(bool needs_rotation, const runtime::Vault::Revise& revise, Done done) {
  // Judged by what is stored, since two admins may ask at once.
  const auto is_out_of_turn = std::make_shared<bool>(false);
  auto checked = [=](const Secrets& stored) -> Result<Secrets> {
    *is_out_of_turn = stored.contains(chain_entry) != needs_rotation;
    return *is_out_of_turn ? stored : revise(stored);
  };
  vault_->update(std::move(checked), [=, this, done = std::move(done)](Result<Secrets> secrets) mutable {
    const Result<> used = secrets ? use(std::move(*secrets), files_) : std::unexpected(secrets.error());
    if (!used) return done(std::unexpected(Refusal{503, "the CA cannot be changed: " + used.error().message}));
    if (*is_out_of_turn) {
      return done(std::unexpected(Refusal{
          409, needs_rotation ? "no rotation of the CA is under way"
                              : "a rotation of the CA is under way; end it with `berthctl rotate-ca --finish`"}));
    }
    log::info(needs_rotation ? "the old CA is no longer trusted" : "a new CA has been made");
    done({});
  });
}

}  // namespace berth::hub
