#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/json/patch.h"
#include "common/kube/kube_home.h"
#include "common/kube/serving/access_reviews.h"
#include "common/kube/serving/aggregated_api_server.h"
#include "common/kube/serving/webhook_server.h"
#include "common/kube/testing.h"
#include "common/net/tls/crypto.h"
#include "common/system/files.h"
#include "common/system/log.h"

namespace berth::kube {
namespace {

using control::Verb;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using KubeClient = FakeServer;

TEST_F(KubeClient, ReadsTheTokenFileAgainAfterA401ButOnlyOnce) {
  ASSERT_TRUE(system::write_file(folder_ / "token", "old\n"));
  connect({.token_file = folder_ / "token"});
  get();
  ASSERT_TRUE(system::write_file(folder_ / "token", "new\n"));
  EXPECT_EQ(token_of(answer(401)), "old");
  EXPECT_EQ(token_of(answer(401)), "new");
  EXPECT_THAT(take_seen(1), ElementsAre("401"));
}

TEST_F(KubeClient, ReadsARotatedCertificateOnceBothItsFilesAreWritten) {
  const net::Identity old = issue(net::Usage::client);
  const net::Identity fresh = issue(net::Usage::client);
  const auto key_of = [](const Call& call) { return call->peer.certificate.value().key_fingerprint; };
  ASSERT_TRUE(system::write_file(folder_ / "tls.crt", fresh.certificate));
  ASSERT_TRUE(system::write_file(folder_ / "tls.key", old.key));
  connect({.tls = {.identity = old}, .certificate_file = folder_ / "tls.crt", .key_file = folder_ / "tls.key"});
  get();
  ASSERT_TRUE(system::write_file(folder_ / "tls.key", fresh.key));
  EXPECT_EQ(key_of(answer(401)), net::key_fingerprint(old.key).value());
  EXPECT_EQ(key_of(answer(200)), net::key_fingerprint(fresh.key).value());
  EXPECT_THAT(take_seen(1), ElementsAre("200"));
}

TEST_F(KubeClient, RunsAPluginAgainOnlyWhenItsTokenIsRefusedOrExpired) {
  const auto use_plugin = [&](const std::string& expiry) {
    const std::string script = R"(echo >> runs; printf '{"apiVersion":"v1","kind":"ExecCredential","status":
      {"token":"t%d","expirationTimestamp":"%s"}}' $(wc -l < runs) $0)";
    connect({.exec = ExecPlugin{{{"sh", "-c", script, expiry}, {}, true, folder_.path()}, "v1"}});
  };
  use_plugin("2200-01-01T00:00:00Z");
  get();
  get();
  EXPECT_EQ(token_of(answer(200)), "t1");
  EXPECT_EQ(token_of(answer(401)), "t1");
  EXPECT_EQ(token_of(answer(200)), "t2");
  EXPECT_THAT(take_seen(2), ElementsAre("200", "200"));
  use_plugin("2000-01-01T00:00:00Z");
  for (const char* token : {"t3", "t4"}) {
    get();
    EXPECT_EQ(token_of(answer(200)), token);
    take_seen(1);
  }
  connect({.exec = ExecPlugin{{{"sh", "-c", "echo log in first >&2; exit 2"}}}});
  get();
  EXPECT_THAT(take_seen(1), ElementsAre(HasSubstr("exit code 2: log in first")));
}

TEST_F(KubeClient, LendsNoCredentialOfItsOwnToACaller) {
  connect({.tls = {.identity = issue(net::Usage::client)}, .token = "ours"}, {.user_agent = "berth-hub/1"});
  get();
  const Call own = answer(200);
  EXPECT_TRUE(own->peer.certificate);
  EXPECT_EQ(net::header(own->request.headers, "User-Agent"), "berth-hub/1");
  client_->send_as("theirs", {}, [](const Result<net::Response>&) {});
  const Call forwarded = answer(200);
  EXPECT_FALSE(forwarded->peer.certificate);
  EXPECT_EQ(token_of(forwarded), "theirs");
}

TEST_F(KubeClient, HoldsBackWhatExceedsTheBurst) {
  serve_ = [](const Call& call) { call->respond({}); };
  connect({}, {.qps = 0.0001, .burst = 2, .limits = {.max_connections = 1}});
  for (int i = 0; i < 3; ++i) get();
  take_seen(2);
  client_->send_as("theirs", {}, [&](const Result<net::Response>&) { seen_.emplace_back("forwarded"); });
  EXPECT_THAT(take_seen(1), ElementsAre("forwarded"));
  connect({}, {.qps = 500, .burst = 1});
  for (int i = 0; i < 5; ++i) get();
  EXPECT_THAT(take_seen(5), testing::Each("200"));
}

TEST_F(KubeClient, ReviewsAreSharedAndKeptButFailuresAreNot) {
  AccessReviews reviews(*client_);
  const auto authenticate = [&](const std::string& token) {
    reviews.authenticate(token, [&](const Result<std::optional<User>>& user) {
      seen_.push_back(!user ? "error" : *user ? (*user)->name + (*user)->groups.at(0) : "nobody");
    });
  };
  authenticate("good");
  answer(500);
  EXPECT_THAT(take_seen(1), ElementsAre("error"));
  authenticate("good");
  authenticate("good");
  answer(201, R"({"status":{"authenticated":true,"user":{"username":"ada","groups":["@lab"]}}})");
  EXPECT_THAT(take_seen(2), ElementsAre("ada@lab", "ada@lab"));
  authenticate("good");
  authenticate("bad");
  EXPECT_THAT(answer(201, R"({"status":{}})")->request.body, HasSubstr("bad"));
  EXPECT_THAT(take_seen(2), ElementsAre("ada@lab", "nobody"));

  for (const char* space : {"vision", "nlp"}) {
    reviews.authorize(
        {"ada"}, {.verb = "get", .resource = "pods", .namespace_ = space},
        [&](const Result<Decision>& decision) { seen_.emplace_back(decision->is_allowed ? "yes" : "no"); });
    EXPECT_THAT(answer(201, R"({"status":{"allowed":false}})")->request.body, HasSubstr(space));
    EXPECT_THAT(take_seen(1), ElementsAre("no"));
  }
}

TEST_F(KubeClient, AThrottledReviewIsAskedAgainButNotForLong) {
  AccessReviews reviews(*client_);
  const auto authenticate = [&](const std::string& token) {
    reviews.authenticate(
        token, [&](const Result<std::optional<User>>& user) { seen_.emplace_back(user ? "known" : "error"); });
  };
  authenticate("a");
  answer(429, "", {{"Retry-After", "0"}});
  answer(201);
  authenticate("b");
  for (int i = 0; i < 3; ++i) answer(429, "", {{"Retry-After", "0"}});
  authenticate("c");
  answer(429, "", {{"Retry-After", "32"}});
  EXPECT_THAT(take_seen(3), testing::UnorderedElementsAre("known", "error", "error"));
}

TEST_F(KubeClient, TheFrontDoorLimitsAUsersRate) {
  serve_ = [](const Call& call) { call->respond({201, {}, R"({"status":{"authenticated":true}})"}); };
  const auto server =
      AggregatedApiServer::listen(*client_, {"127.0.0.1", 0}, [](const Call&, const User&) { ADD_FAILURE(); }, 0);
  net::HttpClient caller(loop_, {"127.0.0.1", server.value()->server().port()},
                         net::TlsContext::for_client({.is_insecure = true}).value());
  caller.send({.headers = {{"Authorization", "Bearer a"}}},
              [&](const Result<net::Response>& response) { seen_.push_back(failure_message(response)); });
  EXPECT_THAT(take_seen(1), ElementsAre("over the limit of 0 requests a second for one user"));
}

TEST_F(KubeClient, TheLoserOfARaceForASecretTakesTheWinnersContent) {
  SecretBox box(*client_, "berth", "ca");
  box.update([](const SecretData& stored) { return stored.empty() ? SecretData{{"key", "mine"}} : stored; },
             [&](const Result<SecretData>& data) { seen_.push_back(data.value().at("key")); });
  answer(404);
  EXPECT_EQ(answer(409)->path, "/api/v1/namespaces/berth/secrets");
  answer(200, R"({"data":{"key":"dGhlaXJz"}})");
  EXPECT_THAT(take_seen(1), ElementsAre("theirs"));
}

class Home : public FakeServer {
 protected:
  void watch(const api::Kind& kind = api::kinds::job, const WatchOptions& options = quick) {
    home_.emplace(*client_, HomeOptions{.watch = options});
    home_->watch(
        {&kind, "team=x"},
        [this, &kind](const control::Change& change) {
          EXPECT_EQ(string_at(*change.object, {"kind"}), kind.name);
          EXPECT_TRUE(at(*change.object, {"metadata", "managedFields"}).is_null());
          seen_.push_back((change.is_removal ? "-" : "+") + string_at(*change.object, {"metadata", "uid"}));
        },
        [this](control::Listed) { seen_.emplace_back("listed"); });
  }
  /// Its name is the first letter of its UID.
  static std::string item(const std::string& uid, int version) {
    return fmt::format(
        R"({{"metadata":{{"namespace":"n","name":"{}","uid":"{}","resourceVersion":"{}","managedFields":[1]}}}})",
        uid[0], uid, version);
  }
  static std::string page(const std::string& items, int version, const std::string& token = "") {
    return fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})", version, token,
                       items);
  }
  static std::string event(const std::string& type, const std::string& object) {
    return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
  }

  /// Before it resumes a broken watch, the watcher asks which version the server has come to.
  void answer_probe(int version) { EXPECT_EQ(answer(200, page("", version))->parameter("limit"), "1"); }

  std::optional<KubeHome> home_;
};

