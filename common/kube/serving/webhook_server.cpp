#include "common/kube/serving/webhook_server.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/kube/status.h"
#include "common/net/tls/crypto.h"

namespace berth::kube {
namespace {

/// A conversion may carry a whole page of a list.
constexpr std::size_t max_review_bytes = std::size_t{64} << 20;

Json convert_all(const WebhookLogic& logic, Json& request) {
  const std::string version = string_at(request, {"desiredAPIVersion"});
  Json objects = array_at(request, {"objects"}).empty() ? Json::array() : std::move(request["objects"]);
  for (Json& object : objects) {
    Result<Json> converted = logic.convert(std::move(object), version);
    if (!converted) return {{"result", {{"status", "Failure"}, {"message", converted.error().message}}}};
    object = std::move(*converted);
  }
  return {{"result", {{"status", "Success"}}}, {"convertedObjects", std::move(objects)}};
}

void encode_patch(Json& response) {
  const Json& patch = at(response, {"patch"});
  if (patch.empty()) return erase_at(response, {"patch"});
  if (patch.is_array()) response["patch"] = net::to_base64(dump(patch));
  response["patchType"] = "JSONPatch";
}

/// Lets the port be bound, and a clash be reported, before the real certificate is known. Nobody trusts it.
Result<net::Tls> placeholder_tls() {
  const auto identity = net::create_authority("berth-webhook-starting", system::now(), std::chrono::hours(1));
  if (!identity) return std::unexpected(identity.error());
  return net::TlsContext::for_server({*identity});
}

/// Takes the objects of a conversion out of `review`.
net::Response answer_parsed(const WebhookLogic& logic, const std::string& path, Result<Json>& review) {
  if (!review) return net::text_response(400, review.error().message + '\n');
  const bool is_conversion = path == "/convert";
  const std::string kind = is_conversion ? "ConversionReview" : "AdmissionReview";
  const std::string uid = string_at(*review, {"request", "uid"});
  if (string_at(*review, {"kind"}) != kind || uid.empty()) {
    return net::text_response(400, "expected the kind " + kind + ", with a request.uid\n");
  }
  Json response;
  if (is_conversion && logic.convert) response = convert_all(logic, (*review)["request"]);
  if (!is_conversion && logic.review) response = logic.review(path, (*review)["request"]);
  if (!response.is_object()) return net::text_response(404, "there is no webhook at this path\n");
  // A refusal would count whatever the webhook's failure policy. As a failed call, it lets through what may go through.
  if (const auto code = int_at(response, {"status", "code"}); code == 503 || code == LeaderRelay::misdirected)
    return failure(static_cast<int>(*code), string_at(response, {"status", "message"}));
  encode_patch(response);
  response["uid"] = uid;
  return net::json_response(
      200,
      dump({{"apiVersion", string_at(*review, {"apiVersion"})}, {"kind", kind}, {"response", std::move(response)}}));
}

User user_of(const Json& request) {
  const Json& given = at(request, {"userInfo"});
  const auto texts = [](const Json& list) {
    std::vector<std::string> all;
    for (const Json& item : array_at(list, {})) all.push_back(string_at(item, {}));
    return all;
  };
  User user{string_at(given, {"username"}), string_at(given, {"uid"}), texts(at(given, {"groups"}))};
  if (const Json& extra = at(given, {"extra"}); extra.is_object()) {
    for (const auto& item : extra.items()) user.extra[item.key()] = texts(item.value());
  }
  return user;
}

/// A call that is answered when the last of its user's rights has been looked up.
struct Hearing {
  std::shared_ptr<net::Exchange> exchange;
  Result<Json> review;
  std::size_t open_questions = 0;
  Json refusal;
};

void respond(LeaderRelay& relay, const std::shared_ptr<const WebhookLogic>& logic,
             const std::shared_ptr<Hearing>& hearing) {
  relay.answer(hearing->exchange, [=] { return answer_parsed(*logic, hearing->exchange->path, hearing->review); });
}

void ask_for_rights(AccessReviews& reviews, const std::shared_ptr<LeaderRelay>& relay,
                    const std::shared_ptr<const WebhookLogic>& logic, const std::shared_ptr<Hearing>& hearing,
                    const std::vector<Access>& rights) {
  const User user = user_of(at(*hearing->review, {"request"}));
  hearing->open_questions = rights.size();
  for (const Access& access : rights) {
    reviews.authorize(user, access, [=](const Result<Decision>& decision) {
      const std::string what =
          fmt::format("{} {}/{} in namespace {}", access.verb, access.resource, access.name, access.namespace_);
      if (!decision && hearing->refusal.is_null())
        hearing->refusal = {
            {"code", 503},
            {"message", fmt::format("the right to {} cannot be checked: {}", what, decision.error().message)}};
      if (decision && !decision->is_allowed)
        hearing->refusal = {{"code", 403},
                            {"reason", "Forbidden"},
                            {"message", fmt::format("this takes the right to {}, which {} lacks", what, user.name)}};
      if (--hearing->open_questions > 0) return;
      if (hearing->refusal.is_null()) return respond(*relay, logic, hearing);
      const WebhookLogic refusing{.review = [&](const std::string&, const Json&) {
        return Json{{"allowed", false}, {"status", hearing->refusal}};
      }};
      hearing->exchange->respond(answer_parsed(refusing, hearing->exchange->path, hearing->review));
    });
  }
}

}  // namespace

net::Response answer_webhook(const WebhookLogic& logic, const std::string& path, std::string_view body) {
  Result<Json> review = parse_json(body);
  return answer_parsed(logic, path, review);
}

Result<std::unique_ptr<WebhookServer>> WebhookServer::listen(Client& client, const net::Address& address,
                                                             CertificateSettings certificates, WebhookLogic logic) {
  Result<net::Tls> tls = placeholder_tls();
  if (!tls) return std::unexpected(tls.error());
  auto relay = std::make_shared<LeaderRelay>(client.loop());
  auto handler = [relay, logic = std::make_shared<const WebhookLogic>(std::move(logic)),
                  reviews = std::make_shared<AccessReviews>(client)](const std::shared_ptr<net::Exchange>& exchange) {
    if (exchange->request.method != "POST") return exchange->respond({405, {{"Allow", "POST"}}});
    Result<Json> review = parse_json(exchange->request.body);
    const std::vector<Access> rights =
        review && logic->rights ? logic->rights(exchange->path, at(*review, {"request"})) : std::vector<Access>();
    const auto hearing = std::make_shared<Hearing>(exchange, std::move(review));
    rights.empty() ? respond(*relay, logic, hearing) : ask_for_rights(*reviews, relay, logic, hearing, rights);
  };
  auto server = net::HttpServer::listen(client.loop(), address, std::move(*tls), std::move(handler),
                                        {.max_body_bytes = max_review_bytes});
  if (!server) return std::unexpected(server.error());
  return std::unique_ptr<WebhookServer>(
      new WebhookServer(client, std::move(relay), std::move(*server), std::move(certificates)));
}

WebhookServer::WebhookServer(Client& client, std::shared_ptr<LeaderRelay> relay,
                             std::unique_ptr<net::HttpServer> server, CertificateSettings certificates)
    : relay_(std::move(relay)),
      server_(std::move(server)),
      certificates_(client, std::move(certificates),
                    [this](net::Tls tls, const std::string& certificate, const std::string& bundle) {
                      server_->set_tls(std::move(tls));
                      relay_->trust(certificate, bundle);
                    }) {}

}  // namespace berth::kube
