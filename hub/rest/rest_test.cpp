#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <atomic>
#include <thread>

#include "common/system/files.h"
#include "hub/rest/embedded_backend.h"
#include "hub/rest/kube_backend.h"
#include "hub/rest/router.h"

namespace berth::rest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* queues = "/apis/kueue.x-k8s.io/v1beta2/clusterqueues";
constexpr const char* old_queues = "/apis/kueue.x-k8s.io/v1beta1/clusterqueues";
constexpr const char* jobs = "/apis/batch/v1/namespaces/default/jobs";

std::string of(const char* collection, std::string_view rest) { return fmt::format("{}{}", collection, rest); }

Json body_of(const net::Response& response) { return parse_json(response.body).value(); }

std::string named(std::string_view name, std::string_view team = "a") {
  return fmt::format(R"({{"metadata":{{"name":"{}","labels":{{"team":"{}"}}}},"spec":{{}}}})", name, team);
}

TEST(Routes, NameOnlyServedKindsAtTheirOwnScope) {
  for (const char* path :
       {"/api/v1/namespaces", "/api/v1/namespaces/lab", "/api/v1/namespaces/lab/events", "/apis/batch/v1/jobs",
        "/apis/batch/v1/namespaces/lab/jobs/train/status", "/apis/kueue.x-k8s.io/v1beta1/clusterqueues/a"}) {
    ASSERT_TRUE(parse_route(path)) << path;
    EXPECT_EQ(parse_route(path)->path(), path);
  }
  for (const char* path : {"", "/", "/api/v1", "/api/v1/namespaces/lab/secrets", "/apis/coordination.k8s.io/v1/leases",
                           "/api/v1/namespaces/lab/pods/p/exec", "/apis/batch/v1/jobs/train", "/apis/batch/v2/jobs",
                           "/apis/batch/v1/namespaces/../jobs", "/apis/batch/v1/namespaces//jobs",
                           "/apis/kueue.x-k8s.io/v1beta2/namespaces/lab/clusterqueues",
                           "/apis/kueue.x-k8s.io/v1beta2/topologies/a/status"}) {
    EXPECT_FALSE(parse_route(path)) << path;
  }
}

/// The router on plain HTTP, in front of a backend of the test's choice.
class Rest : public testing::Test {
 protected:
  Rest() { log::configure({.level = log::Level::error}); }

  /// Tears down what refers to the backend, before a derived fixture's members go.
  void TearDown() override {
    watch_.reset();
    server_.reset();
  }

  void serve(Backend& backend, control::Home& home) {
    bool has_authority = false;
    authority_ = hub::Authority::open(loop_, runtime::file_vault(loop_, folder_ / "ca.json"), {}, [&](const net::Tls&) {
                   has_authority = true;
                 }).value();
    await([&] { return has_authority; });
    enrolment_.emplace(home, *authority_);
    router_.emplace(backend, *authority_, *enrolment_, Invitation{"hub.example:8443", "my/chart", "my/berth", "7"});
    server_ = net::HttpServer::listen(loop_, {"127.0.0.1", 0}, nullptr, [this](const Call& one) {
                router_->serve(one);
              }).value();
    client_.emplace(loop_, net::Address{"127.0.0.1", server_->port()}, nullptr);
  }
  void await(const std::function<bool()>& is_done) {
    if (!loop_.run_until(is_done)) throw std::runtime_error("what the test waited for did not happen");
  }
  net::Request request(std::string method, std::string target, std::string body = "") const {
    net::Headers headers = headers_;
    if (!token_.empty()) headers.emplace_back("Authorization", "Bearer " + token_);
    if (method == "PATCH") headers.emplace_back("Content-Type", "application/merge-patch+json");
    return {std::move(method), std::move(target), std::move(headers), std::move(body)};
  }
  net::Response call(std::string method, std::string target, std::string body = "") {
    std::optional<net::Response> response;
    client_->send(request(std::move(method), std::move(target), std::move(body)),
                  [&](Result<net::Response> got) { response = std::move(got).value(); });
    await([&] { return response.has_value(); });
    return *response;
  }
  /// Events go to `events_` as "TYPE name", and the end as "end STATUS".
  void watch(const std::string& target) {
    auto on_line = [this](std::string_view line) {
      const Json event = parse_json(line).value();
      const Json& object = at(event, {"object"});
      events_.push_back(fmt::format("{} {}{}", string_at(event, {"type"}), string_at(object, {"metadata", "name"}),
                                    string_at(object, {"reason"})));
    };
    watch_ = client_->stream(
        request("GET", target), std::chrono::minutes(1), on_line,
        [this](Result<net::Response> end) { events_.push_back(fmt::format("end {}", end ? end->status : 0)); });
  }
  std::vector<std::string> take_events(std::size_t count) {
    await([&] { return events_.size() >= count; });
    return std::exchange(events_, {});
  }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
  system::EventLoop loop_;
  std::unique_ptr<storage::Committer> committer_ = storage::Committer::open(loop_, folder_ / "db").value();
  std::unique_ptr<hub::Authority> authority_;
  std::optional<hub::Enrolment> enrolment_;
  std::optional<Router> router_;
  std::unique_ptr<net::HttpServer> server_;
  std::optional<net::HttpClient> client_;
  system::Subscription watch_;
  std::vector<std::string> events_;
  std::string token_ = "secret";
  net::Headers headers_;
};