TEST_F(Home, ListsInPagesAndResumesFromTheLastVersion) {
  watch();
  EXPECT_EQ(answer(200, page(item("a1", 1), 5, "more"))->request.target,
            "/apis/batch/v1/jobs?labelSelector=team%3Dx&limit=2");
  answer(429, "slow down", {{"Retry-After", "0"}});
  EXPECT_EQ(answer(200, page(item("b1", 2), 5))->parameter("continue"), "more");
  EXPECT_EQ(
      answer(200, event("MODIFIED", item("a1", 6)) + event("DELETED", item("b1", 7)))->parameter("resourceVersion"),
      "5");

  EXPECT_EQ(answer(200, event("BOOKMARK", R"({"metadata":{"resourceVersion":"9"}})"))->parameter("resourceVersion"),
            "7");
  answer(503);
  answer_probe(9);
  EXPECT_EQ(next()->parameter("resourceVersion"), "9");
  EXPECT_THAT(home_->trouble(), HasSubstr("503"));
  EXPECT_THAT(seen_, ElementsAre("+a1", "+b1", "listed", "+a1", "-b1"));
}

TEST_F(Home, AListAfterA410ReportsWhatChangedMeanwhile) {
  watch();
  answer(200, page(item("a1", 1) + "," + item("b1", 2) + "," + item("c1", 3), 5));
  take_seen(4);
  answer(200, event("ERROR", R"({"code":410,"message":"too old"})") + event("ADDED", item("z1", 6)));
  answer(200, page(item("a1", 1) + "," + item("d1", 7), 8, "expires"));
  answer(410);
  EXPECT_EQ(answer(200, page(item("a1", 1) + "," + item("b2", 9), 10))->parameter("limit"), "");
  EXPECT_EQ(next()->parameter("resourceVersion"), "10");
  EXPECT_THAT(seen_, testing::UnorderedElementsAre("+d1", "-b1", "+b2", "-c1", "-d1"));
  EXPECT_LT(std::ranges::find(seen_, "-b1"), std::ranges::find(seen_, "+b2"));
}

