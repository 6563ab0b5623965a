#include "common/runtime/kube_pod_reader.h"

#include "common/runtime/evidence.h"
#include "common/runtime/log_reading.h"

namespace berth::runtime {
namespace {

class KubePodReader final : public PodReader {
 public:
  explicit KubePodReader(kube::Client& client) : client_(client), evidence_(client) {}

  system::Subscription read_logs(LogQuery query, LogSink sink) override {
    return read_pod_logs(client_, std::move(query), std::move(sink));
  }
  void note_ending(const Json& pod) override { evidence_.note_ending(pod); }
  void collect_evidence(const PodsOf& pods, bool has_succeeded, std::function<void(Json)> done) override {
    evidence_.collect(pods, has_succeeded, std::move(done));
  }

 private:
  kube::Client& client_;
  EvidenceKeeper evidence_;
};

}  // namespace

std::unique_ptr<PodReader> kube_pod_reader(kube::Client& client) { return std::make_unique<KubePodReader>(client); }

}  // namespace berth::runtime
