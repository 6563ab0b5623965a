// berth-crds DIR writes the CRDs as Helm templates, one file per kind.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "common/api/schema/crd.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a failed allocation throws.
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    fmt::print("berth-crds {}\n", BERTH_VERSION);
    return 0;
  }
  if (argc != 2 || argv[1][0] == '-') {
    fmt::print(stderr,
               "usage: berth-crds DIR\nWrites the CRDs as Helm templates. DIR is charts/berth-hub/templates/crds.\n");
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  for (const auto& [file_name, text] : berth::api::crd_templates()) {
    std::ofstream file(folder / file_name, std::ios::binary);
    file << text;
    file.close();
    if (!file) {
      fmt::print(stderr, "berth-crds: cannot write {}{}\n", (folder / file_name).string(),
                 error ? ": " + error.message() : "");
      return 1;
    }
  }
}