TEST_F(Home, ListsAgainWhenTheServersVersionHasGoneBack) {
  WatchOptions options = quick;
  options.on_restore = [this] { seen_.emplace_back("restored"); };
  watch(api::kinds::job, options);
  answer(200, page(item("a1", 40) + "," + item("b1", 41), 50));
  take_seen(3);
  answer(503);
  answer_probe(30);
  answer(200, page(item("a1", 20), 30));
  EXPECT_EQ(next()->parameter("resourceVersion"), "30");
  EXPECT_THAT(seen_, ElementsAre("restored", "+a1", "-b1"));
}

TEST_F(Home, AListThatCannotComeWholeIsPagedAgain) {
  watch();
  answer(200, page(item("a1", 1), 5, "expires"));
  answer(410);
  EXPECT_EQ(answer(504)->parameter("limit"), "");
  EXPECT_EQ(next()->parameter("limit"), "2");
}

TEST_F(Home, WaitsAsLongAsAnErrorInsideAWatchAsks) {
  watch();
  answer(200, page("", 5));
  answer(200, event("ERROR", R"({"code":429,"message":"warming up","details":{"retryAfterSeconds":1}})"));
  const Duration asked_at = system::uptime();
  answer_probe(5);
  EXPECT_EQ(next()->parameter("resourceVersion"), "5");
  EXPECT_GE(system::uptime() - asked_at, 1s);
}

