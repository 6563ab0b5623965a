#pragma once

#include <string>

#include "hub/cli/hub_client.h"

/// berthctl's commands for the hub's database. For a file, `-` is standard output or input.
namespace berth::cli {

/// A file is replaced only by a backup that is whole.
[[nodiscard]] Outcome<> back_up(HubClient& hub, const std::string& file);

struct RestoreOptions {
  std::string file;
  bool is_confirmed = false;
  bool keeps_authority = false;
};
[[nodiscard]] Outcome<> restore(HubClient& hub, const RestoreOptions& options);

/// Each place is a hub's data folder or a PostgreSQL URL. No hub may be using either.
[[nodiscard]] Outcome<> move_store(const std::string& from, const std::string& to);

}  // namespace berth::cli
