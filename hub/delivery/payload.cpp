#include "hub/delivery/payload.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "common/api/reasons.h"
#include "common/net/address/url.h"

namespace berth::notifications {
namespace {

constexpr std::size_t most_shown_in_slack = 5;

std::string job_link(const std::string& dashboard, const Message& message, const JobNote& job) {
  if (dashboard.empty()) return "";
  return net::with_query(
      fmt::format("{}/#/workloads/{}/{}", dashboard, net::escape(message.namespace_), net::escape(job.name)),
      {{"kind", job.kind}});
}

std::string namespace_link(const std::string& dashboard, const Message& message) {
  return dashboard.empty() ? "" : net::with_query(dashboard + "/#/workloads", {{"namespace", message.namespace_}});
}

Json json_payload(const Message& message, const std::string& dashboard) {
  Json jobs = Json::array();
  for (const JobNote& job : message.jobs) {
    jobs.push_back(encode(job));
    jobs.back()["url"] = job_link(dashboard, message, job);
  }
  return {{"id", message.id},
          {"type", type_of(message.event)},
          {"timestamp", format_time(message.at)},
          {"data",
           {{"namespace", message.namespace_},
            {"count", message.count},
            {"dropped", message.dropped},
            {"jobs", std::move(jobs)},
            {"url", namespace_link(dashboard, message)}}}};
}

/// Text that can make no link, mention or line of its own, and cannot end a span of code.
std::string inert(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (c == '&') {
      safe += "&amp;";
    } else if (c == '<') {
      safe += "&lt;";
    } else if (c == '>') {
      safe += "&gt;";
    } else if (c == '@') {
      safe += "@\u200b";  // Other programs that take Slack's format ping on a bare @channel.
    } else {
      safe += c == '`' ? '\'' : static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return safe;
}

std::string linked(const std::string& link, const std::string& text) {
  return link.empty() ? inert(text) : fmt::format("<{}|{}>", link, inert(text));
}

std::string_view predicate_of(const Message& message) {
  const bool is_one = message.count == 1;
  switch (message.event) {
    case api::JobEvent::started:
      return "started";
    case api::JobEvent::failed:
      return "failed";
    case api::JobEvent::preempted:
      if (std::ranges::all_of(message.jobs,
                              [](const JobNote& job) { return reason_code(job.reason) == ReasonCode::preempted; }))
        return is_one ? "was preempted" : "were preempted";
      return is_one ? "was evicted" : "were evicted";
    case api::JobEvent::stuck:
      return is_one ? "is stuck" : "are stuck";
    case api::JobEvent::near_run_limit:
      return is_one ? "is near its run limit" : "are near their run limits";
    case api::JobEvent::finished:
      break;
  }
  return "finished";
}

std::string details_of(const Message& message, const JobNote& job) {
  std::string details = job.cluster.empty() ? "" : " on " + inert(job.cluster);
  if (!job.user.empty()) details += fmt::format(", submitted by `{}`", inert(job.user));
  const std::string& why = job.message.empty() ? job.reason : job.message;
  if (!why.empty() && message.event != api::JobEvent::finished) details += fmt::format(": `{}`", inert(why));
  return details;
}

Json slack_payload(const Message& message, const std::string& dashboard) {
  std::string text;
  if (message.count == 1) {
    const JobNote& job = message.jobs.front();
    text = fmt::format("{} {} {}{}", inert(job.kind),
                       linked(job_link(dashboard, message, job), message.namespace_ + '/' + job.name),
                       predicate_of(message), details_of(message, job));
  } else {
    text = fmt::format("{} jobs of {} {}", message.count,
                       linked(namespace_link(dashboard, message), message.namespace_), predicate_of(message));
    const std::span shown = std::span(message.jobs).first(std::min(message.jobs.size(), most_shown_in_slack));
    for (const JobNote& job : shown)
      text += fmt::format("\n• {}{}", linked(job_link(dashboard, message, job), job.name), details_of(message, job));
    if (message.count > std::ssize(shown)) text += fmt::format("\n… and {} more", message.count - std::ssize(shown));
  }
  if (message.dropped > 0) text += fmt::format("\nEarlier events that could not be delivered: {}", message.dropped);
  return {{"text", std::move(text)}, {"parse", "none"}, {"unfurl_links", false}, {"unfurl_media", false}};
}

}  // namespace

std::string payload_of(const Message& message, api::NotificationFormat format, std::string dashboard_url) {
  while (dashboard_url.ends_with('/')) dashboard_url.pop_back();
  return dump(format == api::NotificationFormat::slack ? slack_payload(message, dashboard_url)
                                                       : json_payload(message, dashboard_url));
}

}  // namespace berth::notifications
