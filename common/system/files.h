#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace berth::system {

inline constexpr unsigned private_file_mode = 0600;

/// Works on pipes such as `/dev/stdin` too.
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::size_t max_bytes = std::size_t{1} << 30);
/// Atomic and durable: after a crash the file has its old content or the new, and never another mode than `mode`.
[[nodiscard]] Result<> write_file(const std::string& path, std::string_view content, unsigned mode = 0644);
[[nodiscard]] bool exists(const std::string& path);
/// With its parents. One that exists is fine.
[[nodiscard]] Result<> make_directories(const std::string& path);
/// `path` as seen from the folder that holds `file`. An absolute path stays as it is.
[[nodiscard]] std::string resolve_beside(const std::string& file, const std::string& path);

/// Empty if the variable is not set.
[[nodiscard]] std::string environment(const char* name);

/// A new private folder, removed with its content at the end.
class TemporaryDirectory {
 public:
  [[nodiscard]] static Result<TemporaryDirectory> create();
  TemporaryDirectory(TemporaryDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryDirectory();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ + '/' + std::string(name); }

 private:
  explicit TemporaryDirectory(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

}  // namespace berth::system
