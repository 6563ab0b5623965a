#include "e2e/fuzz/targets.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quantity.h"
#include "common/api/schema/conversion.h"
#include "common/api/selectors.h"
#include "common/api/validation/configuration_rules.h"
#include "common/control/chains/dependency.h"
#include "common/control/cluster_controller.h"
#include "common/control/webhooks/review.h"
#include "common/jobs/spelling.h"
#include "common/json/json_path.h"
#include "common/json/patch.h"
#include "common/manifest/yaml.h"
#include "common/net/address/url.h"
#include "common/net/http_parser.h"
#include "common/protocol/codec.h"
#include "common/protocol/conversation.h"

namespace berth::fuzz {
namespace {

using api::Quantity;

/// Takes two quantities, with a space between.
void check_quantities(std::string_view input) {
  const std::size_t space = std::min(input.find(' '), input.size());
  const Result<Quantity> a = Quantity::parse(input.substr(0, space));
  if (!a) return;
  const Quantity b = Quantity::parse(input.substr(std::min(space + 1, input.size()))).value_or(*a);
  require(Quantity::parse(a->str()) == *a, "a printed quantity reads back equal");
  require(Quantity::parse((*a * b).str()).has_value(), "even a saturated quantity reads back");
  require(*a + b == b + *a && *a * b == b * *a, "sums and products commute");
  require(b.is_negative() ? *a + b <= *a : *a + b >= *a, "a sum does not wrap");
  require((*a * b).is_zero() == (a->is_zero() || b.is_zero()), "a product is not rounded to nothing");
  require(*a > b || (a->milli() <= b.milli() && a->whole() <= b.whole()), "rounding keeps the order");
  if (std::abs(a->to_double()) + std::abs(b.to_double()) < 1e28) require(*a + b - b == *a, "a sum is exact");
}

/// Empty if it is refused.
std::string plain_dependencies(std::string_view text) {
  Json job;
  make_at(job, {"metadata", "annotations", api::annotations::after}) = text;
  api::StringMap annotations;
  control::write_dependencies(control::read_dependencies(job).value_or(control::Dependencies{}), annotations);
  return api::value_of(annotations, api::annotations::after);
}

void check_selectors(std::string_view input) {
  if (const std::string plain = plain_dependencies(input); plain.size() <= control::longest_dependency_text)
    require(plain_dependencies(plain) == plain, "printed dependencies read back equal");
  const api::StringMap labels = {{"team", "vision"}, {"size", "8"}};
  if (const Result<api::LabelSelector> selector = api::parse_label_selector(input)) {
    require(api::parse_label_selector(api::format_label_selector(*selector)) == *selector,
            "a printed selector reads back equal");
    std::ignore = api::matches(*selector, labels);
  }
  if (Result<api::FieldSelector> fields = api::parse_field_selector(input); fields && !fields->requirements.empty()) {
    static const Json object = {{"metadata", {{"name", "a"}, {"generation", 1}}}};
    fields->requirements.resize(1);
    const bool matched = api::matches(*fields, object);
    fields->requirements[0].is_negated ^= true;
    require(api::matches(*fields, object) != matched, "= and != are opposites");
  }
  if (const Result<api::Steps> steps = api::parse_path(input)) {
    Json object;
    api::reach(object, *steps) = true;
    require(api::find_at(object, *steps).is_boolean(), "what is put at a path is found there");
  }
}

void check_times(std::string_view input) {
  if (const Result<Time> time = parse_time(input))
    require(parse_time(format_micro_time(*time)) == *time, "a printed time reads back equal");
  if (const Result<Duration> duration = parse_duration(input))
    require(parse_duration(format_duration(*duration)) == *duration, "a printed duration reads back equal");
}

int depth_of(const Json& value) {
  if (!value.is_structured()) return 0;
  int deepest = 0;
  for (const Json& part : value) deepest = std::max(deepest, depth_of(part));
  return deepest + 1;
}

void check_json(std::string_view input) {
  const Result<Json> value = parse_json(input);
  // The plain library would take a NUL for the end of the text.
  if (input.contains('\0')) return require(!value, "JSON has no NUL");
  const nlohmann::json plain = nlohmann::json::parse(input, nullptr, false);
  if (!value) return require(plain.is_discarded() || value.error().message.contains("deep"), "good JSON is read");
  require(depth_of(*value) <= max_json_depth, "depth is bounded");
  require(!plain.is_discarded() && nlohmann::json::parse(dump(*value)) == plain, "the plain library reads the same");
}

void check_yaml(std::string_view input) {
  const Result<std::vector<api::Document>> documents = api::parse_documents(input, "f");
  if (!documents) return require(documents.error().message.starts_with("f:"), "a refusal has its place");
  for (const api::Document& document : *documents) {
    require(depth_of(document.value) <= max_json_depth, "depth is bounded");
    require(document.line_of(api::FieldPath("spec.podSets[0].name")) >= 1, "lines start at 1");
    const Result<std::vector<api::Document>> again = api::parse_documents(api::to_yaml(document.value), "g");
    require(again && again->size() == 1 && again->front().value == document.value, "written YAML reads back equal");
  }
}

void check_configuration(std::string_view input) {
  const Result<api::Configuration> configuration = api::parse_configuration(input, "f");
  if (!configuration) return require(configuration.error().message.starts_with('f'), "a refusal has its place");
  require(api::validate_configuration(*configuration).empty(), "what is accepted is valid");
}

Json without_nulls(const Json& object) {
  Json kept = Json::object();
  api::apply_merge_patch(kept, object);
  return kept;
}

/// Takes a list of two values. The second is both a goal and a patch for the first.
void check_patches(std::string_view input) {
  const Json pair = parse_json(input).value_or(Json());
  if (!pair.is_array() || pair.size() != 2) return;
  const Json& from = pair[0];
  const Json& to = pair[1];
  if (const Result<Json> patched = api::apply_json_patch(from, to))
    require(depth_of(*patched) <= max_json_depth, "a patch cannot nest an object too deeply");
  if (!from.is_object() || !to.is_object()) return;
  require(api::apply_json_patch(from, api::make_json_patch(from, to)) == to, "a JSON patch leads to its goal");
  Json merged = from;
  api::apply_merge_patch(merged, api::make_merge_patch(from, to));
  require(without_nulls(merged) == without_nulls(to), "a merge patch leads to its goal");
  require(api::make_merge_patch(merged, to).empty(), "nothing is left to patch");
}

template <class In, class Out>
void check_frame(std::string_view frame) {
  const Result<std::vector<In>> heard = protocol::Conversation<In, Out>(Time()).receive(frame, Time());
  if (!heard || heard->empty()) return;
  protocol::Conversation<Out, In> speaker({});
  for (const In& message : *heard) speaker.send(message);
  protocol::Conversation<In, Out> listener({});
  std::size_t count = 0;
  for (const std::string& repeated : speaker.take_frames()) {
    const Result<std::vector<In>> messages = listener.receive(repeated, Time());
    require(messages.has_value(), messages ? "" : messages.error().message);
    for (const In& message : *messages)
      require(protocol::encode(message) == protocol::encode(heard->at(count++)), "a message is passed on unchanged");
  }
  require(count == heard->size(), "no message is lost");
}

void check_protocol(std::string_view input) {
  check_frame<protocol::ToHub, protocol::ToAgent>(input);
  check_frame<protocol::ToAgent, protocol::ToHub>(input);
}

/// A cluster that queues every kind of job, in the LocalQueue team/main.
control::ClusterModel& reviewing_model() {
  constexpr std::string_view queues = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: main}, spec: {namespaceSelector: {}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: team},
 spec: {clusterQueue: main}})";
  api::Configuration configuration;
  configuration.integrations.frameworks.assign(api::built_in_frameworks().begin(), api::built_in_frameworks().end());

  static control::ClusterModel model(std::move(configuration), "berth-fuzz", control::Role::for_hub);
  static control::ClusterController controller(model);
  const std::vector<api::Document> documents = api::parse_documents(queues, "queues").value();
  for (const api::Document& document : documents) {
    Json object = document.value;
    const api::ObjectKey key{api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"})),
                             string_at(object, {"metadata", "namespace"}), string_at(object, {"metadata", "name"})};
    object["metadata"]["uid"] = key.kind->name;
    object["metadata"]["resourceVersion"] = "1";
    controller.on(control::Change{key, std::make_shared<const Json>(std::move(object))});
  }
  for (const control::Watch& watch : model.watches.all()) controller.on(control::Listed{watch.kind});
  controller.step(Time());
  require(model.startup.knows_queues(), "the controller is ready to review");
  return model;
}

