#include "hub/cli/commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/runtime/joining.h"
#include "hub/cli/apply.h"
#include "hub/cli/display.h"
#include "hub/cli/report.h"

namespace berth::cli {
namespace {

using Keys = std::vector<api::ObjectKey>;

Result<> add_key(const Selection& selection, std::string_view kind_word, const std::string* name, Keys& keys) {
  const Result<const api::Kind*> kind = kind_named(kind_word);
  if (!kind) return std::unexpected(kind.error());
  // An empty name would mean the whole collection.
  if (name != nullptr && name->empty()) return fail("a name cannot be empty");
  const bool has_namespace = (*kind)->is_namespaced && !selection.is_in_all_namespaces;
  keys.emplace_back(*kind, has_namespace ? selection.namespace_ : "", name != nullptr ? *name : "");
  return {};
}

/// A key without a name stands for its collection.
Result<Keys> keys_of(const Selection& selection) {
  const std::vector<std::string>& words = selection.words;
  if (words.empty()) return fail("name a kind, such as workloads, jobs or clusterqueues");

  const bool has_pairs = words.front().contains('/');
  if ((has_pairs || words.size() > 1) && (selection.is_in_all_namespaces || !selection.label_selector.empty())) {
    return fail("names cannot be combined with --all-namespaces or --selector");
  }
  Keys keys;
  Result<> added;
  for (std::size_t i = 0; has_pairs && added && i < words.size(); ++i) {
    const std::size_t slash = words[i].find('/');
    if (slash == std::string::npos) return fail(fmt::format("\"{}\" must be KIND/NAME like the first", words[i]));
    const std::string name = words[i].substr(slash + 1);
    added = add_key(selection, words[i].substr(0, slash), &name, keys);
  }
  for (std::size_t start = 0; !has_pairs && added && start <= words.front().size();) {
    const std::string kind = words.front().substr(start, words.front().find(',', start) - start);
    start += kind.size() + 1;
    if (words.size() == 1) added = add_key(selection, kind, nullptr, keys);
    for (std::size_t i = 1; added && i < words.size(); ++i) added = add_key(selection, kind, &words[i], keys);
  }
  if (!added) return std::unexpected(added.error());
  return keys;
}

Result<> as_result(const std::vector<std::string>& faults) {
  if (faults.empty()) return {};
  return fail(fmt::format("{}", fmt::join(faults, "\n")));
}

struct Group {
  const api::Kind* kind = nullptr;
  std::vector<Json> objects;
};

void print_data(std::vector<Group> groups, bool is_single, bool is_yaml) {
  Json items = Json::array();
  for (Group& group : groups) {
    for (Json& object : group.objects) {
      erase_at(object, {"metadata", "managedFields"});
      items.push_back(std::move(object));
    }
  }
  if (is_single && items.empty()) return;
  const Json shown = is_single ? items[0] : Json({{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(items)}});
  fmt::print("{}", is_yaml ? api::to_yaml(shown) : shown.dump(4, ' ', true, Json::error_handler_t::replace) + '\n');
}

void print_groups(const std::vector<Group>& groups, const Selection& selection, const std::string& output) {
  const TableStyle style{output == "wide", selection.is_in_all_namespaces, groups.size() > 1};
  std::string_view gap;
  for (const Group& group : groups) {
    if (output == "name") {
      for (const Json& one : group.objects)
        fmt::print("{}\n", name_of(*group.kind, string_at(one, {"metadata", "name"})));
    } else if (!group.objects.empty()) {
      fmt::print("{}{}", std::exchange(gap, "\n"), aligned(rows_of(*group.kind, group.objects, style, system::now())));
    }
  }
}

Result<Keys> keys_to_remove(const Selection& selection) {
  if (selection.files.empty()) {
    Result<Keys> named = keys_of(selection);
    const std::vector<std::string>& words = selection.words;
    if (named || words.empty() || words.front().find_first_of("/,") != std::string::npos || kind_named(words.front()))
      return named;
    return fail(fmt::format("{}\nIf that is a job's name, write `berthctl delete job {}`", named.error().message,
                            fmt::join(words, " ")));
  }
  if (!selection.words.empty()) return fail("give either names or --filename, not both");
  const auto manifests = runtime::load_manifests(selection.files, selection.namespace_);
  if (!manifests) return std::unexpected(manifests.error());
  Keys keys;
  for (const runtime::Manifest& manifest : *manifests) {
    if (manifest.key.name.empty()) return fail(manifest.place() + ": an object without a name cannot be deleted");
    keys.push_back(manifest.key);
  }
  // Jobs first, then the queues that they use.
  std::ranges::reverse(keys);
  return keys;
}

}  // namespace

Result<> apply_files(HubClient& hub, const Selection& selection) {
  if (selection.files.empty()) return fail("name the manifests with -f FILE, -f FOLDER, or -f - for standard input");
  const auto manifests = runtime::load_manifests(selection.files, selection.namespace_);
  if (!manifests) return fail(manifests.error().message + "\nNothing was applied.");
  if (manifests->empty()) return fail("the input holds no objects");
  return apply(hub, *manifests, [](const std::string& line) { fmt::print("{}\n", line); });
}

Result<> get(HubClient& hub, const Selection& selection, const std::string& output) {
  const Result<Keys> keys = keys_of(selection);
  if (!keys) return std::unexpected(keys.error());
  std::vector<Group> groups;
  std::vector<std::string> faults;
  for (const api::ObjectKey& key : *keys) {
    if (groups.empty() || groups.back().kind != key.kind) groups.push_back({key.kind});
    if (key.name.empty()) {
      Result<std::vector<Json>> objects = hub.list(key, selection.label_selector);
      if (!objects) return std::unexpected(objects.error());
      groups.back().objects = std::move(*objects);
    } else if (Result<Json> object = hub.fetch({.target = url_of(key)})) {
      groups.back().objects.push_back(std::move(*object));
    } else {
      faults.push_back(object.error().message);
    }
  }
  if (output == "json" || output == "yaml") {
    print_data(std::move(groups), keys->size() == 1 && !keys->front().name.empty(), output == "yaml");
    return as_result(faults);
  }
  print_groups(groups, selection, output);
  if (faults.empty() && std::ranges::all_of(groups, [](const Group& group) { return group.objects.empty(); })) {
    const std::string& namespace_ = keys->front().namespace_;
    fmt::print(stderr, "No resources found{}.\n", namespace_.empty() ? "" : " in namespace " + namespace_);
  }
  return as_result(faults);
}

Result<> watch(HubClient& hub, const Selection& selection, const std::string& output) {
  const Result<Keys> keys = keys_of(selection);
  if (!keys) return std::unexpected(keys.error());
  if (keys->size() != 1) return fail("--watch takes one kind, and at most one name");
  const api::ObjectKey& key = keys->front();
  const View view{.output = output, .is_watching = true};
  net::Query query = {{"watch", "true"},
                      {"labelSelector", selection.label_selector},
                      {"fieldSelector", key.name.empty() ? "" : "metadata.name=" + key.name}};
  Columns columns;
  bool has_heading = false;
  const auto on_line = [&](std::string_view line) {
    const Json event = parse_json(line).value_or(Json());
    Json object = at(event, {"object"});
    // After an error, such as a version that is too old, the next watch begins with all objects.
    query["resourceVersion"] =
        string_at(event, {"type"}) == "ERROR" ? "" : string_at(object, {"metadata", "resourceVersion"});
    if (query["resourceVersion"].empty()) return;
    erase_at(object, {"metadata", "managedFields"});
    if (view.is_data()) return emit(as_data(view, object));
    if (output == "name") return emit(name_of(*key.kind, string_at(object, {"metadata", "name"})) + '\n');
    auto rows = rows_of(*key.kind, {object}, {view.is_wide(), selection.is_in_all_namespaces}, system::now());
    if (std::exchange(has_heading, true)) rows.erase(rows.begin());
    emit(columns.lines_of(std::move(rows)));
  };
  for (;; hub.pause(std::chrono::seconds(1))) {
    const Outcome<net::Response> end =
        hub.stream({.target = net::with_query(url_of({key.kind, key.namespace_}), query)}, on_line);
    if (!end && (query["resourceVersion"].empty() || end.error().code != Exit::unreachable))
      return fail(end.error().message);
  }
}

Result<> remove(HubClient& hub, const Selection& selection) {
  const Result<Keys> keys = keys_to_remove(selection);
  if (!keys) return std::unexpected(keys.error());
  std::vector<std::string> faults;
  for (const api::ObjectKey& key : *keys) {
    if (key.name.empty()) return fail(fmt::format("name the {} to delete", key.kind->plural));
    // Otherwise a Job would leave its Workload behind.
    const Result<net::Response> response =
        hub.call({"DELETE", url_of(key), {}, R"({"propagationPolicy":"Background"})"});
    if (!response) return std::unexpected(response.error());
    if (response->is_ok()) {
      fmt::print("{} deleted\n", name_of(*key.kind, key.name));
    } else {
      faults.push_back(kube::failure_message(response));
    }
  }
  return as_result(faults);
}

Result<Json> request_join_token(HubClient& hub, const std::string& cluster, Duration ttl) {
  if (cluster.empty()) return fail("name the cluster that is to join");
  return hub.fetch({"POST",
                    std::string(runtime::join_tokens_path),
                    {},
                    dump({{"cluster", cluster}, {"ttl", format_duration(ttl)}})});
}

Result<> join_token(HubClient& hub, const std::string& cluster, Duration ttl, const std::string& output,
                    bool follows_nodes) {
  Result<Json> answer = request_join_token(hub, cluster, ttl);
  if (!answer) return std::unexpected(answer.error());
  if (const std::string& warning = string_at(*answer, {"warning"}); !warning.empty())
    fmt::print(stderr, "warning: {}\n", printable(warning));
  if (follows_nodes)
    (*answer)["command"] =
        string_at(*answer, {"command"}) + " --set teams.clusterQueue=fleet --set teams.followNodes=true";
  fmt::print("{}\n", output == "json" ? answer->dump(4) : string_at(*answer, {output}));
  return {};
}

Result<> rotate_ca(HubClient& hub, bool is_finishing) {
  const Result<Json> answer =
      hub.fetch({"POST", std::string(is_finishing ? runtime::finish_rotation_path : runtime::rotate_path), {}, "{}"});
  if (!answer) return std::unexpected(answer.error());
  if (is_finishing) {
    fmt::print("The old CA is no longer trusted. An agent that has not renewed since the rotation must join again.\n");
  } else {
    fmt::print(
        "The hub has a new CA, and still trusts the old one. Agents that reach the hub will have moved over by {}.\n"
        "After that, and once copies of ca.crt are refreshed, run: berthctl rotate-ca --finish\n",
        string_at(*answer, {"renewedBy"}));
  }
  return {};
}

}  // namespace berth::cli
