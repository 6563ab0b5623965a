#pragma once

#include <string>

#include "common/kube/serving/api_services.h"

namespace berth::runtime {

/// Has the API server pass calls on to a program for as long as one of its replicas runs. The leader registers the
/// APIServices, and the last replica to stop withdraws them. After a crash, that falls to the chart's watchdog.
class Aggregation {
 public:
  /// `program` is the name label of the replicas' pods, which are in the Service's namespace.
  Aggregation(kube::Client& client, const kube::ApiServiceSettings& settings, std::string program);

  void set_bundle(const std::string& pem);
  void lead();
  /// `done` is called within a few seconds, whatever the API server does.
  void stop(system::Task done);

 private:
  void register_if_due();
  void finish();

  kube::Client& client_;
  std::string namespace_;
  std::string program_;
  kube::ApiServices services_;
  std::string bundle_;
  bool is_leading_ = false;
  bool is_stopping_ = false;
  system::Task on_stopped_;
  system::Timer patience_;
  system::Lifetime lifetime_;
};

}  // namespace berth::runtime
