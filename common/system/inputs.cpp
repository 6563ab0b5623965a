#include "common/system/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "common/system/files.h"

namespace berth::system {
namespace {

namespace fs = std::filesystem;

/// Editors and macOS leave hidden files with the same endings beside the real ones.
bool is_input(const fs::directory_entry& entry) {
  std::string name = entry.path().filename();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  std::error_code ignored;
  return !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json")) &&
         !entry.is_directory(ignored);
}

Result<std::vector<std::string>> files_at(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (fs::directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
    if (is_input(*it)) files.push_back(it->path());
  }
  if (error) return fail(fmt::format("cannot read {}: {}", path, error.message()));
  if (files.empty()) return fail(path + " holds no .yaml, .yml or .json file");
  std::ranges::sort(files);
  return files;
}

}  // namespace

Result<std::vector<Input>> read_inputs(const std::vector<std::string>& paths) {
  std::vector<Input> inputs;
  std::vector<std::string> faults;
  for (const std::string& path : paths) {
    const Result<std::vector<std::string>> files = files_at(path);
    if (!files) faults.push_back(files.error().message);
    for (const std::string& file : files.value_or(std::vector<std::string>())) {
      if (Result<std::string> text = read_file(file == "-" ? "/dev/stdin" : file)) {
        inputs.push_back({file == "-" ? "stdin" : file, std::move(*text)});
      } else {
        faults.push_back(text.error().message);
      }
    }
  }
  if (!faults.empty()) return fail(fmt::format("{}", fmt::join(faults, "\n")));
  return inputs;
}

Result<Input> read_input(const std::string& path) {
  Result<std::vector<Input>> inputs = read_inputs({path});
  if (!inputs) return std::unexpected(inputs.error());
  if (inputs->size() > 1)
    return fail(fmt::format("{} holds {} files: name one, such as {}", path, inputs->size(), inputs->front().name));
  return std::move(inputs->front());
}

}  // namespace berth::system
