#include "storage/model/object_store.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "storage/home/object_loader.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using api::ObjectKey;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ObjectKey job(const std::string& name, const std::string& space = "default") { return {&api::kinds::job, space, name}; }
ObjectKey workload(const std::string& name) { return {&api::kinds::workload, "default", name}; }
ObjectKey space(const std::string& name) { return {&api::kinds::namespace_, "", name}; }

constexpr const char* held = R"({"metadata":{"finalizers":["a.b/hold"]}})";
constexpr const char* released = R"({"metadata":{"finalizers":null}})";
constexpr const char* in_background = R"({"propagationPolicy":"Background"})";

class ObjectStoreTest : public testing::Test {
 protected:
  WriteResult send(const Write& write, const WriteOptions& options = {}) {
    ObjectStore::Outcome outcome = store_.apply(write, now_, options);
    note(outcome.changes);
    return outcome.result;
  }
  void note(const std::vector<StoreChange>& changes) {
    changes_.clear();
    for (const StoreChange& one : changes) {
      changes_.push_back((one.change.is_removal ? "-" : one.previous ? "~" : "+") + one.change.key.name);
    }
  }
  WriteResult create(const ObjectKey& key, const std::string& body = "{}") { return send({.key = key, .body = body}); }
  WriteResult patch(const ObjectKey& key, const std::string& body, bool is_status = false) {
    return send({0, Verb::merge_patch, key, is_status, body});
  }
  WriteResult remove(const ObjectKey& key, const std::string& body = "") {
    return send({0, Verb::remove, key, false, body});
  }
  Json get(const ObjectKey& key) { return parse_json(*store_.find(key)).value(); }
  std::string owned_by(const std::vector<ObjectKey>& owners) {
    Json body;
    for (const ObjectKey& owner : owners) {
      body["metadata"]["ownerReferences"].push_back({{"apiVersion", owner.kind->api_version()},
                                                     {"kind", owner.kind->name},
                                                     {"name", owner.name},
                                                     {"uid", get(owner)["metadata"]["uid"]}});
    }
    return dump(body);
  }

  Time now_ = parse_time("2030-01-01T00:00:00Z").value();
  int uids_ = 0;
  ObjectStore::Reviewer admit_ = [](const ReviewRequest&, Json&) { return Result<>(); };
  ObjectStore store_{now_, [this] { return fmt::format("uid-{}", ++uids_); },
                     [this](const ReviewRequest& request, Json& object) { return admit_(request, object); }};
  std::vector<std::string> changes_;
};

TEST_F(ObjectStoreTest, ACreateStampsDefaultsAndDropsStatus) {
  const WriteResult result = create(job("a"), R"({"metadata":{"uid":"mine"},"status":{"active":1},"extra":true})");
  EXPECT_EQ(result.status, 201);
  EXPECT_EQ(*result.object, parse_json(R"({"apiVersion":"batch/v1","kind":"Job","extra":true,"status":{},
    "metadata":{"name":"a","namespace":"default","uid":"uid-2","resourceVersion":"2","generation":1,
                "creationTimestamp":"2030-01-01T00:00:00Z"},
    "spec":{"parallelism":1,"completions":1,"backoffLimit":6,"suspend":false,"completionMode":"NonIndexed"}})")
                                .value());
  EXPECT_FALSE(int_at(*create(job("b"), R"({"spec":{"parallelism":3}})").object, {"spec", "completions"}));
  for (int i = 0; i < 200; ++i) {
    const WriteResult generated = create(job(""), R"({"metadata":{"generateName":"run-"}})");
    ASSERT_THAT(string_at(*generated.object, {"metadata", "name"}), testing::MatchesRegex("run-[a-z0-9]{5}"));
  }
}

