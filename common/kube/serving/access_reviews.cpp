#include "common/kube/serving/access_reviews.h"

#include <nlohmann/json.hpp>

#include "common/net/tls/crypto.h"

namespace berth::kube {
namespace {

constexpr std::size_t max_answers = 4096;
/// Reviews share the client's rate limit with the real work, which a flood of bad tokens must not starve.
constexpr std::size_t max_open_questions = 256;
/// Together these stay within the ten seconds that the API server gives a webhook.
constexpr int most_tries = 3;
constexpr Duration longest_pause = std::chrono::seconds(4);

std::vector<std::string> strings_of(const Json& list) {
  std::vector<std::string> strings;
  for (const Json& item : array_at(list, {})) strings.push_back(string_at(item, {}));
  return strings;
}

std::optional<User> user_of(const Json& status) {
  if (!bool_at(status, {"authenticated"}).value_or(false)) return std::nullopt;
  const Json& info = at(status, {"user"});
  User user{string_at(info, {"username"}), string_at(info, {"uid"}), strings_of(at(info, {"groups"}))};
  for (const auto& extra : at(info, {"extra"}).items()) user.extra[extra.key()] = strings_of(extra.value());
  return user;
}

}  // namespace

void AccessReviews::authenticate(const std::string& token,
                                 std::move_only_function<void(Result<std::optional<User>>)> done) {
  if (token.empty()) {
    return client_.loop().post(lifetime_.guard([done = std::move(done)]() mutable { done(std::optional<User>()); }));
  }
  const Json body = {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenReview"}, {"spec", {{"token", token}}}};
  review("/apis/authentication.k8s.io/v1/tokenreviews", dump(body),
         [done = std::move(done)](const Result<Json>& status) mutable {
           if (!status) return done(fail("cannot review a token: " + status.error().message));
           done(user_of(*status));
         });
}

void AccessReviews::authorize(const User& user, const Access& access,
                              std::move_only_function<void(Result<Decision>)> done) {
  Json spec = {{"user", user.name}, {"uid", user.uid}, {"groups", user.groups}, {"extra", user.extra}};
  if (access.path.empty()) {
    spec["resourceAttributes"] = {{"verb", access.verb},
                                  {"group", access.group},
                                  {"resource", access.resource},
                                  {"subresource", access.subresource},
                                  {"namespace", access.namespace_},
                                  {"name", access.name}};
  } else {
    spec["nonResourceAttributes"] = {{"verb", access.verb}, {"path", access.path}};
  }
  const Json body = {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SubjectAccessReview"}, {"spec", spec}};
  review("/apis/authorization.k8s.io/v1/subjectaccessreviews", dump(body),
         [done = std::move(done)](const Result<Json>& status) mutable {
           if (!status) return done(fail("cannot review access: " + status.error().message));
           done(Decision{bool_at(*status, {"allowed"}).value_or(false), string_at(*status, {"reason"})});
         });
}

void AccessReviews::review(std::string path, std::string body, OnStatus done) {
  const auto answer_with = [&](Result<Json> status) {
    client_.loop().post(
        lifetime_.guard([done = std::move(done), status = std::move(status)]() mutable { done(status); }));
  };
  const std::string digest = net::sha256(body);
  if (const auto kept = answers_.find(digest); kept != answers_.end() && system::uptime() < kept->second.good_until) {
    return answer_with(*kept->second.status);
  }
  const bool is_asked = asking_.contains(digest);
  if (!is_asked && asking_.size() >= max_open_questions) return answer_with(fail("too many reviews are under way"));
  asking_[digest].push_back(std::move(done));
  if (!is_asked) ask(digest, {"POST", std::move(path), {}, std::move(body)}, most_tries);
}

void AccessReviews::ask(const std::string& digest, const net::Request& request, int tries_left) {
  client_.send(request, lifetime_.guard([=, this](const Result<net::Response>& response) {
    const bool is_put_off =
        response && (response->status == 429 || (response->status >= 500 && retry_after(*response) > Duration()));
    if (!is_put_off || tries_left == 1 || retry_after(*response) > longest_pause) return finish(digest, response);
    client_.loop().after(retry_after(*response), lifetime_.guard([=, this] { ask(digest, request, tries_left - 1); }));
  }));
}

void AccessReviews::finish(const std::string& digest, const Result<net::Response>& response) {
  Result<Json> status = json_of(response);
  if (status) {
    status = Json(at(*status, {"status"}));
    // Digests are as good as random, and so is the choice of the answer to forget.
    if (answers_.size() >= max_answers) {
      const auto next = answers_.lower_bound(digest);
      answers_.erase(next == answers_.end() ? answers_.begin() : next);
    }
    answers_[digest] = {std::make_shared<const Json>(*status), system::uptime() + keep_for_};
  }
  auto waiting = asking_.extract(digest);
  for (OnStatus& done : waiting.mapped()) done(status);
}

}  // namespace berth::kube
