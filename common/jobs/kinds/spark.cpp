// SparkApplication. It has no pod templates as such, so they are worked out as Spark and its operator build the pods.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/base/text.h"
#include "common/jobs/built_in.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"

namespace berth::jobs {
namespace {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
constexpr std::int64_t default_memory = 1024;
constexpr std::int64_t least_overhead = 384;
/// Far beyond any node, and small enough that sums and factors cannot overflow.
constexpr std::int64_t most_bytes = std::int64_t{1} << 56;
constexpr double most_factor = 64;
constexpr std::string_view instances_key = "spark.executor.instances";

/// In whole MiB, as Spark counts. `unit` is that of a bare number.
std::optional<std::int64_t> parse_java_memory(const std::string& given, std::int64_t unit) {
  const std::string text = lower_case(given);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string_view suffix(end, text.data() + text.size());
  if (error != std::errc() || number < 0) return std::nullopt;
  if (suffix.size() == 2 && suffix != "bb" && suffix.ends_with('b')) suffix.remove_suffix(1);
  if (!suffix.empty()) {
    const std::size_t power = suffix.size() == 1 ? std::string_view("bkmgtp").find(suffix) : std::string_view::npos;
    if (power == std::string_view::npos) return std::nullopt;
    unit = std::int64_t{1} << (10 * power);
  }
  if (number > most_bytes / unit) return std::nullopt;
  return number * unit / mebibyte;
}

/// One of the two kinds of pod. A field of the application goes before the same setting in `sparkConf`.
class Role {
 public:
  Role(const Json& job, std::string name, PodSetReader& reader)
      : spec_(at(job, {"spec"})), own_(at(spec_, {name})), name_(std::move(name)), reader_(reader) {}

  Json pod_template() {
    Json pod = at(own_, {"template"});
    Json& spec = make_at(pod, {"spec"});
    Json containers = array_at(spec, {"containers"});
    const std::string main_name = "spark-kubernetes-" + name_;
    if (containers.empty()) containers.push_back({{"name", main_name}});
    const auto named =
        std::ranges::find_if(containers, [&](const Json& c) { return string_at(c, {"name"}) == main_name; });
    set_resources(make_at(named != containers.end() ? *named : containers[0], {"resources"}));
    make_at(spec, {"containers"}) = std::move(containers);

    for (const auto& [from, to] : {std::pair("sidecars", "containers"), std::pair("initContainers", "initContainers"),
                                   std::pair("tolerations", "tolerations")}) {
      Json list = array_at(spec, {to});
      std::ranges::copy(array_at(own_, {from}), std::back_inserter(list));
      if (!list.empty()) spec[to] = std::move(list);
    }
    for (const char* field : {"affinity", "priorityClassName", "terminationGracePeriodSeconds"}) {
      if (const Json& value = at(own_, {field}); !value.is_null()) spec[field] = value;
    }
    add_references(spec);
    // Of two settings for one key, the later one here is the one that Spark or the operator applies last.
    copy_members(settings_under("spark.kubernetes.node.selector."), pod, {"spec", "nodeSelector"});
    copy_members(at(spec_, {"nodeSelector"}), pod, {"spec", "nodeSelector"});
    copy_members(settings_under(own_key("node.selector.")), pod, {"spec", "nodeSelector"});
    copy_members(at(own_, {"nodeSelector"}), pod, {"spec", "nodeSelector"});
    copy_members(settings_under(own_key("label.")), pod, {"metadata", "labels"});
    copy_members(at(own_, {"labels"}), pod, {"metadata", "labels"});
    copy_members(settings_under(own_key("annotation.")), pod, {"metadata", "annotations"});
    copy_members(at(own_, {"annotations"}), pod, {"metadata", "annotations"});
    return pod;
  }

 private:
  struct Setting {
    std::string text;
    api::FieldPath path;
  };

  static void copy_members(const Json& from, Json& pod, JsonPath path) {
    if (!from.is_object()) return;
    for (const auto& [key, value] : from.get_ref<const Json::object_t&>()) make_at(make_at(pod, path), {key}) = value;
  }

  std::string own_key(std::string_view rest) const { return fmt::format("spark.kubernetes.{}.{}", name_, rest); }

  /// By what follows the prefix in their keys.
  Json settings_under(const std::string& prefix) const {
    Json found = Json::object();
    const Json& all = at(spec_, {"sparkConf"});
    if (!all.is_object()) return found;
    for (const auto& [key, value] : all.get_ref<const Json::object_t&>()) {
      if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
    }
    return found;
  }

