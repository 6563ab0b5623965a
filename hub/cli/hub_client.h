#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/api/kinds.h"
#include "common/kube/client.h"
#include "common/runtime/command_line.h"
#include "hub/cli/login/saved_login.h"
#include "hub/cli/outcome.h"

namespace berth::cli {

/// How to reach the hub. What is left empty comes from the environment, then from `berthctl login`, and then from a
/// kubeconfig.
struct Connection {
  std::string hub;
  std::string token;
  std::string token_file;
  std::string ca_file;
  std::string kubeconfig;
  std::string context;
  std::string hub_namespace = "berth-system";

  void declare(runtime::Flags flags);
  [[nodiscard]] bool names_a_hub() const;
};

/// Calls the hub's REST API and waits for the answers, running the loop meanwhile.
class HubClient {
 public:
  /// Unless a hub is named, it is found by the kubeconfig: through the API server where that passes calls on to it, and
  /// otherwise at the address that it has published there.
  [[nodiscard]] static Outcome<HubClient> connect(system::EventLoop& loop, Connection connection);
  /// To the kubeconfig's API server itself.
  [[nodiscard]] static Outcome<HubClient> connect_to_cluster(system::EventLoop& loop, const Connection& connection);
  /// To the hub of a login, with its token if it has one.
  [[nodiscard]] static Outcome<HubClient> connect_as(system::EventLoop& loop, const Login& login);

  [[nodiscard]] kube::Client& client() { return *client_; }
  [[nodiscard]] const std::string& usual_namespace() const { return usual_namespace_; }

  /// Waits a little for a hub that is busy or starting, where asking again can do no harm.
  [[nodiscard]] Result<net::Response> call(net::Request request);
  /// Several at a time; the answers are in the order of the requests.
  [[nodiscard]] std::vector<Result<net::Response>> call_all(const std::vector<net::Request>& requests);
  /// The body of a successful answer.
  [[nodiscard]] Result<Json> fetch(net::Request request);
  /// Likewise, with the exit code for a failure.
  [[nodiscard]] Outcome<Json> ask(net::Request request);
  /// Gives each line of a successful answer, however long it takes, and returns at its end.
  [[nodiscard]] Outcome<net::Response> stream(net::Request request, kube::Client::OnLine on_line);
  /// Returns at once. Lines come while the client waits for anything else.
  [[nodiscard]] system::Subscription open_stream(net::Request request, kube::Client::OnLine on_line,
                                                 std::function<void(Outcome<net::Response>)> done);
  /// Opens a stream into a job's pod, and returns at once.
  [[nodiscard]] system::Subscription dial(const std::string& target,
                                          std::function<void(Outcome<std::shared_ptr<net::Channel>>)> done);
  void pause(Duration duration);
  /// Every page of a collection.
  [[nodiscard]] Result<std::vector<Json>> list(const api::ObjectKey& collection, const std::string& selector = "",
                                               const std::string& field_selector = "");

 private:
  explicit HubClient(std::unique_ptr<kube::Client> client) : client_(std::move(client)) {}

  [[nodiscard]] static Outcome<HubClient> create(system::EventLoop& loop, kube::Config config);
  /// No kubeconfig says how to reach the hub itself, so the environment decides on a proxy.
  [[nodiscard]] static Outcome<HubClient> create_for_hub(system::EventLoop& loop, kube::Config config);
  [[nodiscard]] static Outcome<HubClient> discover(system::EventLoop& loop, const Connection& connection);
  [[nodiscard]] Result<net::Response> call_once(net::Request request);
  [[nodiscard]] net::Request routed(net::Request request) const;

  std::unique_ptr<kube::Client> client_;
  /// Goes before Berth's own routes.
  std::string prefix_;
  std::string usual_namespace_ = "default";
};

/// Whether two values of `--hub` name the same one.
[[nodiscard]] bool is_same_hub(const std::string& one, const std::string& other);
[[nodiscard]] Exit exit_for_status(int http_status);
[[nodiscard]] Exit exit_for(const Result<net::Response>& refusal);
/// With what it owns, and only if it is still the object with that UID.
[[nodiscard]] net::Request deletion_of(std::string path, const std::string& uid);
/// The escaped URL path of an object or collection.
[[nodiscard]] std::string url_of(const api::ObjectKey& key);

}  // namespace berth::cli
