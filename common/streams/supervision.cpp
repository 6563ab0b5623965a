#include "common/streams/supervision.h"

#include <charconv>
#include <cstring>

namespace berth::streams {
namespace {

constexpr std::string_view signal_names[] = {"HUP", "INT", "QUIT", "TERM", "USR1", "USR2"};
/// The last word begins with a character that text does not have, so a prompt is never held back.
constexpr char opening = '\x01';
constexpr std::size_t longest_first_line = 200;

}  // namespace

Supervision::Supervision(std::string_view last_word)
    : last_word_(last_word.empty() ? "" : fmt::format("{}{}", opening, last_word)) {}

std::vector<std::string> Supervision::wrap(const std::vector<std::string>& command,
                                           const std::optional<TerminalSize>& terminal) const {
  std::string script = R"(echo $$; exec "$@")";
  if (!last_word_.empty()) {
    // The shell outlasts the signals, and its own remarks on them stay out of the command's standard error.
    script = fmt::format(R"(trap : {}; exec 3>&2 2>&-; echo $$; (exec "$@" 2>&3 3>&-); c=$?; printf '\001%s' {}; )"
                         R"(cat >/dev/null; exit $c)",
                         fmt::join(signal_names, " "), last_word_.substr(1));
  }
  if (terminal) script.insert(0, fmt::format("stty cols {} rows {} 2>&-; ", terminal->columns, terminal->rows));
  std::vector<std::string> wrapped = {"sh", "-c", std::move(script), "sh"};
  wrapped.insert(wrapped.end(), command.begin(), command.end());
  return wrapped;
}

Result<std::string> Supervision::sift(std::string_view bytes) {
  std::string text = std::exchange(held_, {}).append(bytes);
  if (!has_begun()) {
    const std::size_t end = text.find('\n');
    if (end == std::string::npos && text.size() <= longest_first_line) {
      held_ = std::move(text);
      return "";
    }
    const std::string_view line = std::string_view(text).substr(0, text.find_first_of("\r\n"));
    std::int32_t process = 0;
    // To `kill`, -1 means every process.
    if (std::from_chars(line.begin(), line.end(), process).ptr != line.end() || process < 2)
      return fail(fmt::format("the container's sh did not start the command: {:.200}", line));
    process_ = process;
    text.erase(0, end == std::string::npos ? end : end + 1);
  }
  if (last_word_.empty()) return text;
  if (const void* found = ::memmem(text.data(), text.size(), last_word_.data(), last_word_.size())) {
    text.erase(static_cast<std::size_t>(static_cast<const char*>(found) - text.data()), last_word_.size());
    last_word_.clear();
    return text;
  }
  const std::size_t last = text.rfind(opening);
  if (last != std::string::npos && last_word_.starts_with(std::string_view(text).substr(last))) {
    held_ = text.substr(last);
    text.resize(last);
  }
  return text;
}

std::optional<std::vector<std::string>> Supervision::signalling(std::string_view name) const {
  if (!has_begun() || std::ranges::count(signal_names, name) == 0) return std::nullopt;
  // The container's runtime makes each command the leader of a process group.
  return std::vector<std::string>{"sh", "-c", fmt::format("kill -{} -{}", name, process_)};
}

}  // namespace berth::streams
