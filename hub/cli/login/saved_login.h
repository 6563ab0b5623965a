#pragma once

#include <optional>
#include <string>

#include "common/base/error.h"

namespace berth::cli {

/// What `berthctl login` leaves for later commands, in `berth/login.json` of the user's configuration folder.
struct Login {
  std::string hub;
  /// PEM. Empty for the system's.
  std::string authorities;
  std::string token;
  /// May be empty.
  std::string namespace_;
};

/// Nothing if the user has not signed in.
[[nodiscard]] Result<std::optional<Login>> load_login();
/// Only the user can read the file.
[[nodiscard]] Result<> save_login(const Login& login);
[[nodiscard]] Result<> forget_login();

}  // namespace berth::cli
