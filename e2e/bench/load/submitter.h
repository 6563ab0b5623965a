#pragma once

#include <deque>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "common/net/http_client.h"
#include "e2e/bench/load/ledger.h"
#include "e2e/bench/load/varied_jobs.h"

namespace berth::bench {

/// How hard to push.
struct Pace {
  /// A job is submitted whenever fewer than this many are unfinished.
  std::int64_t unfinished = 0;
  /// At most this many a second; zero for no limit.
  std::int64_t rate = 0;
};

/// Submits Jobs over REST, one a request. A request that gets no answer, 429 or 503 is sent
/// again; any other refusal is kept in `trouble`.
class Submitter {
 public:
  struct Settings {
    net::Address hub;
    net::Tls tls;
    std::string token;
    std::vector<Queue> queues;
    /// Absent for Jobs that are all alike.
    std::optional<Variety> variety;
    std::size_t connections = 0;
    /// The Jobs' ttlSecondsAfterFinished.
    std::optional<std::int64_t> ttl;
    /// A Job has variables of its own until it is about this large.
    std::size_t job_bytes = 0;
  };

  Submitter(system::EventLoop& loop, Ledger& ledger, Settings settings);

  void set_pace(Pace pace);
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  void go_on();
  void send(std::size_t number, bool is_in_doubt);

  system::EventLoop& loop_;
  Ledger& ledger_;
  Settings settings_;
  net::HttpClient client_;
  Pace pace_;
  Duration paced_at_{};
  std::int64_t submitted_before_ = 0;
  std::size_t in_flight_ = 0;
  std::string trouble_;
  system::Timer timer_;
};

/// Of a Job that a submitter has made, or of its copy.
[[nodiscard]] std::size_t number_of(const Json& job);

}  // namespace berth::bench
