#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/control/webhooks/review.h"
#include "common/control/webhooks/user_review.h"
#include "hub/rest/backend.h"
#include "storage/home/embedded_home.h"

namespace berth::rest {

struct EmbeddedSettings {
  /// It may do everything.
  std::string admin_token;
  /// Does what the webhooks do: changes the object, and says what is wrong with it. `old` is null on a create.
  std::function<control::Findings(const api::Kind&, Json& object, const Json* old, const control::Writer&)> review;
  /// Whether `review` may be called yet.
  std::function<bool()> is_ready;
  /// With this many writes waiting for the disk, further ones are turned away.
  std::size_t most_backlog = 20'000;
  /// Likewise with this many jobs stored, or Workloads, which bounds the hub's memory.
  std::size_t most_jobs = 2'000'000;
  /// What a user may do, by their roles.
  std::function<bool(const kube::User&, const kube::Access&)> allows;
  std::vector<const api::Kind*> job_kinds = {&api::kinds::job};
  /// As for `parse_route`.
  std::vector<const api::Kind*> further_kinds;
};

/// The embedded home, served as an API server would serve it. Writes that come by REST are reviewed; those made
/// through `home` are not. The committer must outlive it.
class EmbeddedBackend final : public Backend {
 public:
  [[nodiscard]] static Result<std::unique_ptr<EmbeddedBackend>> open(system::EventLoop& loop,
                                                                     storage::Committer& committer,
                                                                     EmbeddedSettings settings);

  [[nodiscard]] control::Home& home() { return *home_; }

  void serve(const Call& call, const Route& route, const Known& known) override;
  bool serve_other(const Call& call, const Known& known) override;
  void identify(const Call& call, const Known& known, std::function<void(const kube::User&)> done) override;
  void authorize(const Call& call, const kube::User& user, const std::vector<kube::Access>& rights,
                 std::function<void(const std::vector<bool>&)> done) override;
  void create(const Call& call, const kube::User& user, const api::ObjectKey& key, std::string body,
              std::function<void(control::WriteResult)> done) override;

 private:
  EmbeddedBackend(system::EventLoop& loop, storage::Committer& committer, EmbeddedSettings settings)
      : loop_(loop), committer_(committer), settings_(std::move(settings)) {}

  /// Both answer the call if it cannot be served.
  [[nodiscard]] Known caller_of(const Call& call, const Known& known) const;
  [[nodiscard]] bool is_able(const Call& call) const;
  [[nodiscard]] Result<> admit(const control::ReviewRequest& request, Json& object);
  void list(const Call& call, const Route& route);
  void watch(const Call& call, const Route& route);
  void write(const Call& call, const Route& route, control::Verb verb, const kube::User& user);
  /// A patch of any type as a merge patch, in the route's version.
  [[nodiscard]] Result<std::string> merge_patch_of(const Call& call, const Route& route) const;
  /// The body in the stored version.
  [[nodiscard]] Result<std::string> converted_body(const std::string& given, const Route& route,
                                                   control::Verb verb) const;

  system::EventLoop& loop_;
  storage::Committer& committer_;
  EmbeddedSettings settings_;
  std::unique_ptr<storage::EmbeddedHome> home_;
  /// Of the write under way: the store itself passes on only a message.
  control::Findings findings_;
  /// Likewise.
  kube::User writer_;
};

}  // namespace berth::rest
