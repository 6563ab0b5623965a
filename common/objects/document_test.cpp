#include "common/objects/document.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "common/objects/packing.h"

namespace berth::control {
namespace {

TEST(Document, GivesBackWhatItWasGivenWhateverIsPackedLater) {
  std::mt19937 random(1);
  std::vector<std::pair<Document, std::string>> kept;
  // Enough that is unlike anything before for several dictionaries.
  for (int number = 1; number <= 2000; ++number) {
    const api::ObjectKey key{&api::kinds::job, "team", number % 2 == 0 ? "j" : fmt::format("training-{}", number)};
    const std::string uid = number % 5 == 0   ? ""
                            : number % 5 == 1 ? fmt::format("uid-\1-{:020}", number)
                                              : fmt::format("{:08x}-00{}f-7000-8000-{:012x}", random(),
                                                            number % 5 == 2 ? 'A' : 'a', number);
    std::string noise(number % 500 == 0 ? 70'000 : random() % 700, ' ');
    for (char& c : noise) c = static_cast<char>('0' + random() % 64);
    const Json object = {{"spec", {{"noise", noise}, {"again", key.name}}},
                         {"metadata", {{"name", key.name}, {"uid", uid}, {"resourceVersion", std::to_string(number)}}}};
    kept.emplace_back(Document(key, dump(object), uid), dump(object));
    EXPECT_EQ(kept.back().first.key(api::kinds::job), key);
    EXPECT_TRUE(kept.back().first.has_uid(uid));
  }
  for (std::uint64_t version = 0; const auto& [document, text] : kept) {
    ASSERT_EQ(document.text(), text);
    ASSERT_EQ(document.version(), ++version);
  }
}

TEST(Document, CopiesShareATreeUntilOneIsPacked) {
  const auto tree = std::make_shared<const Json>(Json{{"metadata", {{"deletionTimestamp", "now"}}}});
  const Document one({&api::kinds::job, "team", "a"}, tree);
  const std::vector<Document> copies = {one};
  EXPECT_EQ(&copies[0].json(), tree.get());
  EXPECT_TRUE(one.enlist());
  EXPECT_FALSE(copies[0].enlist());
  copies[0].pack();
  EXPECT_EQ(tree.use_count(), 1);
  EXPECT_TRUE(one.is_deleting());
  EXPECT_EQ(*one.tree(), *tree);
  EXPECT_FALSE(one.enlist());
}

TEST(Packing, ShrinksATextThatIsLikeEarlierOnes) {
  std::mt19937 random(1);
  std::string common(1000, ' ');
  for (char& c : common) c = static_cast<char>(random());
  std::size_t size = 0;
  for (int number = 0; number < 30; ++number)
    size = pack_text(api::kinds::lease, common + std::to_string(number)).bytes.size();
  EXPECT_LT(size, 50);
}

}  // namespace
}  // namespace berth::control
