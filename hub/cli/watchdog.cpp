#include "hub/cli/watchdog.h"

#include <csignal>

#include "common/system/log.h"

namespace berth::cli {

Outcome<> watch_over(HubClient& cluster, kube::ApiServiceSettings settings, const std::string& namespace_) {
  if (namespace_.empty() || settings.service.empty() || settings.names.empty())
    return fail_with(Exit::usage, "give --namespace, --service and at least one --api-service");
  settings.namespace_ = namespace_;
  log::configure({log::Level::info, log::Format::json});
  system::EventLoop& loop = cluster.client().loop();
  for (const int signal : {SIGTERM, SIGINT}) loop.on_signal(signal, [&loop] { loop.stop(); });
  log::info("watching", {{"service", settings.service}});
  const kube::ApiServices services(cluster.client(), std::move(settings));
  loop.run();
  return {};
}

}  // namespace berth::cli
