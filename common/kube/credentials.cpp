#include "common/kube/credentials.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/json/json.h"
#include "common/system/files.h"

namespace berth::kube {
namespace {

using std::chrono::seconds;

constexpr Duration file_period = seconds(60);
constexpr Duration plugin_timeout = seconds(30);
/// A user may have to log in with a browser, and can interrupt the command.
constexpr Duration login_timeout = std::chrono::hours(24);
/// A credential is replaced this long before it expires, so that it is still good when the request arrives.
constexpr Duration expiry_margin = seconds(10);
/// A failing source is not asked again for every request.
constexpr Duration pause_after_failure = seconds(1);

std::string trimmed(std::string text) {
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

}  // namespace

Credentials::Credentials(system::EventLoop& loop, const Config& config)
    : loop_(loop),
      token_file_(config.token_file),
      certificate_file_(config.certificate_file),
      key_file_(config.key_file),
      current_(Credential{config.token, config.tls.identity}) {
  if (token_file_.empty() && *current_ == Credential{}) plugin_ = config.exec;
  if (can_change()) fresh_until_ = Duration::min();
}

void Credentials::get(Done done) {
  if (system::uptime() < fresh_until_) return done(current_);
  if (!plugin_) {
    read_files();
    if (!token_file_.empty() && current_->token.empty())
      return done(fail("there is no token to read in " + token_file_));
    return done(current_);
  }
  waiting_.push_back(std::move(done));
  if (waiting_.size() > 1) return;
  plugin_thread_ =
      std::jthread([this] { loop_.post(lifetime_.guard([this, issued = run_plugin(*plugin_)] { accept(issued); })); });
}

bool Credentials::reject(const std::string& token) {
  if (!can_change()) return false;
  // Requests that were under way together are refused together, and one renewal serves them all.
  if (current_ && current_->token == token) fresh_until_ = Duration::min();
  return true;
}

void Credentials::read_files() {
  // If a file is being replaced just now, what it held last is the best there is.
  const auto content_of = [](const std::string& path) {
    return path.empty() ? "" : system::read_file(path).value_or("");
  };
  if (std::string token = trimmed(content_of(token_file_)); !token.empty()) current_->token = std::move(token);
  net::Identity identity{content_of(certificate_file_), content_of(key_file_)};
  if (!identity.key.empty() && identity != current_->identity &&
      net::TlsContext::for_client({.is_insecure = true, .identity = identity})) {
    current_->identity = std::move(identity);
  }
  if (token_file_.empty() || !current_->token.empty()) fresh_until_ = system::uptime() + file_period;
}

void Credentials::accept(const Result<Issued>& issued) {
  if (issued) {
    current_ = issued->credential;
    fresh_until_ =
        issued->expires_at ? system::uptime() + (*issued->expires_at - system::now()) - expiry_margin : Duration::max();
  } else {
    current_ = std::unexpected(issued.error());
    fresh_until_ = system::uptime() + pause_after_failure;
  }
  for (Done& done : std::exchange(waiting_, {})) done(current_);
}

Result<Credentials::Issued> Credentials::run_plugin(const ExecPlugin& plugin) {
  const auto failure = [&](std::string_view why) {
    return fail(fmt::format("credential plugin {}: {}", plugin.command.arguments.front(), why));
  };
  if (plugin.interactive_mode == "Always" && !plugin.command.shares_input)
    return failure("its interactiveMode is Always, and standard input is not a user's terminal");
  const Result<system::Captured> ran =
      system::capture(plugin.command, plugin.command.is_in_foreground ? login_timeout : plugin_timeout);
  if (!ran) return failure(trimmed(ran.error().message + '\n' + plugin.install_hint));
  if (ran->exit_code != 0) {
    const std::string errors = trimmed(ran->errors);
    return failure(fmt::format("exit code {}{}{:.1000}", ran->exit_code, errors.empty() ? "" : ": ", errors));
  }
  // The parser's message would quote the output, which may be a secret.
  const Json answer = parse_json(ran->output).value_or(Json());
  if (string_at(answer, {"kind"}) != "ExecCredential" || string_at(answer, {"apiVersion"}) != plugin.api_version) {
    return failure("it did not print an ExecCredential of " + plugin.api_version);
  }
  const Json& status = at(answer, {"status"});
  Issued issued{{string_at(status, {"token"}),
                 {string_at(status, {"clientCertificateData"}), string_at(status, {"clientKeyData"})}}};
  if (issued.credential == Credential{}) return failure("it gave neither a token nor a certificate");
  if (const std::string& expiry = string_at(status, {"expirationTimestamp"}); !expiry.empty()) {
    const Result<Time> time = parse_time(expiry);
    if (!time) return failure("expirationTimestamp: " + time.error().message);
    issued.expires_at = *time;
  }
  return issued;
}

}  // namespace berth::kube
