#include "hub/cli/pods/job_recipe.h"

#include <cctype>
#include <ranges>

#include "common/api/names.h"
#include "common/api/quantity.h"
#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/jobs/fields.h"
#include "common/runtime/rank_service.h"
#include "common/system/event_loop.h"

namespace berth::cli {
namespace {

/// The list of addresses must fit into one variable, which Linux limits to 128 KiB.
constexpr std::int32_t most_nodes = 1024;
constexpr std::int32_t most_gpus = 1024;
constexpr const char* rendezvous_port = "29500";

/// What an interactive job's pods run. The first fails the job once the attached command has gone, or has not come for
/// an hour, so that a berthctl that was killed leaves no GPUs idle.
constexpr const char* waiting_script = R"(trap 'exit 143' TERM
while [ "$NODE_RANK" != 0 ]; do sleep 1; done
n=0
until [ -s /dev/shm/berth-attached ]; do n=$((n + 1)); [ $n -lt 3600 ] || exit 1; sleep 1; done
read attached </dev/shm/berth-attached
while [ -d /proc/$attached ]; do sleep 1; done
sleep 10 & wait
echo "berthctl run has gone without ending this job"; exit 1)";

/// Kubernetes would expand `$(NAME)`, and make `$$` into `$`.
std::string literal(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "$$" || text.substr(i, 2) == "$(") escaped += '$';
    escaped += text[i];
  }
  return escaped;
}

Result<std::int32_t> count_of(std::string_view flag, const std::string& text, std::int32_t least, std::int32_t most) {
  const std::optional<std::int32_t> count = jobs::parse_int32(text);
  if (count && *count >= least && *count <= most) return *count;
  return fail(fmt::format(R"({}: "{}" is not a whole number from {} to {})", flag, text, least, most));
}

Result<Json> resources_of(const Recipe& recipe, std::int32_t gpus) {
  Json resources;
  for (const auto& [flag, name, text] :
       {std::tuple("--cpus", "cpu", recipe.cpus), {"--memory", "memory", recipe.memory}}) {
    if (text.empty()) continue;
    const Result<api::Quantity> amount = api::Quantity::parse(text);
    if (!amount || amount->is_negative() || amount->is_zero())
      return fail(fmt::format(R"({}: "{}" is not an amount above zero, such as 4, 500m or 64Gi)", flag, text));
    if (name == std::string_view("memory") && amount->whole() < (1 << 20))
      return fail(fmt::format(R"(--memory: "{}" is less than a mebibyte; write a unit, as in 64Gi)", text));
    resources["requests"][name] = amount->str();
  }
  if (gpus == 0) return recipe.gpu_model.empty() ? Result<Json>(resources) : fail("--gpu-model needs --gpus");
  if (!api::is_qualified_name(recipe.gpu_resource) || !recipe.gpu_resource.contains('/'))
    return fail(fmt::format(R"(--gpu-resource: "{}" is no name such as amd.com/gpu)", recipe.gpu_resource));
  for (const char* part : {"requests", "limits"}) resources[part][recipe.gpu_resource] = std::to_string(gpus);
  return resources;
}

Result<std::pair<std::string, std::string>> pair_of(std::string_view flag, const std::string& text) {
  const std::size_t sign = text.find('=');
  if (sign == 0 || sign == std::string::npos || !is_valid_utf8(text))
    return fail(fmt::format(R"({}: "{}" is not KEY=VALUE in UTF-8)", flag, text));
  return std::pair(text.substr(0, sign), text.substr(sign + 1));
}

Result<Json> variables_of(const Recipe& recipe, std::int32_t nodes, std::int32_t gpus) {
  Json variables = Json::array();
  const auto set = [&](const std::string& name, const std::string& value) {
    variables.push_back({{"name", name}, {"value", value}});
  };
  const auto take = [&](const char* name, const char* field) {
    make_at(variables.emplace_back(Json{{"name", name}}), {"valueFrom", "fieldRef", "fieldPath"}) = field;
  };
  std::vector<std::string> addresses = {"localhost"};
  if (nodes == 1) {
    set("NODE_RANK", "0");
  } else {
    take("NODE_RANK", "metadata.annotations['batch.kubernetes.io/job-completion-index']");
    // A copy that the manager runs itself has another name than the job.
    take("BERTH_JOB", "metadata.labels['batch.kubernetes.io/job-name']");
    addresses.clear();
    for (std::int32_t rank = 0; rank < nodes; ++rank)
      addresses.push_back(fmt::format("$(BERTH_JOB)-{}.{}", rank, runtime::ranks_subdomain));
  }
  set("NODE_ADDRS", fmt::format("{}", fmt::join(addresses, ",")));
  set("NNODES", std::to_string(nodes));
  set("NPROC_PER_NODE", std::to_string(std::max(gpus, 1)));
  set("MASTER_ADDR", addresses.front());
  set("MASTER_PORT", rendezvous_port);
  for (const std::string& text : recipe.variables) {
    const auto pair = pair_of("--env", text);
    if (!pair) return std::unexpected(pair.error());
    const auto known = std::ranges::find_if(variables, [&](const Json& one) { return one["name"] == pair->first; });
    (known != variables.end() ? *known : variables.emplace_back()) = {{"name", pair->first},
                                                                      {"value", literal(pair->second)}};
  }
  // torchrun takes each of its flags from such a variable.
  for (const std::string name : {"NNODES", "NPROC_PER_NODE", "NODE_RANK", "MASTER_ADDR", "MASTER_PORT"}) {
    if (std::ranges::none_of(variables, [&](const Json& one) { return one["name"] == "PET_" + name; }))
      set("PET_" + name, fmt::format("$({})", name));
  }
  return variables;
}

