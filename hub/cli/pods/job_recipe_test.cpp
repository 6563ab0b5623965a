#include "hub/cli/pods/job_recipe.h"

#include <gmock/gmock.h>

namespace berth::cli {
namespace {

const Json models = R"({"items": [
  {"name": "nvidia-a10", "nodeLabels": {"nvidia.com/gpu.product": "NVIDIA-A10"}},
  {"name": "big", "nodeLabels": {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}},
  {"name": "nvidia-h100", "nodeLabels": {"nvidia.com/gpu.product": "NVIDIA-H100"}},
  {"name": "fast", "nodeLabels": {"nvidia.com/gpu.product": "NVIDIA-H100"}},
  {"name": "nvidia-h100-80gb", "nodeLabels": {"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"}}]})"_json;

Json pod_for(const std::string& model) {
  Json job;
  const Result<> chosen = choose_model(job, model, models);
  return chosen ? at(job, {"spec", "template", "spec"}) : Json(chosen.error().message);
}

TEST(JobRecipe, AModelIsMatchedByWholeWordsOfANameOrALabel) {
  EXPECT_EQ(pod_for("a10"), R"({"nodeSelector": {"nvidia.com/gpu.product": "NVIDIA-A10"}})"_json);
  EXPECT_EQ(pod_for("A100 sxm4"), R"({"nodeSelector": {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}})"_json);
  EXPECT_EQ(pod_for("h10"),
            R"(--gpu-model: the queue has no "h10", but big, fast, nvidia-a10, nvidia-h100, nvidia-h100-80gb)");
  EXPECT_TRUE(pod_for("-").is_string());
}

TEST(JobRecipe, AModelWithSeveralLabelsMayRunUnderAnyOfThem) {
  const Json pod = pod_for("h100");
  EXPECT_EQ(
      at(pod, {"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"}),
      R"([{"matchExpressions": [{"key": "nvidia.com/gpu.product", "operator": "In", "values": ["NVIDIA-H100"]}]},
                {"matchExpressions": [{"key": "cloud.google.com/gke-accelerator", "operator": "In",
                                       "values": ["nvidia-h100-80gb"]}]}])"_json);
}

}  // namespace
}  // namespace berth::cli
