#pragma once

#include <span>

#include "hub/access/bindings.h"
#include "hub/access/open_calls.h"
#include "hub/access/request.h"
#include "hub/access/tokens.h"

namespace berth::access {

/// What the names of signed-in users and their groups begin with.
struct Prefixes {
  std::string user;
  std::string group;
};

/// The routes by which an embedded hub's admins manage roles and tokens.
class TeamApi {
 public:
  /// All three must outlive it.
  TeamApi(Bindings& bindings, Tokens& tokens, OpenCalls& open_calls, Prefixes prefixes)
      : bindings_(bindings), tokens_(tokens), open_calls_(open_calls), prefixes_(std::move(prefixes)) {}

  [[nodiscard]] static bool has_route(std::string_view path);
  /// At a path that it has.
  void serve(const Request& request, std::string_view path);
  /// Revokes the roles and tokens of a namespace that is gone, since the next of that name may be another team's.
  void dissolve(const std::string& namespace_);

 private:
  struct Operation {
    std::string_view method;
    std::string_view path;
    void (TeamApi::*serve)(const Request&, const Json& body);
  };
  [[nodiscard]] static std::span<const Operation> operations();

  void list_roles(const Request& request, const Json& body);
  void grant_role(const Request& request, const Json& body);
  void revoke_role(const Request& request, const Json& body);
  void list_tokens(const Request& request, const Json& body);
  void create_token(const Request& request, const Json& body);
  void revoke_token(const Request& request, const Json& body);

  Bindings& bindings_;
  Tokens& tokens_;
  OpenCalls& open_calls_;
  Prefixes prefixes_;
};

}  // namespace berth::access