/// `HOURS:MINUTES:SECONDS` or `DAYS-HOURS[:MINUTES[:SECONDS]]`. Slurm's `12:00` is twelve minutes, which few who write
/// it mean, so that is left out.
std::optional<std::chrono::seconds> slurm_time(std::string_view text) {
  using namespace std::chrono_literals;
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  std::vector<std::string_view> parts = {has_days ? text.substr(0, dash) : "0"};
  for (const auto part : std::views::split(text.substr(has_days ? dash + 1 : 0), ':'))
    parts.emplace_back(part.begin(), part.end());
  constexpr std::array<std::chrono::seconds, 4> units = {24h, 1h, 1min, 1s};
  if (parts.size() > units.size() || parts.size() < (has_days ? 2 : units.size())) return std::nullopt;
  std::chrono::seconds sum{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::optional<std::int32_t> count = jobs::parse_int32(parts[i]);
    if (!count || parts[i].find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
    sum += *count * units.at(i);
  }
  return sum;
}

/// Zero if none is given.
Result<std::int64_t> run_limit_of(const std::string& text) {
  if (text.empty()) return 0;
  std::optional<std::chrono::seconds> limit = slurm_time(text);
  if (!limit) {
    const Time now = system::now();
    const Result<Time> end = parse_moment(text, Tense::future, Zone::local(), now);
    if (!end) return fail(fmt::format("--time: {}, nor one such as 12:00:00 or 1-00:00:00", end.error().message));
    limit = std::chrono::ceil<std::chrono::seconds>(*end - now);
  }
  if (limit->count() <= 0) return fail("--time: must be above zero, or in the future");
  if (!std::in_range<std::int32_t>(limit->count())) return fail("--time: is over 68 years");
  return limit->count();
}

Result<Json> labels_of(const Recipe& recipe) {
  Json labels;
  for (const std::string& text : recipe.labels) {
    const auto pair = pair_of("--label", text);
    if (!pair) return std::unexpected(pair.error());
    if (!api::is_qualified_name(pair->first) || !api::is_label_value(pair->second))
      return fail(fmt::format(R"(--label: "{}" is not a valid label)", text));
    labels[pair->first] = pair->second;
  }
  if (recipe.queue.empty()) return fail("--queue: is empty");
  for (const auto& [flag, key, name] : {std::tuple("--queue", api::labels::queue_name, recipe.queue),
                                        {"--priority", api::labels::priority_class, recipe.priority_class}}) {
    if (!api::is_label_value(name)) return fail(fmt::format(R"({}: "{}" is not a valid name)", flag, name));
    if (!name.empty()) make_at(labels, {key}) = name;
  }
  const Result<std::int64_t> seconds = run_limit_of(recipe.time);
  if (!seconds) return std::unexpected(seconds.error());
  if (*seconds > 0) make_at(labels, {api::labels::max_exec_time_seconds}) = std::to_string(*seconds);
  return labels;
}

/// In lower case, with one dash before and after each word.
std::string words_of(std::string_view text) {
  std::string words = "-";
  for (const char letter : lower_case(std::string(text)) + '-') {
    const bool is_of_word = std::isalnum(static_cast<unsigned char>(letter)) != 0;
    if (is_of_word || words.back() != '-') words += is_of_word ? letter : '-';
  }
  return words;
}

}  // namespace

