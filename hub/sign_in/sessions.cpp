#include "hub/sign_in/sessions.h"

#include <algorithm>

#include "common/system/log.h"
#include "hub/sign_in/jose.h"

namespace berth::sign_in {
namespace {

using namespace std::chrono_literals;
using access::digest_of;

constexpr std::string_view value_prefix = "session/";
/// Changes with each restore.
constexpr const char* era_value = "session-era";
/// However long the provider's tokens last, a change of groups or a closed account is noticed within this.
constexpr Duration longest_unconfirmed = 15min;
constexpr Duration pause_after_trouble = 3s;
constexpr std::size_t most_per_user = 32;

Person for_a_while(Person person, Time now) {
  person.vouched_until = std::min(person.vouched_until, now + longest_unconfirmed);
  return person;
}

Answer<void> renew(Session& session, std::string_view secret, const Answer<Proof>& proof) {
  if (!proof) return std::unexpected(proof.error());
  const Person& before = session.person;
  const Person person = proof->person.value_or(Person{before.subject, before.name, before.groups, never});
  if (person.subject != before.subject || person.name != before.name)
    return std::unexpected(Refusal{true, "the provider now names another user"});
  session.person = for_a_while(person, system::now());
  if (!proof->refresh_token.empty()) session.refresh_token = seal(proof->refresh_token, secret);
  return {};
}

Session session_of(const Json& record) {
  const auto time = [&](std::string_view field) { return parse_time(string_at(record, {field})).value_or(Time()); };
  Person person{string_at(record, {"subject"}), string_at(record, {"user"}), {}, time("vouchedUntil")};
  for (const Json& group : array_at(record, {"groups"})) person.groups.push_back(string_at(group, {}));
  return {bool_at(record, {"isTerminal"}) == true ? Medium::terminal : Medium::browser, std::move(person),
          time("beganAt"), time("expiresAt"), string_at(record, {"refreshToken"})};
}

}  // namespace

void Sessions::load(const access::Values& values) {
  const auto era = values.find(era_value);
  realm_ = digest_of(dump({options_.issuer, options_.client_id, options_.username_claim, options_.username_prefix,
                           options_.groups_claim, options_.groups_prefix, era == values.end() ? "" : era->second}));
  access::Values dropped;
  for (const auto& [name, text] : values) {
    if (!name.starts_with(value_prefix)) continue;
    const Json record = parse_json(text).value_or(Json());
    if (string_at(record, {"realm"}) == realm_) {
      sessions_[name.substr(value_prefix.size())] = session_of(record);
    } else {
      dropped[name] = "";
    }
  }
  if (!dropped.empty()) save_(std::move(dropped), nullptr);
}

access::Values Sessions::ending_all() { return {{era_value, net::random_uuid()}}; }

access::Values::value_type Sessions::value_of(const std::string& digest, const Session& session) const {
  return {std::string(value_prefix) + digest, dump({{"realm", realm_},
                                                    {"isTerminal", session.medium == Medium::terminal},
                                                    {"subject", session.person.subject},
                                                    {"user", session.person.name},
                                                    {"groups", session.person.groups},
                                                    {"vouchedUntil", format_time(session.person.vouched_until)},
                                                    {"beganAt", format_micro_time(session.began_at)},
                                                    {"expiresAt", format_time(session.expires_at)},
                                                    {"refreshToken", session.refresh_token}})};
}

const Session* Sessions::find(std::string_view secret, Medium medium) const {
  const auto found = sessions_.find(digest_of(secret));
  const bool holds =
      found != sessions_.end() && found->second.medium == medium && system::now() < found->second.expires_at;
  return holds ? &found->second : nullptr;
}

access::Values Sessions::drop_if(const std::function<bool(const Session&)>& is_dropped) {
  access::Values erasures;
  std::erase_if(sessions_, [&](const auto& pair) {
    return is_dropped(pair.second) && erasures.emplace(std::string(value_prefix) + pair.first, "").second;
  });
  return erasures;
}

void Sessions::begin(const std::string& secret, Medium medium, const Proof& proof, system::Task done) {
  const Time now = system::now();
  const std::string& user = proof.person->name;
  std::vector<Time> beginnings;
  for (const auto& [digest, other] : sessions_) {
    if (other.person.name == user && now < other.expires_at) beginnings.push_back(other.began_at);
  }
  const Time oldest = beginnings.size() < most_per_user ? Time::min() : std::ranges::min(beginnings);
  access::Values changes = drop_if([&](const Session& other) {
    return now >= other.expires_at || (other.person.name == user && other.began_at <= oldest);
  });

  const bool is_renewable = !proof.refresh_token.empty();
  // Without a refresh token, the hub would not learn that the account has been closed.
  const Duration terminal_life = is_renewable ? options_.terminal_session_lifetime
                                              : std::min(options_.session_lifetime, options_.terminal_session_lifetime);
  const Time end = now + (medium == Medium::browser ? options_.session_lifetime : terminal_life);
  Session& session = sessions_[digest_of(secret)];
  session = {.medium = medium,
             .person = for_a_while(*proof.person, now),
             .began_at = now,
             .expires_at = std::chrono::ceil<std::chrono::seconds>(end),
             .refresh_token = is_renewable ? seal(proof.refresh_token, secret) : ""};
  changes.insert(value_of(digest_of(secret), session));
  log::info("a user signed in", {{"user", user}, {"from", medium == Medium::browser ? "a browser" : "a terminal"}});
  save_(std::move(changes), std::move(done));
}

void Sessions::confirm(const std::string& secret, Confirmed done) {
  const std::string digest = digest_of(secret);
  std::erase_if(troubles_, [now = system::uptime()](const auto& pair) { return pair.second.second <= now; });
  if (const auto trouble = troubles_.find(digest); trouble != troubles_.end())
    return done ? done(std::unexpected(trouble->second.first)) : void();
  // A provider that rotates refresh tokens takes a second use of one for theft.
  const auto [entry, is_first] = confirming_.try_emplace(digest);
  if (done) entry->second.push_back(std::move(done));
  if (!is_first) return;
  const Result<std::string> token = unseal(sessions_.at(digest).refresh_token, secret);
  if (!token) return conclude(secret, std::unexpected(Refusal{true, "its refresh token: " + token.error().message}));
  provider_->refresh(*token, [this, secret](const Answer<Proof>& proof) { conclude(secret, proof); });
}

void Sessions::conclude(const std::string& secret, const Answer<Proof>& proof) {
  const std::string digest = digest_of(secret);
  const auto found = sessions_.find(digest);
  const Answer<void> outcome = found == sessions_.end() ? std::unexpected(Refusal{true, "the user has been signed out"})
                                                        : renew(found->second, secret, proof);
  if (outcome) {
    save_({value_of(digest, found->second)}, nullptr);
  } else if (!outcome.error().is_final) {
    log::warning("a session cannot be confirmed", {{"reason", outcome.error().message}});
    troubles_[digest] = {outcome.error(), system::uptime() + pause_after_trouble};
  } else if (found != sessions_.end()) {
    log::info("the provider has ended a session",
              {{"user", found->second.person.name}, {"reason", outcome.error().message}});
    end(secret, nullptr);
  }
  const auto waiting = confirming_.extract(digest);
  for (const Confirmed& done : waiting.mapped()) done(outcome);
}

void Sessions::end(std::string_view secret, system::Task done) {
  sessions_.erase(digest_of(secret));
  save_({{std::string(value_prefix) + digest_of(secret), ""}}, std::move(done));
}

std::size_t Sessions::count_of(const std::string& user) const {
  return std::ranges::count_if(sessions_, [&, now = system::now()](const auto& pair) {
    return pair.second.person.name == user && now < pair.second.expires_at;
  });
}

void Sessions::end_all_of(const std::string& user, system::Task done) {
  save_(drop_if([&](const Session& session) { return session.person.name == user; }), std::move(done));
}

}  // namespace berth::sign_in
