#include "common/control/catalog/catalog.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "common/api/schema/codec.h"

namespace berth::control {
namespace {

TEST(Catalog, FindsEachOfManyQueuesAsItNowIs) {
  const api::Configuration configuration;
  admission::Engine engine(configuration);
  Catalog catalog(configuration, engine);
  constexpr int count = 100;
  const auto name_of = [](int number) { return fmt::format("queue-{}", number % count); };
  const auto put = [&](int number, int behind) {
    const std::string name = name_of(number);
    const Json queue = api::encode(api::ClusterQueue{.metadata = {.name = name}});
    const Json local = api::encode(
        api::LocalQueue{.metadata = {.name = name, .namespace_ = "team"}, .spec = {.cluster_queue = name_of(behind)}});
    ASSERT_TRUE(catalog.apply({&api::kinds::cluster_queue, "", name}, &queue));
    ASSERT_TRUE(catalog.apply({&api::kinds::local_queue, "team", name}, &local));
  };
  const auto behind = [&](int number) {
    const api::ClusterQueue* queue = catalog.cluster_queue_behind({"team", name_of(number)});
    return queue != nullptr ? queue->metadata.name : "none";
  };
  for (int i = 0; i < count; ++i) put(i, i);
  for (int i = 0; i < count; ++i) {
    EXPECT_EQ(behind(i), name_of(i));
    ASSERT_TRUE(catalog.apply({&api::kinds::cluster_queue, "", name_of(i)}, nullptr));
    EXPECT_EQ(behind(i), "none");
    ASSERT_TRUE(catalog.apply({&api::kinds::local_queue, "team", name_of(i)}, nullptr));
    EXPECT_EQ(catalog.local_queue({"team", name_of(i)}), nullptr);
    put(i, i + 1);
    EXPECT_EQ(behind(i), name_of(i + 1));
  }
}

}  // namespace
}  // namespace berth::control