class EmbeddedRest : public Rest {
 protected:
  EmbeddedRest() {
    auto review = [this](const api::Kind&, Json& object, const Json*, const control::Writer&) {
      make_at(object, {"metadata", "annotations", "reviewed"}) = "yes";
      return findings_;
    };
    const EmbeddedSettings settings{.admin_token = "secret",
                                    .review = review,
                                    .is_ready = [this] { return is_ready_; },
                                    .most_backlog = 3,
                                    .allows = [](const kube::User&, const kube::Access&) { return true; }};
    backend_ = EmbeddedBackend::open(loop_, *committer_, settings).value();
    serve(*backend_, backend_->home());
  }

  std::unique_ptr<EmbeddedBackend> backend_;
  control::Findings findings_;
  bool is_ready_ = true;
};

TEST_F(EmbeddedRest, AlwaysNeedsTheToken) {
  for (const char* token : {"", "secre", "secrets"}) {
    token_ = token;
    EXPECT_EQ(call("GET", queues).status, 401);
    EXPECT_EQ(call("POST", std::string(runtime::join_tokens_path), R"({"cluster":"east"})").status, 401);
    EXPECT_EQ(call("POST", std::string(runtime::rotate_path)).status, 401);
  }
}

TEST_F(EmbeddedRest, TakesAnObjectThroughItsLife) {
  EXPECT_EQ(call("POST", of(queues, "?dryRun=All"), named("a")).status, 201);
  EXPECT_EQ(string_at(body_of(call("GET", of(queues, "/a"))), {"reason"}), "NotFound");
  const Json created = body_of(call("POST", queues, named("a")));
  EXPECT_EQ(string_at(created, {"metadata", "annotations", "reviewed"}), "yes");
  EXPECT_EQ(string_at(body_of(call("POST", queues, named("a"))), {"reason"}), "AlreadyExists");

  const std::string patch = R"({"spec":{"cohortName":"lab"},"status":{"pendingWorkloads":3}})";
  EXPECT_TRUE(at(body_of(call("PATCH", of(queues, "/a"), patch)), {"status"}).is_null());
  const Json patched = body_of(call("PATCH", of(queues, "/a/status"), patch));
  EXPECT_EQ(int_at(patched, {"status", "pendingWorkloads"}), 3);
  EXPECT_EQ(string_at(body_of(call("PUT", of(queues, "/a"), dump(created))), {"reason"}), "Conflict");
  EXPECT_EQ(call("PUT", of(queues, "/a"), dump(patched)).status, 200);

  EXPECT_EQ(string_at(body_of(call("DELETE", of(queues, "/a"))), {"status"}), "Success");
  EXPECT_EQ(call("GET", of(queues, "/a")).status, 404);
}

