#include "e2e/bench/load/varied_jobs.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <random>

namespace berth::bench {
namespace {

using namespace std::chrono_literals;

struct Size {
  int pods = 1;
  int gpus = 1;
};

constexpr std::array<Size, 6> sizes = {{{1, 1}, {1, 2}, {1, 4}, {1, 8}, {2, 8}, {4, 8}}};
/// A limit is in whole seconds, and counts from the admission, which a machine under load follows late with a start.
constexpr Duration limit_margin = 10s;

}  // namespace

std::string variables_of(std::size_t number, std::size_t bytes) {
  std::mt19937_64 random(number);
  std::string text;
  for (int index = 0; text.size() < bytes; ++index) {
    text += fmt::format(R"(,{{"name":"SETTING_{}","value":"s3://datasets/runs/{:016x}{:08x}"}})", index, random(),
                        random() >> 32U);
  }
  return text;
}

Submission varied_job(std::size_t number, const Variety& variety, const std::vector<Queue>& queues) {
  std::seed_seq seeds{variety.seed, std::uint64_t{number}};
  std::mt19937_64 random(seeds);
  const auto between = [&](double least, double most) { return std::uniform_real_distribution(least, most)(random); };
  const auto by_weight = [&](std::initializer_list<double> weights) {
    return std::discrete_distribution<std::size_t>(weights)(random);
  };

  const bool is_lenders = number >= variety.lenders_from && between(0, 1) < 0.1;
  std::size_t index = 0;
  do {
    // The first queues get several times as many jobs as the last.
    index = static_cast<std::size_t>(std::pow(between(0, 1), 1.5) * static_cast<double>(queues.size()));
  } while (queues.size() >= 4 && (index % 4 == 3) != is_lenders);

  const auto [pods, gpus] = sizes.at(by_weight({50, 12, 12, 14, 8, 4}));
  const std::string_view priority = std::array{"low", "normal", "high"}.at(by_weight({15, 80, 5}));
  const std::string_view selector =
      std::array{"", R"("nvidia.com/gpu.product":"H100")", R"("nvidia.com/gpu.product":"A100")"}.at(
          by_weight({5, 3, 2}));
  // Most jobs are shorter than the mean, and a few are many times as long.
  const auto run_time = variety.mean_run_time * std::lognormal_distribution(-0.5, 1.0)(random);
  const auto limit = run_time * between(1.2, 4) + limit_margin;
  const std::string limit_label =
      between(0, 1) < 0.8 ? fmt::format(R"(,"kueue.x-k8s.io/max-exec-time-seconds":"{:.0f}")", limit / 1s) : "";
  const double millicores = gpus * between(2000, 11000);
  const double mebibytes = gpus * between(8000, 90000);
  const auto padding = static_cast<std::size_t>(between(2200, 9200));
  return {
      &queues[index],
      fmt::format(
          R"({{"apiVersion":"batch/v1","kind":"Job","metadata":{{"name":"train-{0:08x}",)"
          R"("annotations":{{"{1}":"{2:.0f}"}},"labels":{{"kueue.x-k8s.io/queue-name":"{3}",)"
          R"("kueue.x-k8s.io/priority-class":"{4}"{5}}}}},"spec":{{"backoffLimit":0,"completionMode":"Indexed",)"
          R"("parallelism":{6},"completions":{6},"template":{{"spec":{{"restartPolicy":"Never",)"
          R"("terminationGracePeriodSeconds":1,"nodeSelector":{{{7}}},"containers":[{{"name":"main",)"
          R"("image":"registry.example/research/trainer:1.4","command":["python","train.py"],)"
          R"("env":[{{"name":"TRIAL","value":"{8}"}}{9}],"resources":{{"limits":{{"nvidia.com/gpu":"{10}"}},)"
          R"("requests":{{"cpu":"{11:.0f}m","memory":"{12:.0f}Mi"}}}}}}]}}}}}}}})",
          static_cast<std::uint32_t>(number * 2'654'435'761U), run_time_annotation, run_time / 1ms, queues[index].name,
          priority, limit_label, pods, selector, number, variables_of(number, padding), gpus, millicores, mebibytes)};
}

}  // namespace berth::bench