TEST_F(Home, TellsAndLogsWhenOnlyWritesFailAndWhenThatEnds) {
  const auto logged = std::make_shared<std::string>();
  log::configure({.sink = [logged](std::string_view line) { *logged += line; }});
  home_.emplace(*client_);
  const auto create = [&] { home_->write({.key = {&api::kinds::job, "n", "a"}}, [](const control::WriteResult&) {}); };
  create();
  answer(500, R"({"message":"etcdserver: mvcc: database space exceeded"})");
  await([&] { return logged->contains("database space exceeded"); });
  EXPECT_EQ(home_->write_trouble(), "writes to jobs fail: etcdserver: mvcc: database space exceeded");
  create();
  answer(201);
  await([&] { return logged->contains("no longer held up") && home_->write_trouble().empty(); });
  log::configure({});
}

TEST_F(Home, GivesUpOnASilentLink) {
  watch(api::kinds::job, {.timeout = 1s, .slack = {}, .first_retry = 1ms});
  answer(200, page("", 5));
  const Call silent = next();
  silent->begin_stream(200, {});
  silent->write(event("ADDED", item("a1", 6)) + R"({"type":"ADD)");
  answer_probe(6);
  EXPECT_EQ(next()->parameter("resourceVersion"), "6");
}

TEST_F(Home, WaitsForAKindThatIsNotInstalled) {
  watch(api::kinds::workload);
  answer(404);
  answer(404);
  EXPECT_EQ(home_->trouble(), "");
  answer(200, page(item("a1", 1), 1));
  EXPECT_THAT(take_seen(3), ElementsAre("listed", "+a1", "listed"));
}

TEST_F(Home, SendsEachWriteOnceAndWithinTheBound) {
  home_.emplace(*client_, HomeOptions{.max_parallel_writes = 1});
  std::map<std::uint64_t, control::WriteResult> results;
  const auto write = [&](std::uint64_t id, Verb verb, const std::string& name, bool is_status = false) {
    home_->write({id, verb, {&api::kinds::job, "n", name}, is_status, "{}"},
                 [&](const control::WriteResult& result) { results[result.id] = result; });
  };
  const auto line = [](const Call& call) { return call->request.method + " " + call->request.target; };
  write(1, Verb::create, "a");
  write(2, Verb::merge_patch, "a", true);
  write(3, Verb::update, "a");
  write(4, Verb::remove, "a");
  write(5, Verb::remove, "");
  write(6, Verb::create, "b");
  const std::string jobs = "/apis/batch/v1/namespaces/n/jobs";
  EXPECT_EQ(line(answer(201, R"({"kind":"Job","metadata":{"managedFields":[]}})")),
            "POST " + jobs + "?fieldManager=berth");
  EXPECT_THAT(calls_, IsEmpty());
  EXPECT_EQ(line(answer(409, R"({"message":"modified"})")), "PATCH " + jobs + "/a/status?fieldManager=berth");
  EXPECT_EQ(answer(429, "", {{"Retry-After", "7"}})->request.method, "PUT");
  EXPECT_EQ(line(answer(200, R"({"kind":"Status"})")), "DELETE " + jobs + "/a");
  const Call unanswered = next();
  server_.reset();
  await([&] { return results.size() == 6; });
  EXPECT_EQ(dump(*results[1].object), R"({"apiVersion":"batch/v1","kind":"Job","metadata":{}})");
  EXPECT_EQ(results[2].message, "modified");
  EXPECT_EQ(results[3].retry_after, 7s);
  EXPECT_TRUE(results[4].is_ok() && !results[4].object);
  EXPECT_EQ(results[5].status, 400);
  EXPECT_EQ(results[6].status, 0);
}

