#pragma once

#include <memory>
#include <optional>

#include "hub/access/team_api.h"
#include "hub/sign_in/flows.h"

namespace berth::sign_in {

/// Lets in the callers whose credential is the hub's own: a session, or a token for automation. It keeps their calls
/// open only for as long as they would be let in again.
class Gate {
 public:
  struct Settings {
    Options options;
    std::string external_url;
    /// On Kubernetes, RBAC and ServiceAccounts do the work of roles and tokens.
    bool is_embedded = false;
    access::Save save;
  };

  [[nodiscard]] static Result<std::unique_ptr<Gate>> create(system::EventLoop& loop, Settings settings);

  /// Once, before any call.
  void load(const access::Values& values);
  /// To be laid over a backup that is restored, so that it brings back nothing that has been ended or revoked.
  [[nodiscard]] access::Values values_over_backup() const;

  /// The session or token that a call comes with, good or not. Empty if it has none of the hub's.
  [[nodiscard]] static std::string credential_of(const net::Exchange& call);
  /// For a call with such a credential. Answers it if that is not accepted.
  void identify(const access::Call& call, std::function<void(const kube::User&)> known);
  /// By the roles of an embedded hub.
  [[nodiscard]] bool allows(const kube::User& user, const kube::Access& access) const {
    return bindings_.allows(user, access);
  }
  void note_deleted(const std::string& namespace_) { team_api_.dissolve(namespace_); }

  /// The routes for signing in and out, which take callers that are not known.
  [[nodiscard]] static bool is_entrance(std::string_view path);
  void serve_entrance(const access::Call& call);
  /// The routes for managing roles, tokens and sessions. False if the path is none of them.
  bool serve(const access::Request& request, const std::string& path);

 private:
  Gate(system::EventLoop& loop, const Settings& settings, std::string origin, std::unique_ptr<Provider> provider);

  /// Answers the call if it is forged.
  [[nodiscard]] bool is_genuine(const access::Call& call) const;
  [[nodiscard]] Result<kube::User> holder_of(const std::string& secret, Medium medium) const;
  void admit(const access::Call& call, const std::function<void(const kube::User&)>& known);
  void sign_out(const access::Call& call);
  void sign_user_out(const access::Request& request);

  bool is_embedded_;
  /// Empty if nobody can sign in. The provider and the flows are then absent.
  std::string origin_;
  std::unique_ptr<Provider> provider_;
  Sessions sessions_;
  std::optional<Flows> flows_;
  access::Bindings bindings_;
  access::Tokens tokens_;
  access::OpenCalls open_calls_;
  access::TeamApi team_api_;
};

}  // namespace berth::sign_in
