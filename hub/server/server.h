#pragma once

#include <optional>
#include <string>

#include "common/runtime/program.h"
#include "hub/sign_in/options.h"

namespace berth::hub {

/// The flags of berth-hub.
struct Options {
  runtime::ProgramOptions program{.name = "berth-hub"};
  std::string home = "kubernetes";
  std::string data_directory;
  std::string database_url;
  std::optional<net::Address> listen;
  std::optional<net::Address> advertise;
  std::string external_url;
  std::string agent_chart = "charts/berth-agent";
  std::string agent_image;
  std::string agent_image_tag;
  std::string outside_authorities_file;
  std::string tls_directory;
  std::string credentials_namespace;
  bool allows_exec = false;
  sign_in::Options sign_in;
  Duration agent_certificate_lifetime = std::chrono::hours(24);

  Duration history_retention = std::chrono::days(30);
  std::string history_size;
  std::string volume_size;
  std::string max_jobs = "2000000";
  /// Empty for what suits the home.
  std::string max_request_rate;

  void declare(runtime::Flags flags);
};

/// Runs a hub until it is told to stop.
///
/// An embedded hub keeps three files for its clients in the data folder: `admin.token`, `ca.crt` and, once it listens,
/// `url`.
[[nodiscard]] Result<> serve(Options options);

}  // namespace berth::hub
