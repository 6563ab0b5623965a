#include "common/runtime/aggregation.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"

namespace berth::runtime {
namespace {

constexpr Duration stop_patience = std::chrono::seconds(3);

/// The pod of a replica that is stopping has been deleted, unless it is only its container that restarts.
bool serves_on(const Json& pod) {
  return at(pod, {"metadata", "deletionTimestamp"}).is_null() &&
         !jobs::true_condition(at(pod, {"status"}), "Ready").is_null();
}

}  // namespace

Aggregation::Aggregation(kube::Client& client, const kube::ApiServiceSettings& settings, std::string program)
    : client_(client),
      namespace_(settings.namespace_),
      program_(std::move(program)),
      services_(client, settings),
      patience_(client.loop()) {}

void Aggregation::set_bundle(const std::string& pem) {
  if (std::exchange(bundle_, pem) != pem) register_if_due();
}

void Aggregation::lead() {
  is_leading_ = true;
  register_if_due();
}

void Aggregation::register_if_due() {
  if (is_leading_ && !is_stopping_ && !bundle_.empty()) services_.register_with(bundle_);
}

void Aggregation::stop(system::Task done) {
  is_stopping_ = true;
  on_stopped_ = std::move(done);
  patience_.start(stop_patience, [this] { finish(); });
  const net::Query query = {{"labelSelector", fmt::format("{}={}", api::labels::app_name, program_)}};
  client_.send({.target = net::with_query(api::path_of({&api::kinds::pod, namespace_}), query)},
               lifetime_.guard([this](const Result<net::Response>& response) {
                 const Json pods = kube::json_of(response).value_or(Json());
                 if (std::ranges::any_of(array_at(pods, {"items"}), serves_on)) return finish();
                 services_.withdraw([this] { finish(); });
               }));
}

void Aggregation::finish() {
  if (on_stopped_) std::exchange(on_stopped_, nullptr)();
}

}  // namespace berth::runtime
