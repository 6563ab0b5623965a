#include "e2e/simulator/recording.h"

#include "e2e/simulator/fleet.h"
#include "e2e/simulator/manifests.h"

namespace berth::simulator::recording {
namespace {

class Recorder {
 public:
  Recorder() {
    fleet_.keeps_frames = true;
    make_queues_on_manager(fleet_.manager().api);
    make_queues_on_worker(fleet_.cluster(1).api);
    fleet_.start_all();
    run();
  }

  void submit(const JobSpec& spec) {
    const Json job = job_manifest(spec);
    const control::WriteResult result = fleet_.manager().api.create(job);
    require(result.is_ok(), "the story's Jobs are valid");
    note("submit", job);
    entries.back()["uid"] = at(*result.object, {"metadata", "uid"});
    run();
  }

  void remove(const std::string& job) {
    fleet_.manager().api.remove({&api::kinds::job, "team", job});
    note("delete", job);
    run();
  }

  void end(const std::string& job, bool succeeds) {
    fleet_.cluster(1).jobs.finish(job, succeeds);
    note(succeeds ? "succeed" : "fail", job);
    run();
  }

  void cut_link() {
    fleet_.set_network(1, Network::cut);
    fleet_.set_network(1, Network::sound);
    note("link", "cut");
    run();
  }

  std::vector<Json> entries;

 private:
  void note(const char* what, Json value) {
    Json& entry = entries.emplace_back();
    entry["at"] = (world_.now() - start_) / 1ms;
    entry[what] = std::move(value);
  }

  /// In steps shorter than any latency, so that no answer is noted before its question.
  void run() {
    Cluster& cluster = fleet_.cluster(1);
    for (const Time end = world_.now() + 8s; world_.now() < end;) {
      world_.run(100us);
      require(world_.violations().empty(), "the story breaks no rule");
      for (const std::string& frame : std::exchange(cluster.frames_from, {})) {
        if (frame.starts_with(R"({"seq":1,)")) note("link", "opened");
        note("agent", parse_json(frame).value());
      }
      for (const std::string& frame : std::exchange(cluster.frames_to, {})) note("hub", parse_json(frame).value());
    }
  }

  World world_{1};
  Time start_ = world_.now();
  Fleet fleet_{world_, 1, configuration()};
};

}  // namespace

api::Configuration configuration() {
  api::Configuration configuration;
  configuration.multi_kueue.worker_lost_timeout = 60s;
  return configuration;
}

void make_queues_on_manager(ApiServer& server) {
  create_federation(server, {worker});
  create_queue(server, {.quota = {{"a100", 16}}, .checks = {std::string(federation_check)}});
}

void make_queues_on_worker(ApiServer& server) {
  create_queue(server,
               {.quota = {{"a100", 2}}, .more = R"({"preemption": {"withinClusterQueue": "LowerPriority"}})"_json});
}

std::vector<Json> record() {
  Recorder story;
  story.submit({.name = "victim", .pods = 2, .priority = "low"});
  story.submit({.name = "urgent", .pods = 2, .priority = "high", .on_worker_lost = "Fence"});
  story.cut_link();
  story.submit({.name = "huge", .pods = 4});
  story.remove("huge");
  story.end("urgent", true);
  story.submit({.name = "doomed", .priority = "low"});
  story.submit({.name = "unwanted", .priority = "low"});
  story.remove("unwanted");
  story.remove("victim");
  story.end("doomed", false);
  return std::move(story.entries);
}

}  // namespace berth::simulator::recording