TEST_F(ObjectStoreTest, RefusesAsAnApiServerDoes) {
  create(workload("w"));
  const struct {
    Write write;
    int status;
    std::string message;
  } cases[] = {
      {{.key = workload("w"), .body = "{}"}, 409, R"(workloads.kueue.x-k8s.io "w" already exists)"},
      {{.key = job("a", "nowhere"), .body = "{}"}, 404, R"(namespaces "nowhere" not found)"},
      {{.key = job("a", ""), .body = "{}"}, 400, "need a namespace"},
      {{.key = job("Upper"), .body = "{}"}, 422, R"(Job.batch "Upper" is invalid: metadata.name)"},
      {{.key = job(""), .body = "{}"}, 422, "name or generateName is required"},
      {{.key = job("a"), .body = "[]"}, 400, "JSON object"},
      {{.key = job("a"), .body = R"({"kind":"Pod"})"}, 400, "does not match"},
      {{.key = job("a"), .body = R"({"metadata":{"labels":{"a":1}}})"}, 422, "metadata.labels"},
      {{.key = job("a"), .body = R"({"metadata":{"ownerReferences":[{}]}})"}, 422, "ownerReferences"},
      {{0, Verb::get, job("a")}, 404, R"(jobs.batch "a" not found)"},
      {{0, Verb::update, workload("w"), false, "{}"}, 422, "must be specified for an update"},
      {{0, Verb::update, workload("w"), false, R"({"metadata":{"resourceVersion":"1"}})"}, 409, "has been modified"},
      {{0, Verb::update, workload("w"), true, R"({"metadata":{"uid":"x"}})"}, 409, "UID in precondition: x"},
      {{0, Verb::merge_patch, workload("w"), false, R"({"metadata":{"uid":"x"}})"}, 422, "field is immutable"},
      {{0, Verb::remove, workload("w"), false, R"({"preconditions":{"uid":"x"}})"}, 409, "Precondition failed"},
      {{0, Verb::remove, space("default")}, 403, "may not be deleted"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.message);
    const WriteResult result = send(c.write);
    EXPECT_EQ(result.status, c.status);
    EXPECT_THAT(result.message, HasSubstr(c.message));
    EXPECT_THAT(changes_, IsEmpty());
  }
}

TEST_F(ObjectStoreTest, KeepsSpecAndStatusApartAndCountsGenerations) {
  create(workload("w"));
  patch(workload("w"), R"({"spec":{"a":1},"status":{"a":1}})");
  patch(workload("w"), R"({"metadata":{"uid":"ignored"},"spec":{"b":2},"status":{"b":2}})", true);
  patch(workload("w"), R"({"metadata":{"labels":{"c":"3"}}})");
  Json object = get(workload("w"));
  EXPECT_EQ(dump(object["spec"]) + dump(object["status"]), R"({"a":1}{"b":2})");
  EXPECT_EQ(object["metadata"]["generation"], 2);

  EXPECT_TRUE(send({0, Verb::update, workload("w"), false, dump(object)}).is_ok());
  EXPECT_TRUE(patch(workload("w"), R"({"metadata":{"finalizers":[],"generation":9}})").is_ok());
  EXPECT_TRUE(send({0, Verb::merge_patch, workload("w"), false, R"({"spec":null})"}, {.is_dry_run = true}).is_ok());
  EXPECT_TRUE(send({0, Verb::remove, workload("w")}, {.is_dry_run = true}).is_ok());
  EXPECT_EQ(get(workload("w")), object);
}

TEST_F(ObjectStoreTest, AdmissionMutatesOrRefuses) {
  admit_ = [](const ReviewRequest& request, Json& object) -> Result<> {
    if (request.old != nullptr) return fail("spec: frozen");
    object["spec"]["suspend"] = true;
    object["metadata"]["name"] = "other";
    return {};
  };
  create(job("a"));
  EXPECT_EQ(get(job("a"))["spec"]["suspend"], true);
  EXPECT_EQ(get(job("a"))["metadata"]["name"], "a");
  EXPECT_EQ(patch(job("a"), held).message, R"(Job.batch "a" is invalid: spec: frozen)");
}

TEST_F(ObjectStoreTest, FinalizersHoldAnObjectAndItsDependents) {
  create(job("a"), held);
  create(workload("w"), owned_by({job("a")}));
  EXPECT_EQ(string_at(*remove(job("a"), in_background).object, {"metadata", "deletionTimestamp"}), format_time(now_));
  EXPECT_THAT(changes_, ElementsAre("~a"));
  remove(job("a"));
  EXPECT_THAT(changes_, IsEmpty());
  EXPECT_EQ(patch(job("a"), R"({"metadata":{"finalizers":["a.b/more"]}})").status, 422);
  patch(job("a"), released);
  EXPECT_THAT(changes_, ElementsAre("-a", "-w"));
}

TEST_F(ObjectStoreTest, CollectsAnObjectWhenItsLastOwnerIsGone) {
  create(job("a"));
  create(job("b"));
  const std::string owned_by_a = owned_by({job("a")});
  create(workload("shared"), owned_by({job("a"), job("b")}));
  create(workload("child"), owned_by({workload("shared")}));
  remove(job("a"), in_background);
  EXPECT_THAT(changes_, ElementsAre("-a", "~shared"));
  remove(job("b"), in_background);
  EXPECT_THAT(changes_, ElementsAre("-b", "-shared", "-child"));
  create(job("a"));
  create(workload("late"), owned_by_a);
  EXPECT_THAT(changes_, ElementsAre("+late", "-late"));
}