TEST_F(EmbeddedRest, ReportsAReviewsFaultsAndWarningsButDoesNotReviewTheHub) {
  findings_ = {{{api::FieldPath("spec.x"), "is wrong"}}, {"mind \"this\""}};
  const net::Response refused = call("POST", queues, named("a"));
  EXPECT_EQ(refused.status, 422);
  EXPECT_EQ(string_at(array_at(body_of(refused), {"details", "causes"}).at(0), {"field"}), "spec.x");
  EXPECT_EQ(net::header(refused.headers, "Warning"), R"(299 - "mind \"this\"")");

  backend_->home().write({.key = {&api::kinds::cluster_queue, "", "a"}, .body = "{}"}, [](const auto&) {});
  const net::Response stored = call("GET", of(queues, "/a"));
  EXPECT_EQ(stored.status, 200);
  EXPECT_EQ(net::header(stored.headers, "Warning"), "");
  EXPECT_TRUE(at(body_of(stored), {"metadata", "annotations"}).is_null());
}

TEST_F(EmbeddedRest, HoldsJobsToKubernetesRules) {
  const std::string faults = call("POST", jobs, R"({"metadata":{"name":"j"},"spec":{"parallelism":-1,
      "template":{"spec":{"containers":[{"name":"a","command":["sleep",1]},{"name":"a","image":"i"}]}}}})")
                                 .body;
  for (const char* field : {"spec.parallelism", "containers[0].image", "containers[0].command", "containers[1].name",
                            "spec.template.spec.restartPolicy"}) {
    EXPECT_THAT(faults, HasSubstr(field));
  }
  ASSERT_EQ(call("POST", jobs, R"({"metadata":{"name":"j"},"spec":{"template":{"spec":{"restartPolicy":"Never",
      "containers":[{"name":"a","image":"i"}]}}}})")
                .status,
            201);
  EXPECT_THAT(call("PATCH", of(jobs, "/j"), R"({"spec":{"managedBy":"a.b/c"}})").body, HasSubstr("cannot be changed"));
  EXPECT_EQ(call("PATCH", of(jobs, "/j"), R"({"spec":{"suspend":true}})").status, 200);
}

TEST_F(EmbeddedRest, ListsInPagesAndBySelector) {
  for (const char* name : {"a", "b", "c", "d"}) ASSERT_EQ(call("POST", queues, named(name, name)).status, 201);
  std::string names;
  net::Query query = {{"limit", "2"}, {"labelSelector", "team notin (b)"}};
  do {
    const Json page = body_of(call("GET", net::with_query(queues, query)));
    EXPECT_EQ(string_at(page, {"kind"}), "ClusterQueueList");
    for (const Json& item : array_at(page, {"items"})) names += string_at(item, {"metadata", "name"});
    names += '|';
    query["continue"] = string_at(page, {"metadata", "continue"});
  } while (!query["continue"].empty());
  EXPECT_EQ(names, "ac|d|");
}

