#include "common/net/tls/server_policy.h"

#include <fmt/format.h>

#include <map>

#include "common/net/tls/openssl.h"

namespace berth::net {
namespace {

/// In OpenSSL's terms.
struct Policy {
  int least_version = TLS1_2_VERSION;
  std::string ciphers;
  std::string groups;
};

Policy& policy_of_process() {
  static Policy policy;
  return policy;
}

Result<> read_suites(const std::vector<std::string>& names, Policy& policy) {
  std::vector<std::string_view> ciphers;
  for (const std::string& name : names) {
    // Go also knows two suites by names that lack their hash.
    const std::string whole = name.ends_with("_POLY1305") ? name + "_SHA256" : name;
    const std::string_view known = OPENSSL_cipher_name(whole.c_str());
    if (known == "(NONE)") return fail(fmt::format(R"(cipherSuites: "{}" is no cipher suite that OpenSSL has)", name));
    if (name.contains("_WITH_")) ciphers.push_back(known);
  }
  policy.ciphers = fmt::format("{}", fmt::join(ciphers, ":"));
  if (!names.empty() && ciphers.empty()) policy.least_version = TLS1_3_VERSION;
  return {};
}

Result<> read_curves(const std::vector<std::int32_t>& numbers, SSL_CTX* trial, Policy& policy) {
  static const std::map<std::int32_t, const char*> names = {{23, "P-256"},
                                                            {24, "P-384"},
                                                            {25, "P-521"},
                                                            {29, "X25519"},
                                                            {4587, "SecP256r1MLKEM768"},
                                                            {4588, "X25519MLKEM768"},
                                                            {4589, "SecP384r1MLKEM1024"}};
  std::vector<std::string_view> groups;
  for (const std::int32_t number : numbers) {
    const auto name = names.find(number);
    if (name == names.end()) return fail(fmt::format("curvePreferences: {} is no curve's number", number));
    // The hybrids need OpenSSL 3.5. Leaving one out allows nothing that was not asked for.
    if (SSL_CTX_set1_groups_list(trial, name->second) == 1) groups.emplace_back(name->second);
  }
  std::ignore = openssl_failure("");
  if (!numbers.empty() && groups.empty()) return fail("curvePreferences: this OpenSSL has none of them");
  policy.groups = fmt::format("{}", fmt::join(groups, ":"));
  return {};
}

bool apply(const Policy& policy, SSL_CTX* context) {
  return SSL_CTX_set_min_proto_version(context, policy.least_version) == 1 &&
         (policy.ciphers.empty() || SSL_CTX_set_cipher_list(context, policy.ciphers.c_str()) == 1) &&
         (policy.groups.empty() || SSL_CTX_set1_groups_list(context, policy.groups.c_str()) == 1);
}

}  // namespace

Result<> set_server_policy(const ServerPolicy& policy) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> trial(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  Policy read{.least_version = policy.needs_tls_13 ? TLS1_3_VERSION : TLS1_2_VERSION};
  if (Result<> done = read_suites(policy.cipher_suites, read); !done) return done;
  if (Result<> done = read_curves(policy.curves, trial.get(), read); !done) return done;
  if (!apply(read, trial.get())) return openssl_failure("cipherSuites: OpenSSL cannot serve with these");
  policy_of_process() = std::move(read);
  return {};
}

void apply_server_policy(SSL_CTX* context) {
  require(apply(policy_of_process(), context), "a policy has been tried before it is kept");
}

}  // namespace berth::net
