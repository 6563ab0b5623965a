#include "common/net/tls/tls.h"

#include "common/net/address/url.h"
#include "common/net/tls/openssl.h"
#include "common/net/tls/server_policy.h"

namespace berth::net {
namespace {

Result<> use_identity(SSL_CTX* context, const Identity& identity) {
  const auto chain = parse_certificates(identity.certificate);
  if (!chain) return fail("the TLS certificate: " + chain.error().message);
  const auto key = parse_private_key(identity.key);
  if (!key) return fail("the TLS key: " + key.error().message);
  if (X509_check_private_key(chain->front().get(), key->get()) != 1) {
    return openssl_failure("the TLS key does not belong to the certificate");
  }
  bool is_ok =
      SSL_CTX_use_certificate(context, chain->front().get()) == 1 && SSL_CTX_use_PrivateKey(context, key->get()) == 1;
  for (std::size_t i = 1; is_ok && i < chain->size(); ++i) {
    is_ok = SSL_CTX_add1_chain_cert(context, (*chain)[i].get()) == 1;
  }
  if (!is_ok) return openssl_failure("cannot use the TLS certificate");
  return {};
}

Result<> trust(SSL_CTX* context, std::string_view bundle) {
  const auto authorities = parse_certificates(bundle);
  if (!authorities) return fail("the CA bundle: " + authorities.error().message);
  for (const Owned<X509>& authority : *authorities) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) != 1) {
      return openssl_failure("cannot use the CA bundle");
    }
  }
  return {};
}

/// Anybody can present the pinned certificate, so the chain is verified with it as the only one trusted.
int verify_against_pin(X509_STORE_CTX* store, void* pin) {
  const STACK_OF(X509)* presented = X509_STORE_CTX_get0_untrusted(store);
  const Owned<STACK_OF(X509)> trusted(sk_X509_new_null());
  for (int i = 1; i < sk_X509_num(presented); ++i) {
    X509* candidate = sk_X509_value(presented, i);
    if (fingerprint_of(X509_get0_pubkey(candidate)) == *static_cast<const std::string*>(pin)) {
      sk_X509_push(trusted.get(), candidate);
    }
  }
  if (sk_X509_num(trusted.get()) <= 0) {
    X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
    return 0;
  }
  X509_STORE_CTX_set0_trusted_stack(store, trusted.get());
  return X509_verify_cert(store) == 1 ? 1 : 0;
}

}  // namespace

TlsContext::TlsContext() : context_(SSL_CTX_new(TLS_method())) {
  require(context_ != nullptr, "TLS is available");
  SSL_CTX_set_min_proto_version(context_, TLS1_2_VERSION);
  // A resumed session would skip the check of a certificate that has expired or lost its authority since.
  SSL_CTX_set_options(context_, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context_, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context_, 0);
  // As in Kubernetes' own clients, a bundle may hold an intermediate authority without its root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context_), X509_V_FLAG_PARTIAL_CHAIN);
}

TlsContext::~TlsContext() { SSL_CTX_free(context_); }

Result<Tls> TlsContext::for_client(const ClientTls& settings) {
  auto tls = std::make_shared<TlsContext>();
  tls->server_name_ = settings.server_name;
  tls->pinned_authority_ = settings.pinned_authority;
  SSL_CTX_set_verify(tls->context_, settings.is_insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
  if (!settings.pinned_authority.empty()) {
    // The pin stands in for the host's name, unless one is asked for outright.
    tls->verifies_host_ = !settings.server_name.empty();
    SSL_CTX_set_cert_verify_callback(tls->context_, verify_against_pin, &tls->pinned_authority_);
  } else if (!settings.authorities.empty()) {
    tls->verifies_host_ = settings.verifies_host;
    if (auto done = trust(tls->context_, settings.authorities); !done) return std::unexpected(done.error());
  } else if (!settings.is_insecure) {
    tls->verifies_host_ = true;  // Public authorities certify anybody.
    if (SSL_CTX_set_default_verify_paths(tls->context_) != 1) return openssl_failure("cannot load the system's CAs");
  }
  if (settings.identity != Identity{}) {
    if (auto done = use_identity(tls->context_, settings.identity); !done) return std::unexpected(done.error());
  }
  return tls;
}

Result<Tls> TlsContext::for_server(const ServerTls& settings) {
  auto tls = std::make_shared<TlsContext>();
  apply_server_policy(tls->context_);
  if (auto done = use_identity(tls->context_, settings.identity); !done) return std::unexpected(done.error());
  if (!settings.client_authorities.empty()) {
    if (auto done = trust(tls->context_, settings.client_authorities); !done) return std::unexpected(done.error());
    SSL_CTX_set_verify(tls->context_, SSL_VERIFY_PEER, nullptr);
    // Unless they are named, a browser offers any certificate that its user has, and is then refused.
    const auto authorities = parse_certificates(settings.client_authorities);
    for (const Owned<X509>& authority : *authorities) SSL_CTX_add_client_CA(tls->context_, authority.get());
  }
  return tls;
}

SSL* TlsContext::new_session(const std::string& host) const {
  SSL* session = SSL_new(context_);
  require(session != nullptr, "a TLS session can be allocated");
  if (host.empty()) return session;
  std::string name = server_name_.empty() ? host : server_name_;
  // That dot keeps a resolver from trying its search domains. Certificates do not have it.
  if (name.size() > 1 && name.ends_with('.')) name.pop_back();
  const bool is_address = is_ip_address(name);
  if (!is_address) SSL_set_tlsext_host_name(session, name.c_str());
  if (verifies_host_) {
    X509_VERIFY_PARAM* wanted = SSL_get0_param(session);
    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    const int is_set = is_address ? X509_VERIFY_PARAM_set1_ip_asc(wanted, name.c_str())
                                  : X509_VERIFY_PARAM_set1_host(wanted, name.c_str(), 0);
    require(is_set == 1, "the name to verify can be set");
  }
  return session;
}

std::string TlsContext::explain_distrust(const SSL* session) const {
  const long result = SSL_get_verify_result(session);
  if (result == X509_V_OK || SSL_get_verify_mode(session) == SSL_VERIFY_NONE) return "";
  if (result == X509_V_ERR_APPLICATION_VERIFICATION) return "it is not from the pinned authority " + pinned_authority_;
  return X509_verify_cert_error_string(result);
}

}  // namespace berth::net
