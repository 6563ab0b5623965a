#include "worker-agent/process/containers.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/system/files.h"

namespace berth::process {
namespace {

using Variables = std::map<std::string, std::string>;

/// The key in a path such as `metadata.labels['key']`.
std::optional<std::string_view> subscript(std::string_view path, std::string_view opening) {
  if (!path.starts_with(opening) || !path.substr(opening.size()).ends_with("']")) return std::nullopt;
  return path.substr(opening.size(), path.size() - opening.size() - 2);
}

std::optional<std::string> field_of(const Json& job, const PodIdentity& pod, std::string_view path) {
  if (path == "metadata.name") return pod.name;
  if (path == "metadata.namespace") return string_at(job, {"metadata", "namespace"});
  if (path == "spec.nodeName") return "localhost";
  if (path == "status.podIP" || path == "status.hostIP") return "127.0.0.1";
  const std::optional<std::string_view> label = subscript(path, "metadata.labels['");
  const std::optional<std::string_view> key = label ? label : subscript(path, "metadata.annotations['");
  if (!key) return std::nullopt;
  if (key == "batch.kubernetes.io/job-completion-index" && pod.index) return std::to_string(*pod.index);
  if (label == "batch.kubernetes.io/job-name" || label == "job-name") return string_at(job, {"metadata", "name"});
  return string_at(job, {"spec", "template", "metadata", label ? "labels" : "annotations", *key});
}

Result<Variables> variables_of(const Json& job, const PodIdentity& pod, const Json& container) {
  if (!array_at(container, {"envFrom"}).empty())
    return fail("has envFrom, but there are no ConfigMaps or Secrets here");
  Variables variables;
  for (const Json& variable : array_at(container, {"env"})) {
    const std::string& name = string_at(variable, {"name"});
    const Json& source = at(variable, {"valueFrom"});
    std::optional<std::string> value = source.is_null()
                                           ? expand(string_at(variable, {"value"}), variables)
                                           : field_of(job, pod, string_at(source, {"fieldRef", "fieldPath"}));
    if (!value)
      return fail(fmt::format("takes {} from {:.200}, which a local process does not have", name, dump(source)));
    variables[name] = std::move(*value);
  }
  if (pod.index) variables.try_emplace("JOB_COMPLETION_INDEX", std::to_string(*pod.index));
  return variables;
}

Result<system::Command> command_of(const Json& job, const PodIdentity& pod, const Json& container) {
  if (array_at(container, {"command"}).empty()) {
    return fail("has no command: the process backend runs no image, so it cannot use the image's entrypoint");
  }
  Result<Variables> variables = variables_of(job, pod, container);
  if (!variables) return std::unexpected(variables.error());
  const std::string& directory = string_at(container, {"workingDir"});
  system::Command command{.environment = std::move(*variables),
                          .inherits_environment = false,
                          .directory = directory.empty() ? pod.folder : directory};
  for (const std::string_view field : {"command", "args"}) {
    for (const Json& word : array_at(container, {field})) {
      command.arguments.push_back(expand(string_at(word, {}), command.environment));
    }
  }
  if (std::string path = system::environment("PATH"); !path.empty()) {
    command.environment.try_emplace("PATH", std::move(path));
  }
  command.environment.try_emplace("HOME", pod.folder);
  command.environment.try_emplace("HOSTNAME", pod.name);
  return command;
}

}  // namespace

std::string expand(std::string_view text, const Variables& variables) {
  std::string expanded;
  while (!text.empty()) {
    const std::size_t closing = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    if (closing == std::string_view::npos) {
      expanded += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
      continue;
    }
    const auto it = variables.find(std::string(text.substr(2, closing - 2)));
    expanded += it == variables.end() ? text.substr(0, closing + 1) : it->second;
    text.remove_prefix(closing + 1);
  }
  return expanded;
}

Result<std::vector<Container>> containers_of(const Json& job, const PodIdentity& pod) {
  const Json& spec = at(job, {"spec", "template", "spec"});
  if (array_at(spec, {"containers"}).empty()) return fail("the pod template has no containers");
  std::vector<Container> containers;
  for (const std::string_view field : {"initContainers", "containers"}) {
    for (const Json& container : array_at(spec, {field})) {
      const std::string& name = string_at(container, {"name"});
      Result<system::Command> command = command_of(job, pod, container);
      if (!command) return fail(fmt::format("container \"{}\" {}", name, command.error().message));
      const Container::Role role = field == "containers"                                 ? Container::Role::main
                                   : string_at(container, {"restartPolicy"}) == "Always" ? Container::Role::sidecar
                                                                                         : Container::Role::init;
      containers.emplace_back(name, role, std::move(*command));
    }
  }
  return containers;
}

}  // namespace berth::process