TEST_F(ObjectStoreTest, OrphansOnRequestAndForJobsByDefault) {
  create(job("a"));
  create(workload("w"), owned_by({job("a")}));
  create(workload("child"), owned_by({workload("w")}));
  remove(job("a"));
  EXPECT_THAT(changes_, ElementsAre("~w", "-a"));
  remove(workload("w"), R"({"propagationPolicy":"Orphan"})");
  EXPECT_THAT(changes_, ElementsAre("~child", "-w"));
  EXPECT_FALSE(get(workload("child"))["metadata"].contains("ownerReferences"));
}

TEST_F(ObjectStoreTest, ANamespaceGoesWithItsContent) {
  create(space("lab"));
  create(space("lab2"));
  EXPECT_EQ(get(space("lab"))["metadata"]["labels"]["kubernetes.io/metadata.name"], "lab");
  create(job("a", "lab"));
  create(job("b", "lab"), held);
  create(job("c", "lab2"));
  remove(space("lab"));
  EXPECT_THAT(changes_, ElementsAre("~lab", "-a", "~b"));
  EXPECT_EQ(create(job("d", "lab")).status, 403);
  patch(job("b", "lab"), released);
  EXPECT_THAT(changes_, ElementsAre("-b", "-lab"));
  create(space("lab"));
  EXPECT_TRUE(create(job("d", "lab")).is_ok());
}

TEST_F(ObjectStoreTest, ALargeNamespaceGoesInSlices) {
  constexpr std::size_t slice = ObjectStore::most_deleted_with_namespace;
  create(space("lab"));
  for (std::size_t i = 0; i < 3 * slice + 1; ++i) create(job(std::to_string(i), "lab"));
  remove(space("lab"));
  EXPECT_EQ(changes_.size(), slice + 1);
  for (int i = 0; i < 2; ++i) {
    ASSERT_LE(store_.next_expiry().value(), now_);
    EXPECT_EQ(store_.expire(now_, slice).size(), slice);
  }
  note(store_.expire(now_, slice));
  EXPECT_THAT(changes_, ElementsAre("-99", "-lab"));
  EXPECT_EQ(store_.next_expiry(), std::nullopt);
}

TEST_F(ObjectStoreTest, ListsInPagesBySelector) {
  create(space("lab"));
  for (const char* name : {"a", "b", "c", "d"}) create(job(name), R"({"metadata":{"labels":{"team":"x"}}})");
  create(job("aa"));
  create(job("e", "lab"), R"({"metadata":{"labels":{"team":"x"}}})");
  ListRequest request{{&api::kinds::job, "team=x", "metadata.name!=b"}, "default", 2};
  const std::uint64_t version = store_.version();
  std::string names;
  do {
    const ListPage page = store_.list(request).value();
    for (const Document& item : page.items) names += string_at(*item.tree(), {"metadata", "name"});
    names += '|';
    EXPECT_EQ(page.version, version);
    request.continue_token = page.continue_token;
    remove(job("c"));
  } while (!request.continue_token.empty());
  EXPECT_EQ(names, "ac|d|");
  request.continue_token = "junk";
  EXPECT_FALSE(store_.list(request));
}

TEST_F(ObjectStoreTest, AStatusTakesASpentFinalizerWithItOnlyWhereThatIsAllowed) {
  create(workload("w"), R"({"metadata":{"finalizers":["a.b/hold","a.b/other"]}})");
  const auto spend = [&](std::string_view finalizer, bool is_allowed) {
    send({0, Verb::merge_patch, workload("w"), true, dump({{"status", {{"n", store_.version()}}}}), false, finalizer},
         {.skips_review = true, .drops_spent_finalizer = is_allowed});
  };
  spend("a.b/hold", false);
  EXPECT_EQ(get(workload("w"))["metadata"]["finalizers"].size(), 2U);
  spend("a.b/hold", true);
  EXPECT_THAT(changes_, ElementsAre("~w"));
  EXPECT_EQ(dump(get(workload("w"))["metadata"]["finalizers"]), R"(["a.b/other"])");
  remove(workload("w"));
  spend("a.b/other", true);
  EXPECT_THAT(changes_, ElementsAre("-w"));
}

TEST_F(ObjectStoreTest, ExpiresFinishedJobsAndOldEvents) {
  create({&api::kinds::event, "default", "e"});
  create(job("a"), R"({"spec":{"ttlSecondsAfterFinished":60}})");
  create(workload("w"), owned_by({job("a")}));
  EXPECT_EQ(store_.next_expiry(), now_ + 1h);
  patch(job("a"), R"({"status":{"conditions":[
    {"type":"Complete","status":"True","lastTransitionTime":"2030-01-01T00:00:10Z"}]}})",
        true);
  EXPECT_THAT(store_.expire(now_ + 69s, 10), IsEmpty());
  note(store_.expire(now_ + 2h, 1));
  EXPECT_THAT(changes_, ElementsAre("-a", "-w"));
  note(store_.expire(now_ + 2h, 1));
  EXPECT_THAT(changes_, ElementsAre("-e"));
  EXPECT_FALSE(store_.next_expiry());
}

