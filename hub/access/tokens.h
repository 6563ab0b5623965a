#pragma once

#include <vector>

#include "hub/access/records.h"
#include "hub/access/roles.h"

namespace berth::access {

/// A credential for automation. Its name is unique within its grant's namespace.
struct Token {
  std::string name;
  Grant grant;
  std::string created_by;
  Time created_at;
  Time expires_at;
  bool is_revoked = false;
};

[[nodiscard]] Json json_of(const Token& token);

/// An embedded hub's tokens, known by their digests alone. A change holds at once, and its `done` runs when it is
/// durable.
class Tokens {
 public:
  explicit Tokens(Save save) : save_(std::move(save)) {}

  void load(const Values& values);
  /// With the revoked ones, so that laying these over an older backup revokes them there too.
  [[nodiscard]] Values values() const;

  /// Those that are not revoked, by namespace and name. One that has expired is kept for a month, to say so.
  [[nodiscard]] std::vector<Token> all() const;
  /// The error says why the secret is not accepted.
  [[nodiscard]] Result<kube::User> holder_of(std::string_view secret, Time now) const;
  [[nodiscard]] bool knows(std::string_view secret) const { return tokens_.contains(digest_of(secret)); }

  void add(std::string_view secret, const Token& token, system::Task done);
  void revoke(const std::string& namespace_, const std::string& name, system::Task done);

 private:
  Save save_;
  std::map<std::string, Token> tokens_;
};

}  // namespace berth::access
