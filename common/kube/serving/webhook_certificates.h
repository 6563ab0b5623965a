#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/kube/secret_box.h"
#include "common/kube/serving/ca_injector.h"

namespace berth::kube {

struct CertificateSettings {
  /// If set, somebody else manages the certificate and the CA bundles: `tls.crt` and `tls.key` are read from this
  /// folder, again every few seconds, with `ca.crt` if it is there. The Secret, the names and the targets are not used.
  std::string directory;

  /// The Secret that the replicas share. Needs `list` and `watch` on it besides what `SecretBox` needs.
  std::string namespace_;
  std::string secret_name;
  /// The DNS names and IP addresses under which the API server calls us.
  std::vector<std::string> names;
  InjectionTargets targets;
  WatchOptions watch;
  /// For another server that is to have the same certificate. May be null.
  std::function<void(const net::Identity&)> on_identity;
  /// Gets the certificates by which that server is to be trusted, whenever they are read. May be null.
  std::function<void(const std::string& pem)> on_bundle;
};

/// What the Secret should hold at `now`: `ca.crt`, `ca.key`, `tls.crt` and `tls.key`, unchanged if they are good.
/// A new authority joins the bundle before it issues anything, so that a rotation refuses no call.
[[nodiscard]] Result<SecretData> renew_webhook_secret(SecretData data, const std::vector<std::string>& names, Time now);

/// Gets the webhook server its certificate, keeps that fresh, and makes the API server trust it.
class WebhookCertificates {
 public:
  using OnTls = std::function<void(net::Tls, const std::string& certificate, const std::string& bundle)>;

  /// `on_tls` is called for the first certificate and for each new one or new bundle, never inside the constructor.
  WebhookCertificates(Client& client, CertificateSettings settings, OnTls on_tls);

  /// Why the API server cannot be expected to reach us yet; empty if it can.
  [[nodiscard]] std::string trouble() const;

 private:
  void refresh();
  void finish_refresh(const Result<>& result);
  [[nodiscard]] Result<> read_directory();
  [[nodiscard]] Result<> use(const net::Identity& identity, const std::string& bundle);

  CertificateSettings settings_;
  OnTls on_tls_;
  net::Identity identity_;
  std::string bundle_;
  std::string failure_;
  bool is_refreshing_ = false;
  bool is_outdated_ = false;
  SecretBox secret_;
  std::optional<CaInjector> injector_;
  std::optional<Watcher> watcher_;
  system::Backoff backoff_;
  system::Timer timer_;
};

}  // namespace berth::kube
