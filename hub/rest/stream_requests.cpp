#include "hub/rest/stream_requests.h"

#include <charconv>
#include <filesystem>

#include "common/api/names.h"
#include "common/base/text.h"

namespace berth::rest {
namespace {

constexpr std::size_t longest_command = std::size_t{16} << 10;
constexpr std::size_t longest_path = 4096;

/// Takes the path, and the name of the archive's one top entry. A copy that breaks off leaves nothing at the path,
/// unless it goes into a folder that is there already.
constexpr const char* unpacking = R"sh(set -e
to=$1
if [ -d "$to" ]; then to=$to/$2; elif [ "${to%/}" != "$to" ]; then echo "$to is no folder" >&2; exit 1; fi
if [ -d "$to" ]; then exec tar -xof - -C "$(dirname "$to")"; fi
cd "$(dirname "$to")"
work=$(mktemp -d .berth-XXXXXX)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
tar -xof - -C "$work"
mv "$work/$2" "./${to##*/}")sh";

Result<protocol::Reach> place_in(const net::Exchange& call) {
  protocol::Reach reach{.pod = call.parameter("pod"), .container = call.parameter("container")};
  if (!reach.pod.empty() && !api::is_dns_subdomain(reach.pod))
    return fail(fmt::format(R"(pod: "{:.253}" is no pod's name, rank or hostname)", reach.pod));
  if (!reach.container.empty() && !api::is_dns_label(reach.container))
    return fail(fmt::format(R"(container: "{:.63}" is no container's name)", reach.container));
  return reach;
}

/// It is recorded before the stream begins, which the worker may yet refuse.
std::string action_in(const protocol::Reach& reach, std::string_view action) {
  return valid_utf8(fmt::format("{:.1000}{}{}", action, reach.pod.empty() ? "" : ", in pod " + reach.pod,
                                reach.container.empty() ? "" : ", in container " + reach.container));
}

bool is_text(std::string_view word) { return is_valid_utf8(word) && !word.contains('\0'); }

}  // namespace

Result<StreamRequest> exec_request(const net::Exchange& call) {
  Result<protocol::Reach> reach = place_in(call);
  if (!reach) return std::unexpected(reach.error());
  const std::string text = call.parameter("command");
  if (text.size() > longest_command) return fail(fmt::format("command: is over {} bytes", longest_command));
  const Json words = parse_json(text).value_or(Json());
  for (const Json& word : array_at(words, {})) {
    if (word.is_string() && is_text(string_at(word, {}))) reach->command.push_back(string_at(word, {}));
  }
  if (reach->command.empty() || reach->command.size() != words.size() || reach->command.front().empty())
    return fail("command: must be a JSON list of a program and its arguments");
  reach->has_terminal = call.parameter("tty") == "true";
  reach->has_input = reach->has_terminal || call.parameter("stdin") == "true";
  reach->is_bare = call.parameter("shell") == "false";
  return StreamRequest{*reach, "exec", action_in(*reach, "Asked to run " + dump(words))};
}

Result<StreamRequest> port_request(const net::Exchange& call) {
  Result<protocol::Reach> reach = place_in(call);
  if (!reach) return std::unexpected(reach.error());
  const std::string text = call.parameter("port");
  if (text.empty()) return StreamRequest{*reach, "portforward"};
  const char* end = std::from_chars(text.data(), text.data() + text.size(), reach->port).ptr;
  if (end != text.data() + text.size() || reach->port < 1 || reach->port > 65535)
    return fail(fmt::format(R"(port: "{:.40}" is not a whole number from 1 to 65535)", text));
  return StreamRequest{*reach, "portforward",
                       action_in(*reach, fmt::format("Asked to connect to port {}", reach->port))};
}

Result<StreamRequest> copy_request(const net::Exchange& call) {
  Result<protocol::Reach> reach = place_in(call);
  if (!reach) return std::unexpected(reach.error());
  const std::string from = call.parameter("from");
  const std::string to = call.parameter("to");
  if (from.empty() == to.empty()) return fail("give a path in the container as either from or to");
  const std::string& given = from.empty() ? to : from;
  if (given.size() > longest_path || !is_text(given))
    return fail(
        fmt::format("{}: must be a path in UTF-8, of at most {} bytes", from.empty() ? "to" : "from", longest_path));
  // So that no program takes it for a flag.
  const std::string path = given.starts_with('/') ? given : "./" + given;

  if (to.empty()) {
    const std::filesystem::path whole = path.substr(0, path.find_last_not_of('/') + 1);
    const std::string name = whole.filename();
    if (name.empty() || name == "." || name == "..")
      return fail(fmt::format(R"(from: "{}" must end in the name of a file or folder)", from));
    reach->command = {"tar", "-cf", "-", "-C", whole.parent_path(), "./" + name};
    return StreamRequest{*reach, "exec", action_in(*reach, "Asked to copy from " + from)};
  }
  const std::string name = call.parameter("entry");
  if (name.empty() || name == "." || name == ".." || name.contains('/') || name.size() > 255 || !is_text(name))
    return fail("entry: must be the name of the file or folder in the archive, in UTF-8");
  reach->command = {"sh", "-c", unpacking, "sh", path, name};
  reach->has_input = true;
  return StreamRequest{*reach, "exec", action_in(*reach, fmt::format("Asked to copy {} to {}", name, to))};
}

}  // namespace berth::rest
