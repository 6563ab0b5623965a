#include "e2e/bench/load/submitter.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/jobs/fields.h"

namespace berth::bench {
namespace {

using namespace std::chrono_literals;

/// No two jobs are alike, and their names are in no order, as with generated names.
std::string manifest_of(std::size_t number, const Queue& queue, std::optional<std::int64_t> ttl, std::size_t bytes) {
  constexpr std::size_t least_bytes = 400;
  const auto scattered = static_cast<std::uint32_t>(number * 2'654'435'761U);
  return fmt::format(
      R"({{"apiVersion":"batch/v1","kind":"Job","metadata":{{"name":"sweep-{0:08x}",)"
      R"("labels":{{"kueue.x-k8s.io/queue-name":"{2}"}}}},"spec":{{{3}"backoffLimit":0,"template":{{"spec":{{)"
      R"("restartPolicy":"Never","containers":[{{"name":"main","image":"registry.example/research/trainer:1.4",)"
      R"("command":["python","train.py"],"args":["--seed={0}"],"env":[{{"name":"TRIAL","value":"{1}"}}{4}],)"
      R"("resources":{{"requests":{{"cpu":"1","memory":"1Gi"}}}}}}]}}}}}}}})",
      scattered, number, queue.name, ttl ? fmt::format(R"("ttlSecondsAfterFinished":{},)", *ttl) : "",
      bytes > least_bytes ? variables_of(number, bytes - least_bytes) : "");
}

}  // namespace

std::size_t number_of(const Json& job) {
  const Json& container = array_at(job, {"spec", "template", "spec", "containers"}).at(0);
  return std::stoul(string_at(array_at(container, {"env"}).at(0), {"value"}));
}

Submitter::Submitter(system::EventLoop& loop, Ledger& ledger, Settings settings)
    : loop_(loop),
      ledger_(ledger),
      settings_(std::move(settings)),
      client_(loop, settings_.hub, settings_.tls, {.max_connections = settings_.connections}),
      timer_(loop) {
  ledger_.on_finished = [this] { go_on(); };
}

void Submitter::set_pace(Pace pace) {
  pace_ = pace;
  paced_at_ = system::uptime();
  submitted_before_ = std::ssize(ledger_.starts);
  go_on();
}

void Submitter::go_on() {
  while (in_flight_ < settings_.connections && std::ssize(ledger_.starts) - ledger_.finished < pace_.unfinished) {
    if (pace_.rate > 0 &&
        std::ssize(ledger_.starts) - submitted_before_ >= (system::uptime() - paced_at_) * pace_.rate / 1s) {
      if (!timer_.is_pending()) timer_.start(5ms, [this] { go_on(); });
      return;
    }
    ++in_flight_;
    ledger_.starts.push_back(0);
    send(ledger_.starts.size() - 1, false);
  }
}

void Submitter::send(std::size_t number, bool is_in_doubt) {
  const Queue& in_turn = settings_.queues[number % settings_.queues.size()];
  auto [queue, manifest] = settings_.variety
                               ? varied_job(number, *settings_.variety, settings_.queues)
                               : Submission{&in_turn, manifest_of(number, in_turn, settings_.ttl, settings_.job_bytes)};
  net::Request request{
      .method = "POST",
      .target = fmt::format("/apis/batch/v1/namespaces/{}/jobs", queue->namespace_),
      .headers = {{"Authorization", "Bearer " + settings_.token}, {"Content-Type", "application/json"}},
      .body = std::move(manifest)};
  client_.send(std::move(request), [this, number, is_in_doubt](const Result<net::Response>& response) {
    if (!response || response->status == 429 || response->status == 503) {
      if (response && response->status == 429) ++ledger_.turned_away;
      const auto seconds =
          response ? jobs::parse_int32(std::string(net::header(response->headers, "Retry-After"))) : std::nullopt;
      return loop_.after(std::chrono::seconds(seconds.value_or(1)),
                         [this, number, may_exist = is_in_doubt || !response] { send(number, may_exist); });
    }
    if (response->is_ok() || (response->status == 409 && is_in_doubt)) {
      ++ledger_.accepted;
    } else {
      trouble_ = fmt::format("a Job was refused with {}: {}", response->status, response->body);
    }
    --in_flight_;
    go_on();
  });
}

}  // namespace berth::bench
