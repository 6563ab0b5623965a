#pragma once

#include <functional>
#include <string>

#include "hub/cli/hub_client.h"

/// What the commands that show one of the hub's answers have in common.
namespace berth::cli {

struct View {
  std::string namespace_;
  bool is_in_all_namespaces = false;
  /// `table`, `wide`, `json` or `yaml`.
  std::string output = "table";
  bool is_watching = false;

  [[nodiscard]] bool is_data() const { return output == "json" || output == "yaml"; }
  [[nodiscard]] bool is_wide() const { return output == "wide"; }
  /// For a query: empty for all.
  [[nodiscard]] std::string scope() const { return is_in_all_namespaces ? "" : namespace_; }
};

/// JSON or YAML. While watching, JSON is one line and YAML one document.
[[nodiscard]] std::string as_data(const View& view, const Json& value);
/// Writes at once, also into a pipe.
void emit(const std::string& text);

/// Prints the answer at `target`. While watching it does so again whenever that has changed, and rides out a hub that
/// is away.
[[nodiscard]] Outcome<> show(HubClient& hub, const View& view, const std::string& target,
                             const std::function<std::string(const Json&)>& as_text);

/// Such as `8`, `0.5` or `64Gi`.
[[nodiscard]] std::string amount_of(const std::string& resource, double amount);
[[nodiscard]] double number_at(const Json& value, std::string_view name);
/// How long ago a time was; empty for none.
[[nodiscard]] std::string age_of(const Json& time);

}  // namespace berth::cli
