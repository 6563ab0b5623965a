#include "common/runtime/pod_requests.h"

#include <gtest/gtest.h>

namespace berth::runtime {
namespace {

TEST(PodRequests, AKubeletsOwnWordsAreNotTakenForALog) {
  for (const char* excuse : {
           "unable to retrieve container logs for containerd://4f1c",
           R"(failed to try resolving symlinks in path "/var/log/pods/a_b_c/main/0.log": no such file or directory)",
           R"(failed to open log file "/var/log/pods/a_b_c/main/0.log": no such file or directory)",
           "failed to create fsnotify watcher: too many open files",
           "rpc error: code = NotFound desc = an error occurred when try to find container",
       }) {
    SCOPED_TRACE(excuse);
    EXPECT_EQ(read_log(excuse), std::nullopt);
    EXPECT_EQ(read_log(fmt::format("2027-01-02T09:42:34.794149123Z epoch 1\n{}", excuse)), std::nullopt);
    EXPECT_EQ(read_log(fmt::format("2027-01-02T09:42:34.794149123Z {}\n", excuse)), fmt::format("{}\n", excuse));
  }
}

TEST(PodRequests, ALogLosesOnlyTheKubeletsTimes) {
  EXPECT_EQ(read_log("2027-01-02T10:00:00.000000001+01:00 2020-01-01T00:00:00Z a\n2027-01-02T09:00:01Z \n"
                     "2027-01-02T09:00:02Z  no end"),
            "2020-01-01T00:00:00Z a\n\n no end");
  EXPECT_EQ(read_log("a node that\ngives no times\n"), "a node that\ngives no times\n");
  EXPECT_EQ(read_log(""), "");
}

}  // namespace
}  // namespace berth::runtime
