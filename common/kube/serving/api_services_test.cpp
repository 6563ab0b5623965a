#include "common/kube/serving/api_services.h"

#include "common/kube/testing.h"

namespace berth::kube {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// An API server with one APIService, or none, and the owner.
class Registering : public FakeServer {
 protected:
  Registering() {
    serve_ = [this](const Call& call) {
      const bool is_for_service = call->path.contains("apiservices");
      if (call->request.method != "GET") {
        seen_.push_back(call->request.method);
        call->respond({200, {}, "{}"});
        call->request.method == "DELETE" ? publish("DELETED") : store(json(call->request.body));
      } else if (call->parameter("watch") == "true") {
        call->begin_stream(200, {});
        (is_for_service ? watch_ : owner_watch_) = call;
      } else {
        Json list = json(R"({"metadata":{"resourceVersion":"1"},"items":[]})");
        if (!is_for_service) list["items"].push_back(json(R"({"metadata":{"name":"berth-hub","uid":"owner"}})"));
        call->respond({200, {}, dump(list)});
      }
    };
  }
  void start(Duration patience) {
    services_.emplace(*client_,
                      ApiServiceSettings{{"v1.api.berth.dev"}, "berth", "door", 8082, "berth-hub", patience, quick});
    await([&] { return watch_ != nullptr; });
  }
  void publish(std::string_view type) {
    stored_["metadata"]["resourceVersion"] = std::to_string(++version_);
    watch_->write(dump({{"type", type}, {"object", stored_}}) + '\n');
  }
  void store(Json service, std::string_view availability = "False") {
    stored_ = std::move(service);
    stored_["metadata"]["name"] = "v1.api.berth.dev";
    stored_["status"]["conditions"] = Json::array({{{"type", "Available"}, {"status", availability}}});
    publish("MODIFIED");
  }
  static Json leading_to(std::string_view service) {
    return {{"spec", {{"service", {{"namespace", "berth"}, {"name", service}}}}}};
  }
  /// The writes of the next while.
  std::vector<std::string> writes_within(Duration time) {
    loop_.run_until([] { return false; }, time);
    return std::exchange(seen_, {});
  }

  Json stored_;
  int version_ = 1;
  Call watch_;
  Call owner_watch_;
  std::optional<ApiServices> services_;
};

TEST_F(Registering, RegistersWithItsOwnerAndWithdrawsAtTheEnd) {
  start(1h);
  services_->register_with("pem");
  EXPECT_EQ(take_seen(1).front(), "PATCH");
  EXPECT_EQ(stored_["spec"], json(R"({"group":"api.berth.dev","version":"v1","groupPriorityMinimum":100,
      "versionPriority":200,"service":{"namespace":"berth","name":"door","port":8082},"caBundle":"cGVt"})"));
  EXPECT_EQ(stored_["metadata"]["ownerReferences"][0]["uid"], "owner");
  store(stored_, "True");
  writes_within(100ms);
  EXPECT_THAT(writes_within(100ms), IsEmpty());

  publish("DELETED");
  EXPECT_EQ(take_seen(1).front(), "PATCH");
  writes_within(100ms);
  bool is_withdrawn = false;
  services_->withdraw([&] { is_withdrawn = true; });
  await([&] { return is_withdrawn; });
  EXPECT_THAT(writes_within(100ms), ElementsAre("DELETE"));
}

TEST_F(Registering, AWatchdogDeletesOnlyWhatIsOursAndUnavailable) {
  start(50ms);
  store(leading_to("door"), "True");
  EXPECT_THAT(writes_within(200ms), IsEmpty());
  store(leading_to("another"));
  EXPECT_THAT(writes_within(200ms), IsEmpty());
  store(leading_to("door"));
  EXPECT_EQ(take_seen(1).front(), "DELETE");
}

TEST_F(Registering, OneThatCannotBeReachedIsWithdrawnAndTriedAgainLater) {
  start(100ms);
  services_->register_with("pem");
  await([&] { return std::ranges::count(seen_, "DELETE") > 0 && seen_.back() == "PATCH"; });
  EXPECT_EQ(seen_.front(), "PATCH");
}

TEST_F(Registering, AnothersIsTakenOverOnlyOnceItFails) {
  start(1h);
  store(leading_to("kueue"), "True");
  writes_within(100ms);
  services_->register_with("pem");
  EXPECT_THAT(writes_within(200ms), IsEmpty());
  store(leading_to("kueue"));
  EXPECT_EQ(take_seen(1).front(), "PATCH");
}

}  // namespace
}  // namespace berth::kube