/// Takes the request of an AdmissionReview through both webhooks, as an API server does.
void check_review(std::string_view input) {
  static const control::ClusterModel& model = reviewing_model();
  Json request = parse_json(input).value_or(Json());
  if (!request.is_object()) return;
  const Json given = at(request, {"object"});
  const api::Kind* kind = api::find_kind(string_at(given, {"apiVersion"}), string_at(given, {"kind"}));
  std::ignore = jobs::check_spelling(given, kind == nullptr ? nullptr : model.kinds.adapter_for(kind));
  for (const std::string_view version : {api::v1beta1, api::v1beta2}) {
    if (const Result<Json> converted = api::convert(given, version))
      require(string_at(*converted, {"apiVersion"}) == version, "a conversion gives the version asked for");
  }

  const Json mutation = control::answer_review(model, control::mutate_path, request);
  require(bool_at(mutation, {"allowed"}) == true, "only validation refuses");
  if (const Json& patch = at(mutation, {"patch"}); !patch.empty()) {
    Result<Json> mutated = api::apply_json_patch(given, patch);
    require(mutated.has_value(), mutated ? "" : mutated.error().message);
    request["object"] = std::move(*mutated);
  }
  const Json verdict = control::answer_review(model, control::validate_path, request);
  if (bool_at(verdict, {"allowed"}) != true)
    return require(!string_at(verdict, {"status", "message"}).empty(), "a refusal says why");
  // An API server calls a webhook again if a later one has changed the object.
  require(at(control::answer_review(model, control::mutate_path, request), {"patch"}).empty(),
          "defaulting twice changes nothing");
}

