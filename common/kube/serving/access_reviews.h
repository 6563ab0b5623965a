#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/kube/client.h"

namespace berth::kube {

struct User {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;
};

/// Something to be done, in the terms of RBAC.
struct Access {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  /// Empty for all namespaces.
  std::string namespace_;
  std::string name;
  /// Instead of a resource, a path such as `/metrics`.
  std::string path;
};

struct Decision {
  bool is_allowed = false;
  std::string reason;
};

/// Asks the API server who a token belongs to and what a user may do. Answers, refusals too, are kept for `keep_for`.
/// An error means that the server gave no answer, and is not kept. Callbacks never run inside the call.
class AccessReviews {
 public:
  explicit AccessReviews(Client& client, Duration keep_for = std::chrono::seconds(10))
      : client_(client), keep_for_(keep_for) {}

  /// No user if the token is not valid.
  void authenticate(const std::string& token, std::move_only_function<void(Result<std::optional<User>>)> done);
  void authorize(const User& user, const Access& access, std::move_only_function<void(Result<Decision>)> done);

 private:
  using OnStatus = std::move_only_function<void(const Result<Json>&)>;
  struct Answer {
    std::shared_ptr<const Json> status;
    Duration good_until{};
  };

  void review(std::string path, std::string body, OnStatus done);
  void ask(const std::string& digest, const net::Request& request, int tries_left);
  void finish(const std::string& digest, const Result<net::Response>& response);

  Client& client_;
  Duration keep_for_;
  /// Both by the digest of the question, so that no token is kept.
  std::map<std::string, Answer> answers_;
  std::map<std::string, std::vector<OnStatus>> asking_;
  system::Lifetime lifetime_;
};

}  // namespace berth::kube
