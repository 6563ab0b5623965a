#include "hub/overview/troubles.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace berth::overview {

Json finding(std::string_view severity, const std::string& subject, const std::string& text, const std::string& fix) {
  return {{"severity", severity}, {"subject", subject}, {"text", text}, {"fix", fix}};
}

Json findings_of(const Troubles& troubles) {
  Json findings = Json::array();
  for (const auto& [part, cause] : troubles) {
    findings.push_back(
        finding("error", "Hub: " + part, cause,
                part == "disk"
                    ? "Give the hub's volume room, make it writable for the pod's user or fsGroup, or mend what else "
                      "the message names; the hub then goes on by itself"
                    : "Read the hub's log; after an upgrade, check that the chart's roles were upgraded too"));
  }
  return findings;
}

Json fleet_not_checked() {
  return finding("warning", "Clusters, queues and jobs", "Not checked, as the hub has not begun to run them",
                 "Mend the errors above, and run this again");
}

Json damage_finding(const std::string& subject, const std::string& cause, Time found) {
  return finding(
      "warning", subject,
      fmt::format("Its row in the database was damaged, and was set aside at {}: {}", format_time(found), cause),
      "Check the hub's disk, and apply the object again if it is missing. What is left of the row is in the "
      "table damaged_rows of a backup");
}

}  // namespace berth::overview
