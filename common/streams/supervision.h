#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"

namespace berth::streams {

struct TerminalSize {
  std::int64_t columns = 0;
  std::int64_t rows = 0;
};

/// Has a container's `sh` start a command, to make up for two things that Kubernetes' exec lacks. It cannot signal a
/// command, so the shell first prints its process ID. And where the input can be closed, the API server reports
/// success if it loses the kubelet, so the shell then prints a last word. Both are taken out of the output again.
/// After its last word the shell reads the input to its end, as containerd never reports an exit while input is stuck.
class Supervision {
 public:
  /// `last_word` may be empty. Otherwise the command must not be able to guess it.
  explicit Supervision(std::string_view last_word);

  /// With a terminal, the command finds that at its size from the start.
  [[nodiscard]] std::vector<std::string> wrap(const std::vector<std::string>& command,
                                              const std::optional<TerminalSize>& terminal) const;
  /// Takes the next bytes of standard output, and gives those that are the command's.
  [[nodiscard]] Result<std::string> sift(std::string_view bytes);
  /// What `sift` has held back, as it could have been the beginning of the last word.
  [[nodiscard]] const std::string& rest() const { return held_; }

  [[nodiscard]] bool has_begun() const { return process_ != 0; }
  [[nodiscard]] bool lacks_last_word() const { return !last_word_.empty(); }
  /// The command that signals the supervised one and its children, once that has begun. None for an unknown name.
  [[nodiscard]] std::optional<std::vector<std::string>> signalling(std::string_view name) const;

 private:
  /// Empty once it has come.
  std::string last_word_;
  std::string held_;
  std::int32_t process_ = 0;
};

}  // namespace berth::streams
