#include "common/control/provisioning/provisioning_request.h"

#include <gtest/gtest.h>

namespace berth::control {
namespace {

using api::CheckState;

api::AdmissionCheckState judged(const char* condition, std::int32_t retries = 0, bool is_admitted = false) {
  const Json request = {{"status", {{"conditions", {{{"type", condition}, {"status", "True"}, {"message", "why"}}}}}}};
  api::AdmissionCheckState check{.name = "nodes", .state = is_admitted ? CheckState::ready : CheckState::pending};
  check.retry_count = retries;
  return judge(check, request, {}, {}, is_admitted);
}

TEST(ProvisioningRequest, TheCheckPassesOnlyOnceTheNodesAreThere) {
  EXPECT_EQ(judged("Accepted").state, CheckState::pending);
  EXPECT_EQ(judged("Provisioned").state, CheckState::ready);
}

TEST(ProvisioningRequest, AFailureIsRetriedAfterEverLongerPausesUntilTheLimit) {
  EXPECT_EQ(judged("Failed").state, CheckState::retry);
  EXPECT_EQ(judged("Failed").requeue_after_seconds, 60);
  EXPECT_EQ(judged("Failed", 2).requeue_after_seconds, 240);
  EXPECT_EQ(judged("Failed", 3).state, CheckState::rejected);
}

TEST(ProvisioningRequest, AnExpiredBookingSparesAnAdmittedWorkloadButRevokedNodesDoNot) {
  EXPECT_EQ(judged("BookingExpired").state, CheckState::retry);
  EXPECT_EQ(judged("BookingExpired", 0, true).state, CheckState::ready);
  EXPECT_EQ(judged("CapacityRevoked", 0, true).state, CheckState::rejected);
}

TEST(ProvisioningRequest, EachAttemptHasItsOwnName) {
  EXPECT_EQ(request_name("train", {.name = "nodes"}), "train-nodes-1");
  EXPECT_EQ(request_name("train", judged("Failed", 1)), "train-nodes-2");
}

}  // namespace
}  // namespace berth::control