Result<Json> job_of(const Recipe& recipe) {
  const Result<std::int32_t> nodes = count_of("--nodes", recipe.nodes, 1, most_nodes);
  const Result<std::int32_t> gpus = count_of("--gpus", recipe.gpus, 0, most_gpus);
  if (!nodes || !gpus) return std::unexpected((nodes ? gpus : nodes).error());
  if (recipe.name.empty()) return fail("name the job, as in `berthctl run NAME --image IMAGE -- COMMAND`");
  // With its index, it is a pod's hostname.
  if (const std::string last = fmt::format("-{}", *nodes - 1);
      !api::is_dns_label(recipe.name) || !api::is_dns_label(recipe.name + last)) {
    return fail(fmt::format(R"(the name "{}" must be at most {} lower-case letters, digits and inner dashes)",
                            recipe.name, 63 - last.size()));
  }
  if (recipe.image.empty()) return fail("--image is required");
  // A variable that was not filled in would else let the job run at once.
  if (std::ranges::count(recipe.after, "") > 0) return fail("--after: is empty");
  if (!std::ranges::all_of(recipe.command, is_valid_utf8)) return fail("the command is not UTF-8");
  const Result<Json> parts[] = {resources_of(recipe, *gpus), variables_of(recipe, *nodes, *gpus), labels_of(recipe)};
  for (const Result<Json>& part : parts) {
    if (!part) return part;
  }
  const auto& [resources, variables, labels] = parts;

  Json container = {{"name", "main"}, {"image", recipe.image}, {"env", *variables}};
  if (!resources->is_null()) container["resources"] = *resources;
  for (const std::string& word :
       recipe.is_interactive ? std::vector<std::string>{"sh", "-c", waiting_script} : recipe.command)
    container["command"].push_back(literal(word));
  // The 64 MiB that a container has there are too few for data loaders and NCCL.
  container["volumeMounts"] = R"([{"name": "shm", "mountPath": "/dev/shm"}])"_json;
  Json pod =
      R"({"spec": {"restartPolicy": "Never", "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}})"_json;
  pod["spec"]["containers"].push_back(std::move(container));
  if (*nodes > 1) {
    make_at(pod, {"metadata", "labels", runtime::ranks_label}) = "true";
    pod["spec"]["subdomain"] = runtime::ranks_subdomain;
  }
  Json job = {{"apiVersion", "batch/v1"}, {"kind", "Job"}};
  job["metadata"] = {{"name", recipe.name}, {"labels", *labels}};
  for (const auto& [flag, key, text] :
       {std::tuple("--after", api::annotations::after, fmt::format("{}", fmt::join(recipe.after, "; "))),
        {"--same-cluster-as", api::annotations::same_cluster_as, recipe.same_cluster_as}}) {
    if (!is_valid_utf8(text)) return fail(fmt::format("{}: is not UTF-8", flag));
    if (!text.empty()) make_at(job, {"metadata", "annotations", key}) = text;
  }
  if (recipe.prefers_cheapest) make_at(job, {"metadata", "annotations", "berth.dev/prefer-cheapest"}) = "true";
  // Ranks cannot go on without one of them.
  job["spec"] = {{"completionMode", "Indexed"},
                 {"completions", *nodes},
                 {"parallelism", *nodes},
                 {"backoffLimit", 0},
                 {"template", std::move(pod)}};
  return job;
}

Result<> choose_model(Json& job, const std::string& wanted, const Json& models) {
  const std::string words = words_of(wanted);
  std::set<std::string> names;
  std::vector<Json> chosen;
  for (const Json& model : array_at(models, {"items"})) {
    const Json& labels = at(model, {"nodeLabels"});
    std::string known = words_of(*names.insert(string_at(model, {"name"})).first);
    for (const Json& value : labels) known += words_of(string_at(value, {}));
    if (words != "-" && known.contains(words) && std::ranges::count(chosen, labels) == 0) chosen.push_back(labels);
  }
  if (chosen.empty()) {
    return fail(names.empty()
                    ? "--gpu-model: the queue has no flavor with such GPUs and with node labels"
                    : fmt::format(R"(--gpu-model: the queue has no "{}", but {})", wanted, fmt::join(names, ", ")));
  }
  Json& pod = make_at(job, {"spec", "template", "spec"});
  if (chosen.size() == 1) {
    pod["nodeSelector"] = chosen.front();
    return {};
  }
  Json& terms =
      make_at(pod, {"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"});
  for (const Json& labels : chosen) {
    Json& expressions = terms.emplace_back()["matchExpressions"];
    for (const auto& [key, value] : labels.items())
      expressions.push_back({{"key", key}, {"operator", "In"}, {"values", Json::array({value})}});
  }
  return {};
}

std::vector<std::string> attached_command(const Recipe& recipe) {
  std::vector<std::string> command = {"sh", "-c", R"(echo $$ >/dev/shm/berth-attached; exec "$@")", "sh"};
  command.insert(command.end(), recipe.command.begin(), recipe.command.end());
  if (recipe.command.empty()) command.emplace_back("sh");
  return command;
}

}  // namespace berth::cli
