#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/api/kinds.h"
#include "common/kube/client.h"
#include "common/runtime/command_line.h"

namespace berth::cli {

/// How to reach the hub. What is left empty comes from the environment, and then from a kubeconfig.
struct Connection {
  std::string hub;
  std::string token;
  std::string token_file;
  std::string ca_file;
  std::string kubeconfig;
  std::string hub_namespace = "berth-system";

  void declare(runtime::Flags flags);
};

/// Calls the hub's REST API and waits for the answers, running the loop meanwhile.
class HubClient {
 public:
  [[nodiscard]] static Result<HubClient> connect(system::EventLoop& loop, Connection connection);

  /// Waits a little for a hub that is busy or starting, where asking again can do no harm.
  [[nodiscard]] Result<net::Response> call(net::Request request);
  /// Several at a time; the answers are in the order of the requests.
  [[nodiscard]] std::vector<Result<net::Response>> call_all(const std::vector<net::Request>& requests);
  /// The body of a successful answer.
  [[nodiscard]] Result<Json> fetch(net::Request request);
  /// Every page of a collection.
  [[nodiscard]] Result<std::vector<Json>> list(const api::ObjectKey& collection, const std::string& selector = "");

 private:
  explicit HubClient(std::unique_ptr<kube::Client> client) : client_(std::move(client)) {}

  std::unique_ptr<kube::Client> client_;
};

/// The escaped URL path of an object or collection.
[[nodiscard]] std::string url_of(const api::ObjectKey& key);

}  // namespace berth::cli
