#include <gmock/gmock.h>

#include "hub/delivery/payload.h"
#include "hub/delivery/webhook.h"

namespace berth::notifications {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The bytes 0 to 23.
const std::string key = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX";
const Time now = parse_time("2030-01-01T00:00:00Z").value();

Webhook webhook() { return Webhook::of({}, {"the Secret", "https://t0ken.example/path?q=1", key}).value(); }

std::string slack_text(const Message& message, const std::string& dashboard) {
  return string_at(Json::parse(payload_of(message, api::NotificationFormat::slack, dashboard)), {"text"});
}

TEST(Webhook, SignsTheIdTheTimeAndTheBody) {
  const net::Request request = webhook().request("msg_1", "{}", now);
  EXPECT_EQ(request.target, "/path?q=1");
  EXPECT_EQ(net::header(request.headers, "webhook-timestamp"), "1893456000");
  // As Python's hmac gives it.
  EXPECT_EQ(net::header(request.headers, "webhook-signature"), "v1,Vxa4czUT4jyMo8vwCAtXc1J4Q8EWf8msVTS3tm8GNNw=");
}

TEST(Webhook, NamesWhatIsWrongWithASecretWithoutQuotingIt) {
  const struct {
    std::string url, key, want;
  } cases[] = {{"", key, "no url"},
               {"postgresql://t0ken/db", key, "must be like"},
               {"wss://t0ken", key, "must be like"},
               {"https://t0ken:99999", key, "must be like"},
               {"https://t0ken", "", "no signingKey"},
               {"https://t0ken", "whsec_t0ken000", "at least 24"},
               {"https://t0ken", key + " t0ken!", "at least 24"}};
  for (const auto& c : cases) {
    EXPECT_THAT(Webhook::of({}, {"the Secret", c.url, c.key}).error().message,
                AllOf(HasSubstr(c.want), HasSubstr("the Secret"), Not(HasSubstr("t0ken"))));
  }
  EXPECT_EQ(webhook().outcome_of(fail("t0ken.example:443: cannot connect"), now).fault,
            "The receiver gave no answer: cannot connect");
  EXPECT_EQ(webhook().outcome_of(net::Response{404, {}, "no /t0ken"}, now).fault,
            "The receiver answered with HTTP 404");
}

TEST(Webhook, ReadsRetryAfterInBothForms) {
  const std::pair<std::string, Duration> cases[] = {{"120", 2min},
                                                    {"Tue, 01 Jan 2030 00:03:00 GMT", 3min},
                                                    {"Mon, 01 Jan 2001 00:00:00 GMT", 0s},
                                                    {"-5", 0s},
                                                    {"soon", 0s}};
  for (const auto& [text, want] : cases)
    EXPECT_EQ(webhook().outcome_of(net::Response{429, {{"retry-after", text}}}, now).retry_after, want) << text;
}

TEST(Payload, UsersTextStaysText) {
  const Message message{.namespace_ = "team",
                        .event = api::JobEvent::failed,
                        .count = 1,
                        .jobs = {{.kind = "Job", .name = "a>|<!here", .user = "`@all", .message = "<@U1>\r\n&\xff"}}};
  EXPECT_EQ(slack_text(message, "https://berth/"),
            "Job <https://berth/#/workloads/team/a%3E%7C%3C%21here?kind=Job|team/a&gt;|&lt;!here> failed, submitted by "
            "`'@\u200ball`: `&lt;@\u200bU1&gt;  &amp;\ufffd`");
}

TEST(Payload, AFloodShowsItsCountAndItsFirstJobs) {
  const Message message{.namespace_ = "team",
                        .event = api::JobEvent::preempted,
                        .count = 1000,
                        .jobs = std::vector<JobNote>(20, {.name = "a", .cluster = "east", .reason = "Preempted"}),
                        .dropped = 3};
  EXPECT_THAT(slack_text(message, ""),
              AllOf(testing::StartsWith("1000 jobs of team were preempted\n• a on east: `Preempted`\n"),
                    testing::EndsWith("\n… and 995 more\nEarlier events that could not be delivered: 3")));
}

}  // namespace
}  // namespace berth::notifications