  /// What a cluster must have for the pod to start.
  void add_references(Json& spec) const {
    if (const auto account =
            setting("serviceAccount", fmt::format("spark.kubernetes.authenticate.{}.serviceAccountName", name_)))
      make_at(spec, {"serviceAccountName"}) = account->text;
    const auto append = [&](const char* list, Json item) {
      Json items = array_at(spec, {list});
      items.push_back(std::move(item));
      make_at(spec, {list}) = std::move(items);
    };
    for (const Json& name : array_at(spec_, {"imagePullSecrets"})) append("imagePullSecrets", {{"name", name}});
    for (const Json& volume : array_at(spec_, {"volumes"})) {
      const auto mounts_it = [&](const Json& mount) { return at(mount, {"name"}) == at(volume, {"name"}); };
      if (std::ranges::any_of(array_at(own_, {"volumeMounts"}), mounts_it)) append("volumes", volume);
    }
    for (const Json& map : array_at(own_, {"configMaps"})) {
      const std::string& name = string_at(map, {"name"});
      append("volumes", {{"name", name + "-vol"}, {"configMap", {{"name", name}}}});
    }
    for (const Json& secret : array_at(own_, {"secrets"})) {
      const std::string& name = string_at(secret, {"name"});
      append("volumes", {{"name", name + "-volume"}, {"secret", {{"secretName", name}}}});
    }
  }

  std::optional<Setting> configured(const std::string& key) const {
    const std::string& text = string_at(spec_, {"sparkConf", key});
    if (text.empty()) return std::nullopt;
    return Setting{text, api::FieldPath("spec.sparkConf").key(key)};
  }

  std::optional<Setting> setting(std::string_view field, const std::string& key) const {
    const Json& value = at(own_, {field});
    if (value.is_null()) return configured(key);
    return Setting{value.is_string() ? string_at(value, {}) : dump(value), api::FieldPath("spec") / name_ / field};
  }

  std::optional<std::int64_t> memory(const std::optional<Setting>& given, std::int64_t unit = mebibyte) {
    if (!given) return std::nullopt;
    const std::optional<std::int64_t> amount = parse_java_memory(given->text, unit);
    if (!amount)
      reader_.refuse(given->path,
                     fmt::format("\"{}\" is not a size as Java writes it, such as 512m or 2g", given->text));
    return amount;
  }

  std::optional<std::string> quantity(const std::optional<Setting>& given) {
    if (!given) return std::nullopt;
    const Result<api::Quantity> amount = api::Quantity::parse(given->text);
    if (amount && !amount->is_negative()) return amount->str();
    reader_.refuse(given->path, fmt::format("\"{}\" is not an amount such as 2 or 500m", given->text));
    return std::nullopt;
  }

  double overhead_factor() {
    std::optional<Setting> given = configured(fmt::format("spark.{}.memoryOverheadFactor", name_));
    // This is the one field that the operator passes on before `sparkConf`, which so overrides it.
    if (!given) given = configured("spark.kubernetes.memoryOverheadFactor");
    if (const std::string& text = string_at(spec_, {"memoryOverheadFactor"}); !given && !text.empty())
      given = {text, api::FieldPath("spec.memoryOverheadFactor")};
    const std::string& type = string_at(spec_, {"type"});
    double factor = type == "Python" || type == "R" ? 0.4 : 0.1;
    if (!given) return factor;
    const char* last = given->text.data() + given->text.size();
    const auto [end, error] = std::from_chars(given->text.data(), last, factor);
    if (error == std::errc() && end == last && factor >= 0 && factor <= most_factor) return factor;
    reader_.refuse(given->path, fmt::format("\"{}\" is not a factor such as 0.1", given->text));
    return 0;
  }

  std::int64_t total_memory() {
    const std::int64_t heap = memory(setting("memory", fmt::format("spark.{}.memory", name_))).value_or(default_memory);
    const std::int64_t least =
        memory(configured(fmt::format("spark.{}.minMemoryOverhead", name_))).value_or(least_overhead);
    const auto share = static_cast<std::int64_t>(overhead_factor() * static_cast<double>(heap));
    std::int64_t total = heap + memory(setting("memoryOverhead", fmt::format("spark.{}.memoryOverhead", name_)))
                                    .value_or(std::max(share, least));
    if (name_ == "driver") return total;
    if (string_at(spec_, {"type"}) == "Python")
      total += memory(configured("spark.executor.pyspark.memory")).value_or(0);
    if (lower_case(string_at(spec_, {"sparkConf", "spark.memory.offHeap.enabled"})) == "true")
      total += memory(configured("spark.memory.offHeap.size"), 1).value_or(0);
    return total;
  }

  /// `spark.executor.resource.gpu.amount`, with the vendor `nvidia.com`, is a limit of `nvidia.com/gpu`.
  void add_devices(Json& resources) {
    const std::string prefix = fmt::format("spark.{}.resource.", name_);
    const Json settings = settings_under(prefix);
    for (const auto& [key, value] : settings.get_ref<const Json::object_t&>()) {
      if (!key.ends_with(".amount")) continue;
      const std::string device = key.substr(0, key.rfind('.'));
      const std::string vendor_key = fmt::format("{}{}.vendor", prefix, device);
      if (const std::optional<Setting> vendor = configured(vendor_key); !vendor) {
        reader_.refuse(api::FieldPath("spec.sparkConf").key(vendor_key),
                       fmt::format("is required with {}{}, and is a domain such as nvidia.com", prefix, key));
      } else if (const std::optional<std::string> amount = quantity(configured(prefix + key))) {
        make_at(resources, {"limits", fmt::format("{}/{}", vendor->text, device)}) = *amount;
      }
    }
  }