TEST_F(ObjectStoreTest, AnEventExpiresWithItsLastStateAndANewVersionUnlessItIsHeld) {
  const auto event = [](const char* name) { return ObjectKey{&api::kinds::event, "default", name}; };
  create(event("held"), held);
  create(event("plain"), R"({"message":"\"resourceVersion\":\"1\""})");
  create(event("pointing"), R"({"involvedObject":{"resourceVersion":"1"}})");
  create(workload("w"), owned_by({event("plain")}));
  Json plain = get(event("plain"));
  const std::vector<StoreChange> changes = store_.expire(now_ + 1h, 10);
  note(changes);
  ASSERT_THAT(changes_, ElementsAre("~held", "-plain", "-pointing", "-w"));
  plain["metadata"].update({{"resourceVersion", std::to_string(changes[1].version)},
                            {"deletionTimestamp", "2030-01-01T01:00:00Z"},
                            {"deletionGracePeriodSeconds", 0},
                            {"generation", 2}});
  EXPECT_EQ(*changes[1].change.document->tree(), plain);
  EXPECT_EQ(string_at(*changes[2].change.document->tree(), {"involvedObject", "resourceVersion"}), "1");
  for (std::size_t i = 0; i < changes.size(); ++i)
    EXPECT_EQ(version_of(*changes[i].change.document->tree()), store_.version() - 3 + i);
}

TEST_F(ObjectStoreTest, TheOldestEventsGoEarlyWhenThereAreTooMany) {
  const auto add = [&](std::size_t number) {
    ObjectLoader loader(store_);
    const api::ObjectKey key{&api::kinds::event, "default", std::to_string(number)};
    loader.add({.key = key, .expires_at = now_ + 1h + Duration(number)}, {key, R"({"metadata":{}})", ""});
    std::move(loader).finish(store_.version());
  };
  for (std::size_t number = 0; number < ObjectStore::most_events; ++number) add(number);
  EXPECT_THAT(store_.expire(now_, 2), IsEmpty());
  add(ObjectStore::most_events);
  EXPECT_LE(store_.next_expiry().value(), now_);
  note(store_.expire(now_, 2));
  EXPECT_THAT(changes_, ElementsAre("-0", "-1"));
  EXPECT_GT(store_.next_expiry().value(), now_);
}

TEST_F(ObjectStoreTest, ObjectsThatAreLoadedInAnyOrderAreListedInOrderAndGoWithTheirOwners) {
  constexpr int count = 12'000;  // Enough to be sorted on another thread.
  ObjectLoader loader(store_);
  const auto load = [&](const api::ObjectKey& key, const std::vector<std::string>& owners, bool expires) {
    Json metadata = {{"name", key.name}, {"uid", key.name}};
    for (const std::string& owner : owners)
      metadata["ownerReferences"].push_back(
          {{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", owner}, {"uid", owner}});
    loader.add({key, "", key.name, owners, expires ? std::optional(now_ + 1h) : std::nullopt},
               {key, dump({{"metadata", metadata}}), key.name});
  };
  for (int i = 0; i < count; ++i) {
    const std::string number = std::to_string(i * 7919 % count);
    load(job("j" + number), {}, i % 10 == 0);
    load(workload("w" + number), {"j" + number}, false);
  }
  load(workload("shared"), {"j0", "j1"}, false);
  std::move(loader).finish(500);
  EXPECT_EQ(store_.version(), 500);
  for (const api::Kind* kind : {&api::kinds::job, &api::kinds::workload})
    EXPECT_TRUE(std::ranges::is_sorted(store_.list({{kind}}).value().items, {}, &Document::id));
  EXPECT_EQ(store_.count(api::kinds::job), count);

  note(store_.apply({.verb = Verb::remove, .key = job("j1"), .body = R"({"propagationPolicy":"Background"})"}, now_)
           .changes);
  EXPECT_FALSE(store_.find(workload("w1")));
  EXPECT_TRUE(store_.find(workload("shared")));
  note(store_.expire(now_ + 1h, count));
  EXPECT_FALSE(store_.find(workload("shared")));
  EXPECT_EQ(store_.count(api::kinds::workload), count - count / 10 - 1);
}

}  // namespace
}  // namespace berth::control
