#include "hub/cli/login/saved_login.h"

#include <fmt/format.h>

#include <filesystem>

#include "common/json/json.h"
#include "common/system/files.h"

namespace berth::cli {
namespace {

/// Empty if there is no home.
std::string folder() {
  if (const std::string given = system::environment("XDG_CONFIG_HOME"); !given.empty()) return given + "/berth";
  const std::string home = system::environment("HOME");
  return home.empty() ? "" : home + "/.config/berth";
}

std::string path() { return folder() + "/login.json"; }

}  // namespace

Result<std::optional<Login>> load_login() {
  if (folder().empty() || !system::exists(path())) return std::nullopt;
  const Result<std::string> text = system::read_file(path());
  if (!text) return std::unexpected(text.error());
  // The parser's message could quote the token.
  const Json saved = parse_json(*text).value_or(Json());
  Login login{string_at(saved, {"hub"}), string_at(saved, {"authorities"}), string_at(saved, {"token"}),
              string_at(saved, {"namespace"})};
  if (!login.hub.empty() && !login.token.empty()) return login;
  return fail(path() + " is damaged; delete it, or run `berthctl login --hub URL`");
}

Result<> save_login(const Login& login) {
  if (folder().empty()) return fail("there is no place to keep the session: set HOME or XDG_CONFIG_HOME");
  if (Result<> made = system::make_directories(folder()); !made) return made;
  const Json saved = {
      {"hub", login.hub}, {"authorities", login.authorities}, {"token", login.token}, {"namespace", login.namespace_}};
  return system::write_file(path(), dump(saved) + '\n', system::private_file_mode);
}

Result<> forget_login() {
  std::error_code error;
  std::filesystem::remove(path(), error);
  return error ? fail(fmt::format("cannot remove {}: {}", path(), error.message())) : Result<>();
}

}  // namespace berth::cli