  void set_resources(Json& resources) {
    std::optional<Setting> cores = setting("coreRequest", own_key("request.cores"));
    if (!cores) cores = setting("cores", fmt::format("spark.{}.cores", name_));
    make_at(resources, {"requests", "cpu"}) = quantity(cores).value_or("1");
    if (const auto limit = quantity(setting("coreLimit", own_key("limit.cores"))))
      make_at(resources, {"limits", "cpu"}) = *limit;
    const std::int64_t total = total_memory();
    make_at(resources, {"requests", "memory"}) = fmt::format("{}Mi", total);
    make_at(resources, {"limits", "memory"}) = fmt::format("{}Mi", total);
    // The operator takes this one in Kubernetes' form too.
    if (const std::string& limit = string_at(own_, {"memoryLimit"}); !limit.empty()) {
      const std::optional<std::int64_t> amount = parse_java_memory(limit, 1);
      make_at(resources, {"limits", "memory"}) =
          amount ? fmt::format("{}Mi", *amount)
                 : quantity(Setting{limit, api::FieldPath("spec") / name_ / "memoryLimit"}).value_or("0");
    }
    add_devices(resources);
    if (const std::string& gpu = string_at(own_, {"gpu", "name"});
        !gpu.empty() && int_at(own_, {"gpu", "quantity"}) > 0)
      make_at(resources, {"limits", gpu}) = dump(at(own_, {"gpu", "quantity"}));
  }

  const Json& spec_;
  const Json& own_;
  std::string name_;
  PodSetReader& reader_;
};

/// The operator gives an application that does not say one executor.
std::int32_t executors_of(const Json& job) {
  const auto configured = parse_int32(string_at(job, {"spec", "sparkConf", instances_key}));
  return count_at(job, {"spec", "executor", "instances"}, configured.value_or(1));
}

class SparkApplication final : public Described {
 public:
  using Described::Described;

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    reader.read("driver", 1, {"spec", "driver"}, Role(job, "driver", reader).pod_template());
    reader.read("executor", executors_of(job), {"spec", "executor"}, Role(job, "executor", reader).pod_template());
    return reader.finish();
  }

  bool are_pods_ready(const Json& job) const override {
    const auto is_up = [](const Json* state) { return *state == "RUNNING" || *state == "COMPLETED"; };
    return string_at(job, {"status", "applicationState", "state"}) == "RUNNING" &&
           std::ranges::count_if(api::find_all(job, {"status", "executorState", "*"}), is_up) >= executors_of(job);
  }

  api::FieldErrors validate(const Json& job, const Json* /*old*/) const override {
    api::FieldErrors errors;
    if (const std::string& mode = string_at(job, {"spec", "mode"}); !mode.empty() && mode != "cluster")
      errors.push_back(
          {api::FieldPath("spec.mode"), "must be cluster, so that the driver is a pod that can be queued"});
    const char* unbounded = "must be off, as the executors that it adds would have no quota";
    if (bool_at(job, {"spec", "dynamicAllocation", "enabled"}) == true)
      errors.push_back({api::FieldPath("spec.dynamicAllocation.enabled"), unbounded});
    for (const char* key : {"spark.dynamicAllocation.enabled", "spark.streaming.dynamicAllocation.enabled"}) {
      if (lower_case(string_at(job, {"spec", "sparkConf", key})) == "true")
        errors.push_back({api::FieldPath("spec.sparkConf").key(key), unbounded});
    }
    if (const std::string& count = string_at(job, {"spec", "sparkConf", instances_key});
        !count.empty() && parse_int32(count).value_or(-1) < 0) {
      errors.push_back(
          {api::FieldPath("spec.sparkConf").key(instances_key), fmt::format("\"{}\" is not a number of pods", count)});
    }
    return errors;
  }

  void add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const override {
    // The operator refuses a selector on the application beside one on its pods.
    if (const Json shared = at(job, {"spec", "nodeSelector"}); shared.is_object() && !additions.node_selector.empty()) {
      for (const auto& [key, value] : shared.get_ref<const Json::object_t&>()) {
        for (const char* role : {"driver", "executor"}) make_at(job, {"spec", role, "nodeSelector", key}) = value;
      }
      erase_at(job, {"spec", "nodeSelector"});
    }
    Json& role = api::reach(job, source.place);
    Additions fields = additions;
    for (const std::string& gate : std::exchange(fields.gates, {})) {
      if (at(role, {"template"}).is_null()) {
        const Json container = {{"name", "spark-kubernetes-" + source.pod_set.name}};
        make_at(role, {"template", "spec", "containers"}) = Json::array({container});
      }
      add_gate(make_at(role, {"template", "spec"}), gate);
    }
    fields.apply_to_members(role);
  }
};

}  // namespace

std::unique_ptr<const Adapter> make_spark_application(api::KindDescription description) {
  return std::make_unique<SparkApplication>(std::move(description));
}

}  // namespace berth::jobs
