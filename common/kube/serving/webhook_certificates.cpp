#include "common/kube/serving/webhook_certificates.h"

#include <algorithm>

#include "common/system/files.h"
#include "common/system/log.h"

namespace berth::kube {
namespace {

constexpr Duration authority_lifetime = std::chrono::days(3650);
constexpr Duration serving_lifetime = std::chrono::days(365);
constexpr Duration renewal_check_period = std::chrono::hours(1);
constexpr Duration directory_period = std::chrono::seconds(10);

/// Nothing unless both parts are readable and belong together.
std::optional<net::CertificateInfo> inspect(const std::string& certificate, const std::string& key) {
  Result<net::CertificateInfo> info = net::read_certificate(certificate);
  if (!info || net::key_fingerprint(key).value_or("") != info->key_fingerprint) return std::nullopt;
  return std::move(*info);
}

std::string first_certificate(const std::string& bundle) {
  constexpr std::string_view end = "-----END CERTIFICATE-----";
  return bundle.substr(0, bundle.find(end) + end.size()) + '\n';
}

/// The new authority comes first in the bundle, followed by `still_trusted`.
Result<> replace_authority(SecretData& data, const std::string& still_trusted, Time now) {
  Result<net::Identity> fresh = net::create_authority("berth-webhook-ca", now, authority_lifetime);
  if (!fresh) return std::unexpected(fresh.error());
  data["ca.crt"] = fresh->certificate + still_trusted;
  data["ca.key"] = std::move(fresh->key);
  return {};
}

Result<> renew_serving_certificate(SecretData& data, const std::vector<std::string>& names, Time now) {
  const std::string& bundle = data["ca.crt"];
  const auto serving = inspect(data["tls.crt"], data["tls.key"]);
  // Names are only ever added, so that replicas with different settings do not undo each other's work.
  std::vector<std::string> all_names = serving ? serving->names : std::vector<std::string>();
  for (const std::string& name : names) {
    if (std::ranges::find(all_names, name) == all_names.end()) all_names.push_back(name);
  }
  if (serving && all_names == serving->names && now < serving->renewal_time() &&
      net::is_issued_by(data["tls.crt"], bundle)) {
    return {};
  }
  Result<net::Identity> issued =
      net::issue_identity({first_certificate(bundle), data["ca.key"]},
                          {net::Usage::server, {"berth-webhook"}, all_names, now, serving_lifetime});
  if (!issued) return std::unexpected(issued.error());
  // An address that reads back differently would count as missing, and be issued for again without end.
  if (net::read_certificate(issued->certificate).value().names != all_names) {
    return fail("the webhook's IP addresses must be written in their shortest form, in lower case");
  }
  data["tls.crt"] = std::move(issued->certificate);
  data["tls.key"] = std::move(issued->key);
  return {};
}

}  // namespace

Result<SecretData> renew_webhook_secret(SecretData data, const std::vector<std::string>& names, Time now) {
  const auto authority = inspect(data["ca.crt"], data["ca.key"]);
  const bool can_issue = authority && authority->not_after > now + serving_lifetime;
  Result<> step = can_issue ? Result<>() : replace_authority(data, "", now);
  if (step) step = renew_serving_certificate(data, names, now);
  // Last, so that a certificate that is due at the same time still comes from the authority that is trusted already.
  if (step && can_issue && now >= authority->renewal_time()) {
    step = replace_authority(data, first_certificate(data["ca.crt"]), now);
  }
  if (!step) return std::unexpected(step.error());
  return data;
}

WebhookCertificates::WebhookCertificates(Client& client, CertificateSettings settings, OnTls on_tls)
    : settings_(std::move(settings)),
      on_tls_(std::move(on_tls)),
      secret_(client, settings_.namespace_, settings_.secret_name),
      backoff_(settings_.watch.first_retry, settings_.watch.longest_retry),
      timer_(client.loop()) {
  timer_.start({}, [this] { refresh(); });
  if (!settings_.directory.empty()) return;
  injector_.emplace(client, settings_.targets, settings_.watch);
  WatchOptions options = settings_.watch;
  options.namespace_ = settings_.namespace_;
  options.is_metadata_only = true;
  watcher_.emplace(
      client, control::Watch{&api::kinds::secret, "", "metadata.name=" + settings_.secret_name}, std::move(options),
      [this](const control::Change&) { refresh(); }, nullptr);
}

std::string WebhookCertificates::trouble() const {
  if (identity_.key.empty()) return failure_.empty() ? "the webhook has no certificate yet" : failure_;
  return injector_ ? injector_->trouble() : "";
}

void WebhookCertificates::refresh() {
  is_outdated_ = std::exchange(is_refreshing_, true);
  if (is_outdated_) return;
  if (!injector_) return finish_refresh(read_directory());
  secret_.update([this](const SecretData& data) { return renew_webhook_secret(data, settings_.names, system::now()); },
                 [this](const Result<SecretData>& data) {
                   if (!data) return finish_refresh(std::unexpected(data.error()));
                   injector_->set_bundle(data->at("ca.crt"));
                   finish_refresh(use({data->at("tls.crt"), data->at("tls.key")}, data->at("ca.crt")));
                 });
}

void WebhookCertificates::finish_refresh(const Result<>& result) {
  is_refreshing_ = false;
  if (!result) {
    if (std::exchange(failure_, result.error().message) != result.error().message) {
      log::warning("cannot get the webhook's certificate; trying again", {{"error", failure_}});
    }
    return timer_.start(backoff_.next(), [this] { refresh(); });
  }
  failure_.clear();
  backoff_.reset();
  const Duration period = injector_ ? renewal_check_period : directory_period;
  timer_.start(is_outdated_ ? Duration() : period, [this] { refresh(); });
}

Result<> WebhookCertificates::read_directory() {
  Result<std::string> certificate = system::read_file(settings_.directory + "/tls.crt");
  if (!certificate) return std::unexpected(certificate.error());
  Result<std::string> key = system::read_file(settings_.directory + "/tls.key");
  if (!key) return std::unexpected(key.error());
  // A certificate that comes without its issuer is trusted as itself.
  return use({*certificate, std::move(*key)},
             system::read_file(settings_.directory + "/ca.crt").value_or(*certificate));
}

Result<> WebhookCertificates::use(const net::Identity& identity, const std::string& bundle) {
  if (settings_.on_bundle) settings_.on_bundle(bundle);
  if (identity == identity_ && bundle == bundle_ && !identity.key.empty()) return {};
  Result<net::Tls> tls = net::TlsContext::for_server({identity});
  if (!tls) return std::unexpected(tls.error());
  identity_ = identity;
  bundle_ = bundle;
  on_tls_(std::move(*tls), identity.certificate, bundle);
  if (settings_.on_identity) settings_.on_identity(identity);
  return {};
}

}  // namespace berth::kube