/// Keeps objects by name, and tells watchers of each write.
class Webhooks : public FakeServer {
 protected:
  void SetUp() override {
    FakeServer::SetUp();
    serve_ = [this](const Call& call) { serve(call); };
  }
  void serve(const Call& call) {
    if (const std::string selector = call->parameter("fieldSelector"); !selector.empty()) {
      EXPECT_THAT(std::string(net::header(call->request.headers, "Accept")), HasSubstr("PartialObjectMetadata"));
      if (call->parameter("watch").empty()) return call->respond({200, {}, R"({"metadata":{"resourceVersion":"1"}})"});
      call->begin_stream(200, {});
      watches_.emplace(selector.substr(selector.find('=') + 1), call);
      return;
    }
    const std::string& method = call->request.method;
    const Json body = parse_json(call->request.body).value_or(Json());
    const std::string name =
        method == "POST" ? string_at(body, {"metadata", "name"}) : call->path.substr(call->path.rfind('/') + 1);
    if (objects_.contains(name) == (method == "POST")) return call->respond({method == "POST" ? 409 : 404});
    if (method != "GET") {
      seen_.push_back(method + " " + name);
      store(name, body);
    }
    call->respond({200, {}, dump(objects_[name])});
  }
  void store(const std::string& name, const Json& patch) {
    api::apply_merge_patch(objects_[name], patch);
    objects_[name]["metadata"] = {{"name", name}, {"resourceVersion", std::to_string(++version_)}};
    for (const auto& [watched, call] : watches_) {
      if (watched == name) call->write(dump({{"type", "MODIFIED"}, {"object", objects_[name]}}) + '\n');
    }
  }
  std::unique_ptr<WebhookServer> start(const std::string& directory = "") {
    auto server =
        WebhookServer::listen(
            *client_, {"127.0.0.1", 0},
            {directory, "berth", "certs", {"127.0.0.1"}, {{"mutate"}, {"absent"}, {"crd", "plain"}}, quick}, logic_)
            .value();
    await([&] { return server->trouble().empty(); });
    return server;
  }
  std::string call_webhook(const WebhookServer& server, const std::string& bundle) {
    net::HttpClient caller(loop_, {"127.0.0.1", server.port()}, net::TlsContext::for_client({bundle}).value());
    std::string text;
    caller.send(
        {"POST",
         "/mutate",
         {},
         R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u"}})"},
        [&](const Result<net::Response>& response) { text = response ? response->body : response.error().message; });
    await([&] { return !text.empty(); });
    return text;
  }

  WebhookLogic logic_{[](const std::string& path, const Json&) {
                        return path == "/mutate" ? json(R"({"allowed":true,"patch":[1]})") : Json();
                      },
                      [](Json object, std::string_view version) -> Result<Json> {
                        if (!object.is_object()) return fail("not an object");
                        object["apiVersion"] = version;
                        return object;
                      }};
  std::map<std::string, Json> objects_;
  std::multimap<std::string, Call> watches_;
  int version_ = 1;
};

TEST_F(Webhooks, ReplicasShareOneCertificateAndKeepItsAuthorityInjected) {
  const Json bare = json(R"({"webhooks":[{"name":"one"},{"name":"two"}]})");
  store("mutate", bare);
  store("crd", json(R"({"spec":{"conversion":{"strategy":"Webhook"}}})"));
  store("plain", json(R"({"spec":{"conversion":{"strategy":"None"}}})"));
  const auto first = start();
  EXPECT_THAT(take_seen(3), testing::UnorderedElementsAre("POST certs", "PATCH mutate", "PATCH crd"));
  const std::string bundle =
      net::from_base64(string_at(objects_["mutate"]["webhooks"][1], {"clientConfig", "caBundle"})).value();
  {
    const auto second = start();
    EXPECT_THAT(seen_, IsEmpty());
    EXPECT_THAT(call_webhook(*second, bundle),
                HasSubstr(R"({"allowed":true,"patch":"WzFd","patchType":"JSONPatch","uid":"u"})"));
    await([&] { return watches_.count("mutate") == 2; });
  }
  store("mutate", bare);
  EXPECT_THAT(take_seen(1), ElementsAre("PATCH mutate"));
  EXPECT_THAT(call_webhook(*first, bundle), HasSubstr("allowed"));
}

