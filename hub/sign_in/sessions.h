#pragma once

#include <functional>
#include <map>
#include <vector>

#include "hub/access/records.h"
#include "hub/sign_in/provider.h"

namespace berth::sign_in {

/// A browser's secret is taken only from its cookie, and a terminal's only as a bearer token.
enum class Medium { browser, terminal };

struct Session {
  Medium medium = Medium::browser;
  Person person;
  Time began_at;
  Time expires_at;
  /// Sealed with the session's secret, which the hub does not store. Empty if the provider gave none.
  std::string refresh_token;

  /// Whether the provider is to be asked again.
  [[nodiscard]] bool is_due(Time now) const { return !refresh_token.empty() && now >= person.vouched_until; }
};

/// Who is signed in, known by the digests of their secrets. A change holds at once, and its `done` runs when it is
/// durable.
class Sessions {
 public:
  using Confirmed = std::function<void(const Answer<void>&)>;

  /// The provider is null if nobody can sign in. It must outlive this.
  Sessions(Provider* provider, Options options, access::Save save)
      : provider_(provider), options_(std::move(options)), save_(std::move(save)) {}

  /// Sessions from before a restore, or from other settings, are dropped.
  void load(const access::Values& values);
  /// To be laid over a backup, which may hold sessions that have ended since.
  [[nodiscard]] static access::Values ending_all();

  /// Null if it has ended or never was. Lasts until the next change.
  [[nodiscard]] const Session* find(std::string_view secret, Medium medium) const;
  /// The proof must have a person.
  void begin(const std::string& secret, Medium medium, const Proof& proof, system::Task done);
  /// Asks the provider about a session that is due. It takes the user's present groups, or ends on a final refusal.
  /// `done` may be null.
  void confirm(const std::string& secret, Confirmed done);
  void end(std::string_view secret, system::Task done);
  [[nodiscard]] std::size_t count_of(const std::string& user) const;
  void end_all_of(const std::string& user, system::Task done);

 private:
  void conclude(const std::string& secret, const Answer<Proof>& proof);
  [[nodiscard]] access::Values::value_type value_of(const std::string& digest, const Session& session) const;
  /// Gives the values that erase them.
  access::Values drop_if(const std::function<bool(const Session&)>& is_dropped);

  Provider* provider_;
  Options options_;
  access::Save save_;
  /// Stands for all that gives a stored session its meaning.
  std::string realm_;
  /// These three are by digest.
  std::map<std::string, Session> sessions_;
  std::map<std::string, std::vector<Confirmed>> confirming_;
  /// The provider's latest trouble, and until when, by `uptime`, it is not asked again.
  std::map<std::string, std::pair<Refusal, Duration>> troubles_;
};

}  // namespace berth::sign_in
