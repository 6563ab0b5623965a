#include "common/kube/serving/api_services.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/json/patch.h"
#include "common/kube/kinds.h"
#include "common/net/tls/crypto.h"
#include "common/system/log.h"

namespace berth::kube {
namespace {

/// Long enough for the namespace controller, which tries again once a minute, to find the way clear.
constexpr int longest_pause_in_patiences = 20;

bool is_available(const Json& api_service) {
  return std::ranges::any_of(array_at(api_service, {"status", "conditions"}), [](const Json& condition) {
    return string_at(condition, {"type"}) == "Available" && string_at(condition, {"status"}) == "True";
  });
}

}  // namespace

class ApiServices::Registration {
 public:
  Registration(ApiServices& all, const std::string& name)
      : all_(all),
        settings_(all.settings_),
        key_{&kinds::api_service, "", name},
        retries_(settings_.watch.first_retry, settings_.watch.longest_retry),
        pauses_(settings_.patience, settings_.patience * longest_pause_in_patiences),
        timer_(all.client_.loop()),
        patience_timer_(all.client_.loop()),
        watcher_(all.client_, {key_.kind, "", "metadata.name=" + name}, settings_.watch,
                 std::bind_front(&Registration::notice, this), [this](const control::Listed&) { review(); }) {}

  void review() {
    if (all_.bundle_.empty() || all_.owner_uid_.empty() || !watcher_.has_listed() || is_writing_ || timer_.is_pending())
      return;
    if (!object_.is_null() && !is_ours() && is_available(object_)) return;
    const Json wanted = manifest();
    Json applied = object_;
    api::apply_merge_patch(applied, wanted);
    if (applied == object_) return retries_.reset();
    is_writing_ = true;
    all_.client_.send({"PATCH",
                       api::path_of(key_) + "?fieldManager=berth&force=true",
                       {{"Content-Type", "application/apply-patch+yaml"}},
                       dump(wanted)},
                      lifetime_.guard(std::bind_front(&Registration::on_applied, this)));
  }

  void remove(system::Task done) {
    if (!is_ours() && !is_writing_) return done();
    all_.client_.send({"DELETE", api::path_of(key_)},
                      lifetime_.guard([this, done = std::move(done)](const Result<net::Response>& response) mutable {
                        if (!response || (!response->is_ok() && response->status != 404)) {
                          log::warning("cannot withdraw an APIService",
                                       {{"name", key_.name}, {"error", failure_message(response)}});
                        }
                        done();
                      }));
  }

 private:
  [[nodiscard]] bool is_ours() const {
    const Json& service = at(object_, {"spec", "service"});
    return string_at(service, {"namespace"}) == settings_.namespace_ &&
           string_at(service, {"name"}) == settings_.service;
  }

  [[nodiscard]] Json manifest() const {
    const std::size_t dot = key_.name.find('.');
    const std::string version = key_.name.substr(0, dot);
    const Json owner = {{"apiVersion", kinds::validating_webhooks.api_version()},
                        {"kind", kinds::validating_webhooks.name},
                        {"name", settings_.owner},
                        {"uid", all_.owner_uid_}};
    Json wanted = {{"apiVersion", key_.kind->api_version()}, {"kind", key_.kind->name}};
    wanted["metadata"] = {{"name", key_.name}, {"ownerReferences", Json::array({owner})}};
    wanted["spec"] = {
        {"group", key_.name.substr(dot + 1)},
        {"version", version},
        {"groupPriorityMinimum", 100},
        {"versionPriority", version == "v1beta1" ? 100 : 200},
        {"service", {{"namespace", settings_.namespace_}, {"name", settings_.service}, {"port", settings_.port}}},
        {"caBundle", all_.bundle_}};
    // It cannot stand beside a bundle, and reads back as absent when it is false.
    if (bool_at(object_, {"spec", "insecureSkipTLSVerify"}) == true) wanted["spec"]["insecureSkipTLSVerify"] = false;
    return wanted;
  }

  void notice(const control::Change& change) {
    const bool was_failing = patience_timer_.is_pending();
    object_ = change.is_removal ? Json() : *change.object;
    const bool is_failing = is_ours() && !is_available(object_);
    if (is_ours() && !is_failing) pauses_.reset();
    if (!is_failing) patience_timer_.cancel();
    if (is_failing && !was_failing) await_availability();
    if (change.is_removal && was_failing) timer_.start(pauses_.next(), [this] { review(); });
    review();
  }

  void await_availability() {
    patience_timer_.start(settings_.patience, [this] {
      await_availability();
      // What the watch last showed may be old by now.
      if (!watcher_.trouble().empty()) return;
      const Json& conditions = array_at(object_, {"status", "conditions"});
      log::warning("withdrawing an APIService that does not answer, as it keeps namespaces from being deleted",
                   {{"name", key_.name}, {"reason", conditions.empty() ? "" : string_at(conditions[0], {"message"})}});
      remove([] {});
    });
  }

  void on_applied(const Result<net::Response>& response) {
    is_writing_ = false;
    // The watch brings the result. Looking again before that would only write the same once more.
    timer_.start(retries_.next(), [this] { review(); });
    if (response && response->is_ok()) {
      failure_.clear();
      return log::info("registered an APIService", {{"name", key_.name}});
    }
    if (const std::string why = failure_message(response); std::exchange(failure_, why) != why)
      log::warning("cannot register an APIService; trying again", {{"name", key_.name}, {"error", why}});
  }

  ApiServices& all_;
  const ApiServiceSettings& settings_;
  api::ObjectKey key_;
  /// As the watch last showed it; null if there is none.
  Json object_;
  std::string failure_;
  bool is_writing_ = false;
  system::Backoff retries_;
  system::Backoff pauses_;
  /// Nothing is registered while this runs.
  system::Timer timer_;
  /// Runs while the APIService is ours and unavailable.
  system::Timer patience_timer_;
  Watcher watcher_;
  system::Lifetime lifetime_;
};

ApiServices::ApiServices(Client& client, ApiServiceSettings settings)
    : client_(client), settings_(std::move(settings)) {
  for (const std::string& name : settings_.names) registrations_.push_back(std::make_unique<Registration>(*this, name));
}

ApiServices::~ApiServices() = default;

void ApiServices::register_with(const std::string& pem) {
  bundle_ = net::to_base64(pem);
  if (owner_watcher_) return review_all();
  WatchOptions options = settings_.watch;
  options.is_metadata_only = true;
  owner_watcher_.emplace(
      client_, control::Watch{&kinds::validating_webhooks, "", "metadata.name=" + settings_.owner}, std::move(options),
      [this](const control::Change& change) {
        owner_uid_ = change.is_removal ? "" : string_at(*change.object, {"metadata", "uid"});
        review_all();
      },
      nullptr);
}

void ApiServices::review_all() {
  for (const auto& registration : registrations_) registration->review();
}

void ApiServices::withdraw(system::Task done) {
  bundle_.clear();
  const auto awaited =
      std::make_shared<std::pair<std::size_t, system::Task>>(registrations_.size() + 1, std::move(done));
  const auto settle = [awaited] {
    if (--awaited->first == 0) awaited->second();
  };
  for (const auto& registration : registrations_) registration->remove(settle);
  settle();
}

}  // namespace berth::kube
