#include "hub/delivery/secrets.h"

#include <fmt/format.h>

#include <filesystem>

#include "common/net/tls/crypto.h"
#include "common/system/files.h"

namespace berth::notifications {
namespace {

constexpr std::size_t longest_value = 4096;

/// `read` gives the value of a key, which is empty if there is none.
Result<Secret> gather(std::string origin, const std::function<Result<std::string>(const char* key)>& read) {
  Secret secret{std::move(origin)};
  for (const auto& [key, value] : {std::pair("url", &secret.url), std::pair("signingKey", &secret.signing_key)}) {
    const Result<std::string> text = read(key);
    if (!text) return std::unexpected(text.error());
    *value = text->substr(0, text->find_last_not_of(" \t\r\n") + 1);
  }
  return secret;
}

Result<Secret> read_answer(const std::string& origin, const control::WriteResult& answer) {
  if (answer.status == 404) return fail(origin + " does not exist");
  if (!answer.is_ok() || answer.object == nullptr)
    return fail(fmt::format("{} cannot be read: {}", origin, answer.message));
  return gather(origin, [&](const char* key) -> Result<std::string> {
    Result<std::string> text = net::from_base64(string_at(*answer.object, {"data", key}));
    if (!text) return fail(fmt::format("The key {} of {} is not in base64", key, origin));
    return text;
  });
}

Result<Secret> read_folder(const std::string& folder) {
  if (!system::exists(folder)) return fail(fmt::format("The folder {} does not exist on the hub", folder));
  return gather("the folder " + folder, [&](const char* key) -> Result<std::string> {
    const std::string path = fmt::format("{}/{}", folder, key);
    if (!system::exists(path)) return "";
    // Reading a pipe or a device could stall the hub.
    if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return fail(path + " is no file");
    return system::read_file(path, longest_value);
  });
}

}  // namespace

SecretReader secrets_in_home(control::Home& home, std::string namespace_) {
  return
      [&home, namespace_ = std::move(namespace_)](const std::string& name, std::function<void(Result<Secret>)> done) {
        const api::ObjectKey key{&api::kinds::secret, namespace_, name};
        home.write({.verb = control::Verb::get, .key = key},
                   [origin = describe(key), done = std::move(done)](const control::WriteResult& answer) {
                     done(read_answer(origin, answer));
                   });
      };
}

SecretReader secrets_in_folder(std::string folder) {
  return [folder = std::move(folder)](const std::string& name, const std::function<void(Result<Secret>)>& done) {
    done(read_folder(fmt::format("{}/{}", folder, name)));
  };
}

}  // namespace berth::notifications