TEST_F(Webhooks, ACertificateFromAFolderCausesNoWrite) {
  const net::Identity identity = issue(net::Usage::server);
  ASSERT_TRUE(system::write_file(folder_ / "tls.crt", identity.certificate));
  ASSERT_TRUE(system::write_file(folder_ / "tls.key", identity.key));
  EXPECT_THAT(call_webhook(*start(folder_.path()), authority_.certificate), HasSubstr("allowed"));
  EXPECT_THAT(seen_, IsEmpty());
}

TEST_F(Webhooks, AReviewThatCannotBeMadeIsAFailedCallAndNoRefusal) {
  const auto answer_to = [](int code) {
    const WebhookLogic logic{.review = [code](const std::string&, const Json&) {
      return Json{{"allowed", false}, {"status", {{"code", code}, {"message", "why"}}}};
    }};
    return answer_webhook(logic, "/mutate", R"({"kind":"AdmissionReview","request":{"uid":"u"}})");
  };
  EXPECT_EQ(answer_to(422).status, 200);
  EXPECT_EQ(answer_to(503).status, 503);
  EXPECT_EQ(failure_message(answer_to(503)), "why");
}

TEST_F(KubeClient, ListsComeCompressed) {
  std::vector<std::string> names;
  const Watcher watcher(
      *client_, {&api::kinds::pod}, quick, [&](const control::Change& change) { names.push_back(change.key.name); },
      nullptr);
  const std::string list = R"({"metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"a"}}]})";
  const std::string packed = system::capture({{"sh", "-c", R"(printf %s "$0" | gzip)", list}}, 1min).value().output;
  EXPECT_EQ(net::header(answer(200, packed, {{"Content-Encoding", "gzip"}})->request.headers, "Accept-Encoding"),
            "gzip");
  await([&] { return watcher.has_listed(); });
  EXPECT_THAT(names, ElementsAre("a"));
}

TEST_F(Webhooks, ConvertsEveryObjectOrNone) {
  const auto convert = [&](const std::string& objects) {
    return answer_webhook(logic_, "/convert",
                          R"({"kind":"ConversionReview","request":{"uid":"u","desiredAPIVersion":"v2","objects":)" +
                              objects + "}}")
        .body;
  };
  EXPECT_THAT(convert("[{},{}]"),
              HasSubstr(R"([{"apiVersion":"v2"},{"apiVersion":"v2"}],"result":{"status":"Success"})"));
  EXPECT_THAT(convert("[{},1]"), HasSubstr(R"("response":{"result":{"message":"not an object","status":"Failure"})"));
  EXPECT_EQ(answer_webhook(logic_, "/mutate", "[]").status, 400);
  EXPECT_EQ(answer_webhook(logic_, "/other", R"({"kind":"AdmissionReview","request":{"uid":"u"}})").status, 404);
}

TEST(WebhookSecret, EachCertificateIsValidAndTrustedByTheBundleBeforeIt) {
  Time now = Time(1'800'000'000s);
  SecretData data = renew_webhook_secret({{"tls.crt", "junk"}}, {"a.test"}, now).value();
  EXPECT_EQ(renew_webhook_secret(data, {"a.test"}, now + 24h).value(), data);
  const std::string first_key = data["ca.key"];
  for (int month = 0; month < 200; ++month) {
    now += std::chrono::days(30);
    SecretData renewed = renew_webhook_secret(data, {"b.test"}, now).value();
    ASSERT_TRUE(net::is_issued_by(renewed["tls.crt"], data["ca.crt"])) << month;
    ASSERT_TRUE(net::is_issued_by(data["tls.crt"], renewed["ca.crt"])) << month;
    ASSERT_GT(net::read_certificate(renewed["tls.crt"])->not_after, now + std::chrono::days(90));
    data = std::move(renewed);
  }
  EXPECT_NE(data["ca.key"], first_key);
  EXPECT_THAT(net::read_certificate(data["tls.crt"])->names, ElementsAre("a.test", "b.test"));
}

}  // namespace
}  // namespace berth::kube
