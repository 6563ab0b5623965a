// Rules for NotificationDestinations and NotificationRules.

#include <fmt/format.h>

#include "common/api/validation/findings.h"

namespace berth::api {
namespace {

void check_length(Duration duration, Duration longest, std::string_view field, Findings& findings) {
  if (duration < std::chrono::seconds(1) || duration > longest)
    findings.add(spec_path(field), fmt::format("must be from 1s to {}h", longest / std::chrono::hours(1)));
}

/// It is never quoted, as it may be a secret that was put in the wrong place.
void check_url(std::string_view url, Findings& findings) {
  if (!url.starts_with("https://") && !url.starts_with("http://"))
    return findings.add(spec_path("url"), "must begin with https:// or http://");
  const std::string_view rest = url.substr(url.find("//") + 2);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  if (authority.empty()) findings.add(spec_path("url"), "must have a host");
  if (authority.contains('@')) findings.add(spec_path("url"), "must not hold a user name or password");
}

}  // namespace

void check_notification_destination(const NotificationDestination& destination, Findings& findings) {
  const NotificationDestinationSpec& spec = destination.spec;
  if (spec.format == NotificationFormat::slack && !spec.url.empty()) {
    findings.add(spec_path("url"), "must be left out for Slack, whose URL is a secret; put it in the Secret's key url");
  } else if (!spec.url.empty()) {
    check_url(spec.url, findings);
  }
  if (spec.namespace_selector) {
    findings.check_selector(*spec.namespace_selector, spec_path("namespaceSelector"));
  } else if (spec.namespaces.empty()) {
    findings.add(spec_path("namespaces"), "give these or a namespaceSelector, or no namespace can use it");
  }
  check_length(spec.merge_for, std::chrono::hours(1), "mergeFor", findings);
}

void check_notification_rule(const NotificationRule& rule, Findings& findings) {
  check_length(rule.spec.stuck_after, std::chrono::days(7), "stuckAfter", findings);
  check_length(rule.spec.before_run_limit, std::chrono::days(7), "beforeRunLimit", findings);
}

}  // namespace berth::api
