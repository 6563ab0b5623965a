#include "hub/hosting/hosted_link.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/kube/kube_home.h"
#include "common/net/local_channel.h"
#include "common/net/tls/crypto.h"
#include "common/runtime/driver.h"
#include "common/runtime/kube_pod_reader.h"
#include "common/runtime/version.h"
#include "common/streams/pod_streams.h"
#include "common/system/log.h"
#include "hub/hosted_agent/hosted_agent.h"

namespace berth::hub {
namespace {

constexpr int probes_per_silence = 3;

struct Reading {
  std::function<void(const Result<>&)> done;
  system::Subscription source;
};

}  // namespace

/// One try: a client, a hosted agent and its link.
class HostedLink::Connection {
 public:
  Connection(HostedLink& owner, std::unique_ptr<kube::Client> client)
      : owner_(owner),
        host_(owner.host_),
        client_(std::move(client)),
        home_(*client_, {.watch = {.is_forbidden_missing = true,
                                   .on_restore = [this] { fail_with("its etcd has been restored from a backup"); }}}),
        pods_(runtime::kube_pod_reader(*client_)),
        streams_(*client_),
        agent_(host_.hub.model(),
               {owner.cluster_, runtime::version(), net::to_hex(net::random_bytes(8)), owner.local_queue_}),
        probe_timer_(host_.loop) {
    probe();
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  ~Connection() {
    if (link_) link_->close(fault_.empty() ? "its credentials or its source have changed" : fault_);
    for (const std::weak_ptr<Reading>& weak : readings_) {
      const std::shared_ptr<Reading> reading = weak.lock();
      if (!reading) continue;
      reading->source.reset();
      host_.loop.post([weak] {
        if (const auto alive = weak.lock()) alive->done(fail("the cluster can no longer be reached"));
      });
    }
  }

  /// Null if the job is not there.
  system::Subscription read_logs(runtime::LogQuery query, runtime::LogSink sink) {
    const agent::RemoteJob* remote_job = agent_.job_with_copy(JobUid(query.pods.uid));
    if (remote_job == nullptr) return nullptr;
    query.pods = pods_of(*remote_job);
    const auto reading = std::make_shared<Reading>(sink.done);
    reading->source = pods_->read_logs(std::move(query), std::move(sink));
    std::erase_if(readings_, [](const std::weak_ptr<Reading>& weak) { return weak.expired(); });
    readings_.push_back(reading);
    return reading;
  }

  void serve_stream(std::shared_ptr<net::Channel> caller, protocol::Reach reach, system::Subscription token) {
    const agent::RemoteJob* remote_job = agent_.job_with_copy(reach.uid);
    Result<runtime::PodsOf> pods = fail("the job is not there at the moment");
    if (remote_job != nullptr) pods = pods_of(*remote_job);
    streams_.serve(std::move(caller), pods, std::move(reach), std::move(token));
  }

 private:
  /// A watch can be silent for minutes without anything being wrong, so the server is asked whether it is there.
  void probe() {
    const Duration patience = host_.hub.workers().silence_limit();
    probe_timer_.start(patience,
                       [=, this] { fail_with("its API server has not answered for " + format_duration(patience)); });
    client_->send({.target = "/version"}, lifetime_.guard([=, this](const Result<net::Response>& response) {
      if (!response || response->status == 401) return fail_with(kube::failure_message(response));
      if (const std::string trouble = home_.trouble(); !trouble.empty()) return fail_with(trouble);
      if (link_ && fault_.empty()) {
        owner_.trouble_.clear();
        owner_.backoff_.reset();
      }
      if (!driver_)
        driver_.emplace(host_.loop, home_, host_.leader_lease, agent_, [this](Time now) { return step(now); });
      probe_timer_.start(patience / probes_per_silence, [this] { probe(); });
    }));
  }

  void fail_with(const std::string& why) {
    if (!fault_.empty()) return;
    fault_ = why.empty() ? "its link was closed" : why;
    host_.loop.post(lifetime_.guard([this] { owner_.give_up(std::string(fault_)); }));
  }

  control::Effects step(Time now) {
    if (!fault_.empty()) return {};
    agent::Effects effects = agent_.step(now);
    if (effects.closing) {
      fail_with(*effects.closing);
      return {};
    }
    if (!link_ && !effects.frames.empty()) open_link();
    for (const std::string& frame : effects.frames) link_->send(frame);
    for (const auto& pod : effects.ending_pods) pods_->note_ending(*pod);
    for (const JobUid& uid : effects.evidence_requests) collect_evidence(uid);
    for (control::LogLine& line : effects.logs) line.fields.emplace_back("cluster", owner_.cluster_);
    return std::move(static_cast<control::Effects&>(effects));
  }

  void open_link() {
    auto [near, far] = net::local_channel(host_.loop);
    link_ = std::move(near);
    link_->start(lifetime_.guard([this](const std::string& frame) {
      agent_.received(frame, runtime::logic_time());
      driver_->wake();
    }),
                 lifetime_.guard([this](const net::Closure& closure) { fail_with(closure.reason); }));
    host_.accept(owner_.cluster_, std::move(far));
  }

  [[nodiscard]] runtime::PodsOf pods_of(const agent::RemoteJob& remote_job) const {
    return {remote_job.job.namespace_, remote_job.job_key.name, remote_job.pods_id.second,
            remote_job.copy->placement.admitted_at};
  }

  void collect_evidence(const JobUid& uid) {
    const agent::RemoteJob* remote_job = agent_.job_with_copy(uid);
    if (remote_job == nullptr) return;
    const bool has_succeeded =
        remote_job->adapter->progress(*remote_job->copy->report.status).outcome == jobs::Outcome::succeeded;
    pods_->collect_evidence(pods_of(*remote_job), has_succeeded,
                            lifetime_.guard([this, uid, attempt = remote_job->copy->placement.attempt](Json evidence) {
                              agent_.take_evidence(uid, attempt, std::move(evidence));
                              driver_->wake();
                            }));
  }

  HostedLink& owner_;
  const Host& host_;
  std::unique_ptr<kube::Client> client_;
  kube::KubeHome home_;
  std::unique_ptr<runtime::PodReader> pods_;
  streams::PodStreams streams_;
  agent::HostedAgent agent_;
  std::optional<runtime::Driver> driver_;
  std::shared_ptr<net::Channel> link_;
  std::vector<std::weak_ptr<Reading>> readings_;
  std::string fault_;
  system::Timer probe_timer_;
  system::Lifetime lifetime_;
};

HostedLink::HostedLink(const Host& host, ClusterName cluster, kube::Config config, std::string local_queue)
    : host_(host),
      cluster_(std::move(cluster)),
      config_(std::move(config)),
      local_queue_(std::move(local_queue)),
      timer_(host.loop) {
  connect();
}

HostedLink::~HostedLink() = default;

void HostedLink::connect() {
  const api::ClientConnection& limits = host_.hub.model().configuration.client_connection;
  auto client = kube::Client::create(host_.loop, config_,
                                     {.user_agent = fmt::format("berth-hub/{}", runtime::version()),
                                      .qps = limits.qps,
                                      .burst = limits.burst,
                                      .leader_lease = &host_.leader_lease});
  if (!client) return give_up(client.error().message);
  connection_ = std::make_unique<Connection>(*this, std::move(*client));
}

void HostedLink::give_up(const std::string& why) {
  connection_.reset();
  timer_.start(backoff_.next(), [this] { connect(); });
  if (std::exchange(trouble_, why) == why) return;
  log::warning("a worker cannot be served", {{"cluster", cluster_}, {"reason", why}});
  host_.hub.registry().note_fault(cluster_, Reason{"ClientConnectionFailed", "It cannot be served: " + why});
  host_.wake();
}

void HostedLink::serve_stream(const std::shared_ptr<net::Channel>& caller, protocol::Reach reach,
                              system::Subscription token) {
  if (!connection_) return caller->close("the cluster cannot be reached");
  connection_->serve_stream(caller, std::move(reach), std::move(token));
}

system::Subscription HostedLink::read_logs(runtime::LogQuery query, runtime::LogSink sink) {
  const auto refusal = std::make_shared<Reading>(sink.done);
  if (system::Subscription reading = connection_ ? connection_->read_logs(std::move(query), std::move(sink)) : nullptr)
    return reading;
  host_.loop.post([weak = std::weak_ptr(refusal)] {
    if (const auto alive = weak.lock()) alive->done(fail("the job is not there at the moment"));
  });
  return refusal;
}

}  // namespace berth::hub
