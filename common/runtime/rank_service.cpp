#include "common/runtime/rank_service.h"

#include "common/system/log.h"

namespace berth::runtime {
namespace {

constexpr Duration retry_pause = std::chrono::seconds(10);

}  // namespace

RankService::RankService(kube::Client& client)
    : client_(client),
      watcher_(
          client, {&api::kinds::pod, std::string(ranks_label)}, {.is_metadata_only = true},
          [this](const control::Change& change) { notice(change); }, nullptr) {}

void RankService::notice(const control::Change& change) {
  const std::string& namespace_ = change.key.namespace_;
  std::set<std::string>& pods = pods_[namespace_];
  if (!change.is_removal) {
    if (pods.insert(change.key.name).second && applying_.insert(namespace_).second) apply(namespace_);
    return;
  }
  pods.erase(change.key.name);
  if (pods.empty()) pods_.erase(namespace_);
}

void RankService::apply(const std::string& namespace_) {
  Json service = {{"apiVersion", "v1"}, {"kind", "Service"}};
  make_at(service, {"metadata", "name"}) = ranks_subdomain;
  // Ranks look for each other before they are ready.
  service["spec"] = {{"clusterIP", "None"}, {"publishNotReadyAddresses", true}};
  make_at(service, {"spec", "selector", ranks_label}) = "true";
  // Unlike a create, an apply can be allowed for one name alone.
  net::Request request{"PATCH",
                       fmt::format("/api/v1/namespaces/{}/services/{}?fieldManager=berth", namespace_, ranks_subdomain),
                       {{"Content-Type", "application/apply-patch+yaml"}},
                       dump(service)};
  client_.send(std::move(request), lifetime_.guard([this, namespace_](const Result<net::Response>& response) {
    if (response && response->is_ok()) return void(applying_.erase(namespace_));
    log::warning("the Service by which ranks find each other cannot be made",
                 {{"namespace", namespace_}, {"error", kube::failure_message(response)}});
    client_.loop().after(retry_pause, lifetime_.guard([this, namespace_] {
      pods_.contains(namespace_) ? apply(namespace_) : void(applying_.erase(namespace_));
    }));
  }));
}

}  // namespace berth::runtime