void check_urls(std::string_view input) {
  require(net::unescape(net::escape(input)) == input, "escaped text reads back equal");
  if (const Result<net::Url> url = net::parse_url(input)) {
    const Result<net::Url> again =
        net::parse_url(fmt::format("{}://{}{}", url->is_secure ? "https" : "http", url->address.str(), url->target));
    require(again && again->address.host == url->address.host && again->address.port == url->address.port &&
                again->target == url->target,
            "a printed URL reads back equal");
    require(!url->address.host.contains('\0') && url->target.find_first_of(" \r\n") == std::string::npos,
            "a URL cannot add to a request");
  }
  if (Result<net::Query> query = net::parse_query(input)) {
    std::erase_if(*query, [](const auto& parameter) { return parameter.second.empty(); });
    require(query->empty() || net::parse_query(net::with_query("", *query).substr(1)) == *query,
            "a printed query reads back equal");
  }
}

/// The message, if it is complete when the bytes come in pieces of that size.
std::optional<net::HttpParser::Message> read_http(net::HttpParser::Expect expect, std::string_view input,
                                                  std::size_t piece) {
  constexpr std::uint32_t most_head_bytes = 8192;
  net::HttpParser parser(expect, most_head_bytes);
  std::string held;
  for (; !input.empty() && !parser.message().is_complete; input.remove_prefix(std::min(piece, input.size()))) {
    held += input.substr(0, piece);
    const Result<std::size_t> used = parser.feed(held);
    if (!used) return std::nullopt;
    require(*used <= held.size(), "no more is used than was given");
    held.erase(0, *used);
  }
  parser.feed_end();
  return parser.message().is_complete ? std::optional(parser.message()) : std::nullopt;
}

void check_http(std::string_view input) {
  using enum net::HttpParser::Expect;
  for (const auto expect : {request, response}) {
    const auto whole = read_http(expect, input, input.size());
    // Some answers, such as 304, give a length and have no body.
    if (whole && (expect == request || !whole->body.empty()))
      require(whole->body.size() == whole->content_length.value_or(whole->body.size()), "a body has its length");
    const auto split = read_http(expect, input, 7);
    if (!whole || !split) continue;
    require(whole->method == split->method && whole->target == split->target && whole->status == split->status &&
                whole->headers == split->headers && whole->body == split->body,
            "a message does not depend on how its bytes arrive");
  }
}

constexpr Target all[] = {
    {"configuration", check_configuration, true},
    {"http", check_http},
    {"json", check_json, true},
    {"patches", check_patches, true},
    {"protocol", check_protocol, true},
    {"quantities", check_quantities},
    {"reviews", check_review, true},
    {"selectors", check_selectors},
    {"times", check_times},
    {"urls", check_urls},
    {"yaml", check_yaml},
};

}  // namespace

std::span<const Target> targets() { return all; }

}  // namespace berth::fuzz