TEST_F(EmbeddedRest, ALongListComesInPiecesThatMakeOneDocument) {
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    const Json queue = {{"metadata", {{"name", name}}}, {"spec", {{"note", std::string(600'000, 'x')}}}};
    ASSERT_EQ(call("POST", queues, dump(queue)).status, 201);
  }
  std::string token;
  const auto names = [&](const net::Query& query) {
    const Json page = body_of(call("GET", net::with_query(queues, query)));
    token = string_at(page, {"metadata", "continue"});
    std::string found;
    for (const Json& item : array_at(page, {"items"})) found += string_at(item, {"metadata", "name"});
    for (const Json& row : array_at(page, {"rows"})) found += string_at(row, {"object", "metadata", "name"});
    return found;
  };
  EXPECT_EQ(names({}), "abcde");
  EXPECT_EQ(names({{"limit", "3"}}), "abc");
  EXPECT_EQ(names({{"continue", token}}), "de");
  EXPECT_EQ(token, "");
  headers_ = {{"Accept", "application/json;as=Table;v=v1;g=meta.k8s.io"}};
  EXPECT_EQ(names({{"includeObject", "Object"}}), "abcde");
  watch(of(queues, "?watch=1"));
  EXPECT_EQ(take_events(5).size(), 5U);
}

TEST_F(EmbeddedRest, WatchesFromAVersionThroughASelector) {
  const std::string version = string_at(body_of(call("POST", queues, named("a"))), {"metadata", "resourceVersion"});
  call("POST", queues, named("b"));
  watch(of(queues, "?watch=true&labelSelector=team%3Da&resourceVersion=" + version));
  EXPECT_THAT(take_events(1), ElementsAre("ADDED b"));
  call("PATCH", of(queues, "/a"), R"({"spec":{"cohortName":"lab"}})");
  call("PATCH", of(queues, "/b"), named("b", "other"));
  call("DELETE", of(queues, "/a"));
  EXPECT_THAT(take_events(3), ElementsAre("MODIFIED a", "DELETED b", "DELETED a"));

  watch(of(queues, "?watch=1&timeoutSeconds=1"));
  EXPECT_THAT(take_events(2), ElementsAre("ADDED b", "end 200"));
  watch(of(queues, "?watch=1&resourceVersion=999999"));
  EXPECT_THAT(take_events(2), ElementsAre("ERROR Expired", "end 200"));
}

TEST_F(EmbeddedRest, ServesV1beta1ByConversion) {
  const Json created = body_of(call("POST", old_queues, R"({"metadata":{"name":"a"},"spec":{"cohort":"lab"}})"));
  EXPECT_EQ(string_at(created, {"spec", "cohort"}), "lab");
  ASSERT_EQ(call("PATCH", of(old_queues, "/a"), R"({"spec":{"cohort":"annex"}})").status, 200);
  EXPECT_EQ(dump(at(body_of(call("GET", of(queues, "/a"))), {"spec"})), R"({"cohortName":"annex"})");
  EXPECT_EQ(string_at(body_of(call("GET", old_queues))["items"].at(0), {"spec", "cohort"}), "annex");
  EXPECT_EQ(call("PATCH", of(old_queues, "/a"), R"({"metadata":{"resourceVersion":"1"}})").status, 409);
  EXPECT_EQ(call("PATCH", of(old_queues, "/b"), "{}").status, 404);
}

TEST_F(EmbeddedRest, RefusesBadRequests) {
  EXPECT_EQ(call("POST", queues, "{").status, 400);
  EXPECT_EQ(call("POST", old_queues, "[]").status, 400);
  EXPECT_EQ(call("POST", of(queues, "?dryRun=yes"), named("a")).status, 400);
  EXPECT_EQ(call("GET", of(queues, "?limit=-1")).status, 400);
  EXPECT_EQ(call("GET", of(queues, "?labelSelector=%28")).status, 400);
  EXPECT_EQ(call("GET", of(queues, "?watch=1&labelSelector=%28")).status, 400);
  EXPECT_EQ(call("DELETE", queues).status, 405);
  EXPECT_EQ(call("GET", std::string(runtime::join_path)).status, 405);
  EXPECT_EQ(call("POST", std::string(runtime::join_path), "[1]").status, 401);
  EXPECT_EQ(call("GET", "/api/v1/secrets").status, 404);
  headers_ = {{"Content-Type", "application/apply-patch+yaml"}};
  EXPECT_EQ(call("PATCH", of(queues, "/a"), "[]").status, 415);
  headers_ = {{"Content-Type", "application/strategic-merge-patch+json"}};
  EXPECT_EQ(call("PATCH", of(queues, "/a"), R"({"spec": {"resourceGroups": [{}]}})").status, 400);
  headers_ = {{"Content-Type", "application/vnd.kubernetes.protobuf"}};
  EXPECT_EQ(call("POST", queues, std::string("k8s\0\x0a\x7f", 6)).status, 415);
}

TEST_F(EmbeddedRest, TurnsWritesAwayWhileStartingOrBehindAndAllWhileTheDiskFails) {
  is_ready_ = false;
  EXPECT_EQ(call("POST", queues, named("a")).status, 503);
  is_ready_ = true;

  const auto is_stuck = std::make_shared<std::atomic<bool>>(true);
  const auto is_failing = std::make_shared<std::atomic<bool>>(true);
  const auto batch = [is_stuck, is_failing](storage::Database&) {
    is_stuck->wait(true);
    return *is_failing ? fail("the disk is full") : Result<>();
  };
  for (int i = 0; i < 3; ++i) committer_->submit(batch, nullptr);
  const net::Response busy = call("POST", queues, named("a"));
  *is_stuck = false;
  is_stuck->notify_all();
  EXPECT_EQ(busy.status, 429);
  EXPECT_EQ(net::header(busy.headers, "Retry-After"), "1");

  while (!committer_->fault()) std::this_thread::yield();
  EXPECT_THAT(call("GET", queues).body, HasSubstr("cannot write to its disk: the disk is full"));
  *is_failing = false;
  await([&] { return committer_->backlog() == 0; });
  EXPECT_EQ(call("POST", queues, named("a")).status, 201);
}

TEST_F(EmbeddedRest, AJoinTokenComesWithItsClusterAndItsHelmLine) {
  const std::string path(runtime::join_tokens_path);
  const Json answer = body_of(call("POST", path, R"({"cluster":"east","ttl":"5m"})"));
  EXPECT_EQ(string_at(answer, {"command"}),
            "helm upgrade --install berth-agent my/chart --namespace berth-system --create-namespace "
            "--reset-then-reuse-values --set image.repository=my/berth --set-string image.tag=7 "
            "--set hub.address=hub.example:8443 --set joinToken=" +
                string_at(answer, {"token"}));
  EXPECT_EQ(call("GET", "/apis/kueue.x-k8s.io/v1beta2/multikueueclusters/east").status, 200);
  EXPECT_EQ(call("POST", path, R"({"cluster":"../East"})").status, 400);
  EXPECT_EQ(call("POST", path, R"({"cluster":"east","ttl":"-1s"})").status, 400);
}

/// An API server that knows the tokens `admin` and `user`, and keeps every request that is no review.
class KubeRest : public Rest {
 protected:
  KubeRest() {
    const auto handle = [this](const Call& one) { answer(one); };
    cluster_ = net::HttpServer::listen(loop_, {"127.0.0.1", 0}, nullptr, handle).value();
    kube_ = kube::Client::create(loop_, {.server = {false, {"127.0.0.1", cluster_->port()}}, .token = "hub"}).value();
    backend_.emplace(*kube_);
    serve(*backend_, *home_);
  }

  void answer(const Call& one) {
    const Json spec = at(parse_json(one->request.body).value_or(Json()), {"spec"});
    Json status;
    if (one->path.ends_with("/tokenreviews")) {
      const std::string& token = string_at(spec, {"token"});
      status = {{"authenticated", token == "admin" || token == "user"}, {"user", {{"username", token}}}};
    } else if (one->path.ends_with("/subjectaccessreviews")) {
      asked_ = at(spec, {"resourceAttributes"});
      status = {{"allowed", string_at(spec, {"user"}) == "admin"}};
    } else {
      forwarded_.push_back(one);
      if (!is_watch(*one)) one->respond({403, {{"Warning", "299 - \"w\""}, {"Audit-Id", "1"}}, R"({"message":"no"})"});
      return;
    }
    one->respond(net::json_response(201, dump({{"status", status}})));
  }

  std::unique_ptr<storage::EmbeddedHome> home_ = storage::EmbeddedHome::open(loop_, *committer_).value();
  std::unique_ptr<net::HttpServer> cluster_;
  std::unique_ptr<kube::Client> kube_;
  std::optional<KubeBackend> backend_;
  std::vector<Call> forwarded_;
  Json asked_;
};

TEST_F(KubeRest, ForwardsWithTheCallersTokenAndNoOtherRights) {
  token_ = "user";
  headers_ = {{"Impersonate-User", "admin"}};
  const net::Response response = call("PATCH", of(jobs, "/j?dryRun=All"), "{}");
  EXPECT_EQ(response.status, 403);
  EXPECT_EQ(net::header(response.headers, "Warning"), "299 - \"w\"");
  const net::Request& sent = forwarded_.at(0)->request;
  EXPECT_EQ(sent.target, of(jobs, "/j?dryRun=All"));
  EXPECT_EQ(net::bearer_token(sent.headers), "user");
  EXPECT_EQ(net::header(sent.headers, "Content-Type"), "application/merge-patch+json");
  EXPECT_EQ(net::header(sent.headers, "Impersonate-User"), "");

  EXPECT_EQ(call("GET", "/api/v1/namespaces/default/secrets").status, 404);
  token_ = "";
  EXPECT_EQ(call("GET", jobs).status, 401);
  EXPECT_EQ(forwarded_.size(), 1U);
}

TEST_F(KubeRest, RelaysAWatchUntilEitherEndLeaves) {
  const auto open = [&] {
    watch(of(jobs, "?watch=1"));
    await([&] { return !forwarded_.empty(); });
    return std::exchange(forwarded_, {}).front();
  };
  const char* line = "{\"type\":\"ADDED\",\"object\":{\"metadata\":{\"name\":\"j\"}}}\n";
  open()->respond({403, {}, "{}"});
  EXPECT_THAT(take_events(1), ElementsAre("end 403"));

  Call upstream = open();
  upstream->begin_stream(200, {});
  upstream->write(line);
  upstream->end_stream();
  EXPECT_THAT(take_events(2), ElementsAre("ADDED j", "end 200"));

  bool is_gone = false;
  upstream = open();
  upstream->begin_stream(200, {}, [&] { is_gone = true; });
  upstream->write(line);
  take_events(1);
  watch_.reset();
  EXPECT_TRUE(loop_.run_until([&] { return is_gone; }));
}

TEST_F(KubeRest, TurnsRequestsAwayWhileTooManyWaitForTheApiServer) {
  backend_.emplace(*kube_, 1);
  // This API server leaves anything unanswered that looks like a watch.
  bool is_answered = false;
  client_->send(request("GET", of(jobs, "/j?watch=1")), [&](const Result<net::Response>&) { is_answered = true; });
  await([&] { return !forwarded_.empty(); });
  const net::Response refusal = call("GET", jobs);
  EXPECT_EQ(refusal.status, 429);
  EXPECT_THAT(refusal.body, HasSubstr("waiting for the API server"));
  forwarded_.clear();
  await([&] { return is_answered; });
  EXPECT_EQ(call("GET", jobs).status, 403);
}

TEST_F(KubeRest, CountsRequestsByTokenAndThoseOfStrangersByAddress) {
  const auto refusal = [&](const std::string& target) {
    const net::Response response = call("GET", target);
    return response.status == 429 ? string_at(body_of(response), {"message"}) : "none";
  };
  router_.emplace(*backend_, *authority_, *enrolment_, Invitation{}, RequestRates{.per_token = 0, .per_address = 9});
  EXPECT_EQ(refusal(jobs), "over the limit of 0 requests a second for one token");
  EXPECT_EQ(refusal(std::string(runtime::join_path)), "none");
  EXPECT_TRUE(forwarded_.empty());
  router_.emplace(*backend_, *authority_, *enrolment_, Invitation{}, RequestRates{.per_token = 9, .per_address = 0});
  EXPECT_EQ(refusal(jobs), "none");
  EXPECT_EQ(refusal(std::string(runtime::join_path)), "over the limit of 0 requests a second for one address");
  token_ = "";
  EXPECT_THAT(refusal(jobs), HasSubstr("for one address"));
}

TEST_F(KubeRest, OwnRoutesTakeTheRightToUpdateAClustersStatus) {
  const auto ask_as = [&](const char* token) {
    token_ = token;
    return call("POST", std::string(runtime::join_tokens_path), R"({"cluster":"east"})");
  };
  EXPECT_EQ(ask_as("nobody").status, 401);
  EXPECT_THAT(ask_as("user").body, HasSubstr("may not update multikueueclusters/status"));
  for (const char* part : {"\"update\"", "\"multikueueclusters\"", "\"status\"", "\"east\""}) {
    EXPECT_THAT(dump(asked_), HasSubstr(part));
  }
  EXPECT_EQ(call("POST", std::string(runtime::rotate_path)).status, 403);
  EXPECT_TRUE(forwarded_.empty());

  // The cluster is missing, and is created as the caller, whom this API server refuses.
  EXPECT_EQ(string_at(body_of(ask_as("admin")), {"message"}), "no");
  EXPECT_EQ(net::bearer_token(forwarded_.at(0)->request.headers), "admin");
}

}  // namespace
}  // namespace berth::rest
