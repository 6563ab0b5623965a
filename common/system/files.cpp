#include "common/system/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "common/system/descriptor.h"

namespace berth::system {
namespace {

std::unexpected<Error> fail_with_errno(std::string_view action, std::string_view path) {
  return fail(fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(errno)));
}

bool write_all(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace

Result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  // Standard input cannot be opened anew if it is a socket, or another user's pipe.
  const Descriptor file(path == "/dev/stdin" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                             : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!file || ::fstat(file.get(), &facts) != 0) return fail_with_errno("read", path);
  const auto too_large = [&] { return fail(fmt::format("cannot read {}: it is over {} bytes", path, max_bytes)); };
  if (std::cmp_greater(facts.st_size, max_bytes)) return too_large();
  std::string content;
  content.reserve(static_cast<std::size_t>(facts.st_size));
  char buffer[65536];
  for (;;) {
    const ssize_t count = ::read(file.get(), buffer, sizeof buffer);
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) return fail_with_errno("read", path);
    if (std::cmp_greater(count, max_bytes - content.size())) return too_large();
    if (count > 0) content.append(buffer, static_cast<std::size_t>(count));
  }
}

Result<> write_file(const std::string& path, std::string_view content, unsigned mode) {
  std::string draft = path + ".XXXXXX";
  const Descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return fail_with_errno("write", path);
  if (::fchmod(file.get(), mode) != 0 || !write_all(file, content) || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    auto failure = fail_with_errno("write", path);
    ::unlink(draft.c_str());
    return failure;
  }
  // The new name is durable only once its folder is.
  const Descriptor folder(::open(resolve_beside(path, ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || ::fsync(folder.get()) != 0) return fail_with_errno("sync the folder of", path);
  return {};
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<> make_directories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) return fail(fmt::format("cannot create the folder {}: {}", path, error.message()));
  return {};
}

std::string resolve_beside(const std::string& file, const std::string& path) {
  return std::filesystem::path(file).parent_path() / path;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Result<TemporaryDirectory> TemporaryDirectory::create() {
  const std::string parent = environment("TMPDIR");
  std::string path = (parent.empty() ? "/tmp" : parent) + "/berth-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) return fail_with_errno("create the folder", path);
  return TemporaryDirectory(std::move(path));
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace berth::system
