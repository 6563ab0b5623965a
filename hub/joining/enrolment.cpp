#include "hub/joining/enrolment.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"

namespace berth::hub {
namespace {

/// The hub's own writes of the cluster's conditions may come between a read and a write.
constexpr int most_conflicts = 8;
/// Anybody may ask for a renewal, and each costs a read that must not crowd out the hub's writes.
constexpr std::size_t most_renewals = 8;

std::unexpected<Refusal> refuse(int status, std::string message) {
  return std::unexpected(Refusal{status, std::move(message)});
}

api::ObjectKey key_of(const std::string& cluster) { return {&api::kinds::multi_kueue_cluster, "", cluster}; }

Verdict<std::string> proven_key(const std::string& signing_request) {
  // A certificate has a fingerprint too, but proves nothing.
  if (!signing_request.contains("CERTIFICATE REQUEST-----")) {
    return refuse(400, "signingRequest: not a PEM certificate request");
  }
  Result<std::string> fingerprint = net::key_fingerprint(signing_request);
  if (!fingerprint) return refuse(400, "signingRequest: " + fingerprint.error().message);
  return std::move(*fingerprint);
}

}  // namespace

void Enrolment::read_cluster(const std::string& name, Done<Cluster> done) {
  if (!api::is_dns_subdomain(name)) {
    return done(refuse(400, fmt::format("\"{:.300}\" is no cluster's name, which has lower-case letters, digits, "
                                        "dashes and dots",
                                        name)));
  }
  auto on_read = [name, done = std::move(done)](const control::WriteResult& result) {
    if (result.status == 404 || (result.object && !at(*result.object, {"metadata", "deletionTimestamp"}).is_null())) {
      return done(refuse(404, fmt::format("there is no MultiKueueCluster \"{}\"", name)));
    }
    if (!result.object) {
      return done(refuse(503, fmt::format("the hub cannot read MultiKueueCluster \"{}\": {}", name, result.message)));
    }
    const Json& cluster = *result.object;
    if (!at(cluster, {"spec", "clusterSource", "agent"}).is_object()) {
      return done(refuse(403, fmt::format("MultiKueueCluster \"{}\" does not have spec.clusterSource.agent", name)));
    }
    done(Cluster{string_at(cluster, {"metadata", "uid"}), string_at(cluster, {"metadata", "resourceVersion"}),
                 string_at(cluster, {"status", "agent", "keyFingerprint"})});
  };
  home_.write({.verb = control::Verb::get, .key = key_of(name)}, lifetime_.guard(std::move(on_read)));
}

void Enrolment::issue_token(const std::string& cluster, Time expires_at, Done<std::string> done) {
  read_cluster(cluster, [this, cluster, expires_at, done = std::move(done)](const Verdict<Cluster>& found) {
    if (!found) return done(std::unexpected(found.error()));
    Result<std::string> token = authority_.issue_token({cluster, found->uid, expires_at, found->key_fingerprint});
    if (!token) return done(refuse(409, token.error().message));
    done(std::move(*token));
  });
}

void Enrolment::join(const std::string& token, const std::string& signing_request, Done<Credentials> done) {
  Result<runtime::JoinToken> verified = authority_.verify_token(token);
  if (!verified) return done(refuse(401, verified.error().message));
  Verdict<std::string> fingerprint = proven_key(signing_request);
  if (!fingerprint) return done(std::unexpected(fingerprint.error()));
  // Recording the same key again would leave the token unspent.
  if (*fingerprint == verified->key_fingerprint) return done(refuse(400, "joining takes a new key"));
  attempt(std::make_shared<Joining>(
      Joining{std::move(*verified), signing_request, std::move(*fingerprint), std::move(done)}));
}

void Enrolment::attempt(const std::shared_ptr<Joining>& joining) {
  read_cluster(joining->token.cluster, [this, joining](const Verdict<Cluster>& cluster) {
    const runtime::JoinToken& token = joining->token;
    const auto turn_down = [&](std::string_view why) {
      joining->done(refuse(403, fmt::format("{}; get a new one with `berthctl join-token {}`", why, token.cluster)));
    };
    if (!cluster) return joining->done(std::unexpected(cluster.error()));
    if (cluster->uid != token.cluster_uid) {
      return turn_down("the join token is for a MultiKueueCluster that has since been deleted");
    }
    // The answer to an earlier try was lost, perhaps long ago.
    if (cluster->key_fingerprint == joining->key_fingerprint) {
      return joining->done(certify(token.cluster, joining->signing_request));
    }
    if (system::now() >= token.expires_at)
      return turn_down("the join token expired at " + format_time(token.expires_at));
    if (cluster->key_fingerprint != token.key_fingerprint) {
      return turn_down("the join token has been used, or another agent has joined since it was issued");
    }
    record_key(joining, *cluster);
  });
}

void Enrolment::record_key(const std::shared_ptr<Joining>& joining, const Cluster& cluster) {
  Json patch;
  make_at(patch, {"metadata", "resourceVersion"}) = cluster.version;
  make_at(patch, {"status", "agent", "keyFingerprint"}) = joining->key_fingerprint;
  auto on_written = [this, joining](const control::WriteResult& result) {
    const std::string& name = joining->token.cluster;
    if ((result.status == 409 || result.status == 404) && ++joining->conflicts <= most_conflicts) {
      return attempt(joining);
    }
    if (!result.is_ok()) return joining->done(refuse(503, "the hub cannot record the agent's key: " + result.message));
    log::info("an agent joined", {{"cluster", name}, {"key", joining->key_fingerprint}});
    joining->done(certify(name, joining->signing_request));
  };
  home_.write({.verb = control::Verb::merge_patch,
               .key = key_of(joining->token.cluster),
               .is_status = true,
               .body = dump(patch)},
              lifetime_.guard(std::move(on_written)));
}

void Enrolment::renew(const std::string& cluster, const std::string& signing_request, Done<Credentials> done) {
  if (renewals_under_way_ >= most_renewals) return done(refuse(429, "the hub is busy with other renewals"));
  const Verdict<std::string> fingerprint = proven_key(signing_request);
  if (!fingerprint) return done(std::unexpected(fingerprint.error()));
  ++renewals_under_way_;
  read_cluster(cluster, [=, this, done = std::move(done)](const Verdict<Cluster>& found) {
    --renewals_under_way_;
    if (!found) return done(std::unexpected(found.error()));
    if (found->key_fingerprint != *fingerprint) {
      return done(
          refuse(403, fmt::format("this key is not the one that joined as \"{}\"; join with a new token", cluster)));
    }
    done(certify(cluster, signing_request));
  });
}

Verdict<Credentials> Enrolment::certify(const std::string& cluster, const std::string& signing_request) const {
  Result<Credentials> credentials = authority_.certify(cluster, signing_request);
  if (!credentials) return refuse(500, "the hub cannot issue a certificate: " + credentials.error().message);
  return std::move(*credentials);
}

}  // namespace berth::hub
