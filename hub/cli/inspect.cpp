#include "hub/cli/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "common/api/quota_requests.h"
#include "common/api/validation/configuration_file.h"
#include "common/system/inputs.h"
#include "hub/cli/display.h"
#include "hub/inspect/inspector.h"

namespace berth::cli {
namespace {

using inspection::inspect;
using inspection::Inspection;
using inspection::is_configuration;

std::string table_of(const Json& workloads) {
  if (workloads.empty()) return "Nothing here would be queued.\n";
  std::vector<std::vector<std::string>> rows = {{"JOB", "QUEUE", "PRIORITY", "POD SET", "PODS", "CHARGE", "TOPOLOGY"}};
  for (const Json& workload : workloads) {
    for (bool is_first = true; const Json& pod_set : at(workload, {"podSets"})) {
      std::vector<std::string> charges;
      for (const auto& [name, amount] : at(pod_set, {"requests"}).items())
        charges.push_back(fmt::format("{}={}", name, api::quantity_of(name, int_at(amount, {}).value_or(0)).str()));
      std::string pods = dump(at(pod_set, {"count"}));
      if (pod_set.contains("minCount")) pods = fmt::format("{} to {}", dump(at(pod_set, {"minCount"})), pods);
      std::string topology = "-";
      for (const char* mode : {"required", "preferred"}) {
        if (const std::string& level = string_at(pod_set, {"topologyRequest", mode}); !level.empty())
          topology = fmt::format("{} {}", mode, level);
      }
      rows.push_back({string_at(workload, {"job"}), string_at(workload, {"queue"}), dump(at(workload, {"priority"})),
                      string_at(pod_set, {"name"}), pods,
                      charges.empty() ? "-" : fmt::format("{}", fmt::join(charges, " ")), topology});
      if (!std::exchange(is_first, false)) std::fill_n(rows.back().begin(), 3, "");
    }
  }
  return aligned(rows);
}

Result<std::vector<api::Document>> read_files(const InspectOptions& options) {
  if (options.files.empty()) return fail("give a file of manifests, or - for standard input");
  const Result<std::vector<system::Input>> inputs = system::read_inputs(options.files);
  if (!inputs) return std::unexpected(inputs.error());
  std::vector<api::Document> all;
  for (const system::Input& input : *inputs) {
    Result<std::vector<api::Document>> documents = api::parse_documents(input.text, input.name);
    if (!documents) return documents;
    std::ranges::move(*documents, std::back_inserter(all));
  }
  if (options.config_file.empty()) return all;
  const Result<system::Input> input = system::read_input(options.config_file);
  Result<api::Document> given =
      input ? api::configuration_document(input->text, input->name) : std::unexpected(input.error());
  if (!given) return std::unexpected(given.error());
  if (given->value.is_object()) given->value.emplace("apiVersion", "config.kueue.x-k8s.io/v1beta2");
  if (!is_configuration(*given)) return fail(given->describe({{{}, "--config takes a Configuration"}}));
  all.push_back(std::move(*given));
  return all;
}

}  // namespace

int run_inspect(const InspectOptions& options, const std::string& default_namespace) {
  Inspection found;
  if (Result<std::vector<api::Document>> documents = read_files(options)) {
    found = inspect(std::move(*documents), default_namespace.empty() ? "default" : default_namespace);
  } else {
    found.errors.push_back({{"field", ""}, {"message", documents.error().message}});
  }
  const auto write = [](std::FILE* stream, const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), stream);
  };
  for (const std::string& warning : found.warnings) write(stderr, fmt::format("warning: {}\n", warning));
  if (options.output == "json") {
    write(stdout,
          dump(found.errors.empty() ? Json{{"workloads", found.workloads}} : Json{{"errors", found.errors}}) + "\n");
  } else if (found.errors.empty()) {
    write(stdout, table_of(found.workloads));
  } else {
    for (const Json& error : found.errors) {
      std::string line = "error";
      for (const char* part : {"place", "object", "field", "message"}) {
        if (const std::string& text = string_at(error, {part}); !text.empty()) line += ": " + text;
      }
      write(stderr, line + "\n");
    }
  }
  return found.errors.empty() && std::fflush(stdout) == 0 ? 0 : 1;
}

}  // namespace berth::cli
