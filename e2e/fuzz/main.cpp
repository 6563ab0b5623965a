// libFuzzer's entry points. It leaves the flags that start with two dashes to us.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "common/manifest/yaml.h"
#include "e2e/fuzz/targets.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace berth::fuzz {
namespace {

constexpr std::string_view usage =
    R"(usage: berth-fuzz --target=NAME [LIBFUZZER'S FLAGS] [CORPUS | INPUT...]
       berth-fuzz --target=NAME --sow=CORPUS    writes its seeds from e2e/fuzz/seeds.yaml
       berth-fuzz --list
)";

const Target* chosen = nullptr;

void sow(std::string_view folder) {
  std::ostringstream text;
  text << std::ifstream("e2e/fuzz/seeds.yaml").rdbuf();
  const Result<std::vector<api::Document>> documents = api::parse_documents(text.str(), "seeds.yaml");
  require(documents && !documents->empty(), documents ? "the seeds are read from the root" : documents.error().message);
  const Json& seeds = array_at(documents->front().value, {chosen->name});
  require(!seeds.empty(), "each target has seeds");
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    std::ofstream file(fmt::format("{}/seed-{}", folder, i), std::ios::binary);
    file << (seeds[i].is_string() ? string_at(seeds[i], {}) : dump(seeds[i])) << std::flush;
    require(file.good(), "the corpus is a folder that can be written");
  }
}

/// Returns only if there is fuzzing to do.
void start(std::span<char*> words) {
  const auto flag = [&](std::string_view name) -> std::optional<std::string_view> {
    const auto it = std::ranges::find_if(words, [&](std::string_view word) { return word.starts_with(name); });
    return it == words.end() ? std::nullopt : std::optional(std::string_view(*it).substr(name.size()));
  };
  const auto target = std::ranges::find(targets(), flag("--target=").value_or(""), &Target::name);
  if (flag("--version")) {
    fmt::print("berth-fuzz {}\n", BERTH_VERSION);
  } else if (flag("--list")) {
    for (const Target& one : targets()) fmt::print("{}\n", one.name);
  } else if (target == targets().end()) {
    fmt::print(stderr, "{}", usage);
    std::exit(2);
  } else {
    chosen = &*target;
    if (!flag("--sow=")) return;
    sow(flag("--sow=").value_or(""));
  }
  std::exit(0);
}

void collect(Json& value, std::vector<Json*>& nodes) {
  nodes.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& part : value) collect(part, nodes);
}

/// Changes of bytes seldom leave JSON whole, and so seldom get past its parser.
void mutate_tree(Json& root, std::minstd_rand& random) {
  static const Json odd_values = parse_json(R"([null, true, false, 0, -1, 1, 2, 2147483647, 2147483648, -2147483648,
      9223372036854775807, -9223372036854775808, 18446744073709551615, 0.5, 1e300, "", "0", "-1", "true", "2147483647",
      "9223372036854775807", "1e28", "-8Ei", "290h", "9999-12-31T23:59:59-23:59", [], {}, [null], [[]], [{}]])")
                                     .value();
  std::vector<Json*> nodes;
  collect(root, nodes);
  Json& node = *nodes[random() % nodes.size()];
  const auto choice = random() % 4;
  if (choice == 0) {
    node = Json(*nodes[random() % nodes.size()]);
  } else if (choice == 1 && node.is_structured() && !node.empty()) {
    node.erase(std::next(node.begin(), static_cast<std::ptrdiff_t>(random() % node.size())));
  } else if (choice == 2 && node.is_array() && !node.empty()) {
    node.push_back(Json(node[random() % node.size()]));
  } else if (choice != 3 && node.is_string()) {
    auto& text = node.get_ref<std::string&>();
    const std::size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
  } else {
    node = odd_values[random() % odd_values.size()];
  }
}

}  // namespace
}  // namespace berth::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  berth::fuzz::start({*words, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  berth::fuzz::chosen->check({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (berth::fuzz::chosen->takes_json && random() % 4 != 0) {
    if (berth::Result<berth::Json> tree = berth::parse_json({reinterpret_cast<const char*>(data), size})) {
      berth::fuzz::mutate_tree(*tree, random);
      if (const std::string text = berth::dump(*tree); text.size() <= most) {
        std::ranges::copy(text, data);
        return text.size();
      }
    }
  }
  return LLVMFuzzerMutate(data, size, most);
}
