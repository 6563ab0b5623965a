#include "common/runtime/pod_reader.h"

#include "common/base/text.h"

namespace berth::runtime {

std::string kept_part_of(std::string_view log) {
  log.remove_prefix(log.size() - std::min(log.size(), kept_bytes));
  std::size_t lines = 0;
  for (std::size_t i = log.size(); i-- > 1;) {
    if (log[i - 1] == '\n' && ++lines == kept_lines) return valid_utf8(std::string(log.substr(i)));
  }
  return valid_utf8(std::string(log));
}

}  // namespace berth::runtime
