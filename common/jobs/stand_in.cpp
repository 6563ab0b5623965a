#include "common/jobs/stand_in.h"

#include "common/api/schema/codec.h"
#include "common/jobs/described.h"

namespace berth::jobs::stand_in {
namespace {

api::KindDescription description() {
  const auto is = [](std::string_view state) { return api::StatusTest{.fields = {{"state", {std::string(state)}}}}; };
  return {.api_version = "berth.dev/v1",
          .kind = "StandIn",
          .plural = "standins",
          .suspend = "spec.suspend",
          .managed_by = "spec.managedBy",
          .status = {.succeeded = {is(succeeded)}, .active = {is(running)}, .suspended = {is(suspended)}}};
}

class StandIn final : public Described {
 public:
  StandIn() : Described(description()) {}

  [[nodiscard]] PodSetSources pod_sets(const Json& job) const override {
    std::vector<PodSetSource> sources;
    for (const Json& item : array_at(job, {"spec", "podSets"})) {
      auto pod_set = api::decode<api::PodSet>(item);
      if (!pod_set) return std::unexpected(std::move(pod_set.error()));
      sources.push_back({std::move(*pod_set), {"spec", "podSets", std::to_string(sources.size()), "template"}});
    }
    return sources;
  }

  void set_count(Json& job, std::string_view pod_set, std::int32_t count) const override {
    for (Json& item : job["spec"]["podSets"]) {
      if (string_at(item, {"name"}) == pod_set) item["count"] = count;
    }
  }
};

}  // namespace

const api::Kind& kind() {
  static const api::Kind& declared = StandIn().kind();
  return declared;
}

std::unique_ptr<const Adapter> make_adapter() { return std::make_unique<StandIn>(); }

}  // namespace berth::jobs::stand_in
