#include "common/kube/serving/ca_injector.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <deque>

#include "common/kube/kinds.h"
#include "common/net/tls/crypto.h"
#include "common/system/log.h"

namespace berth::kube {
namespace {

constexpr api::Kind crd_kind{"apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"};

/// Null if the object needs no change.
Json patch_for(const api::Kind& kind, const Json& object, const std::string& bundle) {
  Json patch;
  if (&kind == &crd_kind) {
    const Json& conversion = at(object, {"spec", "conversion"});
    if (string_at(conversion, {"strategy"}) != "Webhook" ||
        string_at(conversion, {"webhook", "clientConfig", "caBundle"}) == bundle) {
      return nullptr;
    }
    make_at(patch, {"spec", "conversion", "webhook", "clientConfig", "caBundle"}) = bundle;
  } else {
    Json webhooks = array_at(object, {"webhooks"});
    for (Json& webhook : webhooks) make_at(webhook, {"clientConfig", "caBundle"}) = bundle;
    if (webhooks == array_at(object, {"webhooks"})) return nullptr;
    patch["webhooks"] = std::move(webhooks);
  }
  make_at(patch, {"metadata", "resourceVersion"}) = string_at(object, {"metadata", "resourceVersion"});
  return patch;
}

Result<Json> without_schemas(const Result<net::Response>& response) {
  if (!response || !response->is_ok()) return json_of(response);
  return parse_json(response->body, {.left_out = {"spec", "versions"}});
}

WatchOptions metadata_only(WatchOptions options) {
  options.namespace_.clear();
  options.is_metadata_only = true;
  return options;
}

}  // namespace

/// Targets are read one at a time. CRDs are large, and what the heap grows by for all at once it would keep.
class CaInjector::Turns {
 public:
  void await(std::function<void()> read) {
    reads_.push_back(std::move(read));
    if (reads_.size() == 1) reads_.front()();
  }
  void pass_on() {
    reads_.pop_front();
    if (!reads_.empty()) reads_.front()();
  }

 private:
  /// The first is under way.
  std::deque<std::function<void()>> reads_;
};

class CaInjector::Target {
 public:
  Target(Client& client, Turns& turns, const api::Kind& kind, const std::string& name, const WatchOptions& options)
      : client_(client),
        turns_(turns),
        key_{&kind, "", name},
        backoff_(options.first_retry, options.longest_retry),
        timer_(client.loop()),
        // RBAC's resourceNames allow a list or watch only if it selects that one name.
        watcher_(
            client, {&kind, "", "metadata.name=" + name}, metadata_only(options),
            [this](const control::Change& change) {
              if (string_at(*change.object, {"metadata", "resourceVersion"}) != good_version_) check();
            },
            nullptr) {}

  void set_bundle(const std::string& encoded) {
    if (std::exchange(bundle_, encoded) != encoded) check();
  }

  [[nodiscard]] std::string trouble() const {
    return trouble_.empty() ? "" : fmt::format("{}: {}", api::describe(key_), trouble_);
  }

 private:
  void check() {
    is_outdated_ = is_busy_;
    if (is_busy_ || bundle_.empty()) return;
    is_busy_ = true;
    timer_.cancel();
    turns_.await([this] {
      is_outdated_ = false;
      client_.send({.target = api::path_of(key_)}, lifetime_.guard(std::bind_front(&Target::on_read, this)));
    });
  }

  void on_read(const Result<net::Response>& response) {
    turns_.pass_on();
    if (response && response->status == 404) return finish(Json());
    const Result<Json> object = without_schemas(response);
    const Json patch = object ? patch_for(*key_.kind, *object, bundle_) : Json();
    if (patch.is_null()) return finish(object);
    net::Request request = merge_patch_request(api::path_of(key_) + "?fieldManager=berth", dump(patch));
    request.headers.emplace_back("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
    client_.send(std::move(request), lifetime_.guard(std::bind_front(&Target::on_patched, this)));
  }

  void on_patched(const Result<net::Response>& response) {
    if (response && response->is_ok()) log::info("injected the CA bundle", {{"object", api::describe(key_)}});
    if (!response || response->status != 409) return finish(json_of(response));
    // Most likely another replica was quicker.
    is_busy_ = false;
    timer_.start(backoff_.next(), [this] { check(); });
  }

  void finish(const Result<Json>& object) {
    is_busy_ = false;
    if (!object) {
      if (std::exchange(trouble_, object.error().message) != object.error().message) {
        log::warning("cannot inject the CA bundle; trying again", {{"error", trouble()}});
      }
      return timer_.start(backoff_.next(), [this] { check(); });
    }
    trouble_.clear();
    backoff_.reset();
    good_version_ = string_at(*object, {"metadata", "resourceVersion"});
    if (is_outdated_) check();
  }

  Client& client_;
  Turns& turns_;
  api::ObjectKey key_;
  std::string bundle_;
  std::string good_version_;
  std::string trouble_ = "the CA bundle is not injected yet";
  bool is_busy_ = false;
  /// Something changed during the check that is under way.
  bool is_outdated_ = false;
  system::Backoff backoff_;
  system::Timer timer_;
  Watcher watcher_;
  system::Lifetime lifetime_;
};

CaInjector::CaInjector(Client& client, const InjectionTargets& targets, const WatchOptions& options)
    : turns_(std::make_unique<Turns>()) {
  const auto add = [&](const api::Kind& kind, const std::vector<std::string>& names) {
    for (const std::string& name : names)
      targets_.push_back(std::make_unique<Target>(client, *turns_, kind, name, options));
  };
  add(kinds::mutating_webhooks, targets.mutating_configurations);
  add(kinds::validating_webhooks, targets.validating_configurations);
  add(crd_kind, targets.crds);
}

CaInjector::~CaInjector() = default;

void CaInjector::set_bundle(const std::string& pem) {
  const std::string encoded = net::to_base64(pem);
  for (const auto& target : targets_) target->set_bundle(encoded);
}

std::string CaInjector::trouble() const {
  for (const auto& target : targets_) {
    if (std::string why = target->trouble(); !why.empty()) return why;
  }
  return "";
}

}  // namespace berth::kube
