#include "hub/rest/worker_questions.h"

#include <memory>

namespace berth::rest {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience_for_nodes = 10s;
constexpr Duration patience_for_prognoses = 2s;
constexpr Duration interval = 2ms;

}  // namespace

void WorkerQuestions::ask_for_nodes(std::vector<hub::Worker*> workers, std::function<void(NodeLists)> done) {
  const std::int64_t number = ++last_number_;
  for (hub::Worker* worker : workers) hub_.workers().send(*worker, protocol::ListNodes{number});
  const auto lists = std::make_shared<NodeLists>();
  const auto collect = [this, lists, number](hub::Worker& worker) {
    if (worker.node_list.number < number || worker.node_list.has_more) return false;
    (*lists)[worker.name] = worker.node_list;
    listed_.push_back(&worker);
    return true;
  };
  await({std::move(workers), collect, [lists, done = std::move(done)] { done(std::move(*lists)); },
         system::uptime() + patience_for_nodes});
}

void WorkerQuestions::ask_about(const control::WorkloadEntry& job, std::function<void(overview::Prognoses)> done) {
  const std::int64_t number = ++last_number_;
  const auto prognoses = std::make_shared<overview::Prognoses>();
  const auto collect = [prognoses, number](hub::Worker& worker) {
    auto answer = worker.prognoses.extract(number);
    if (answer) (*prognoses)[worker.name] = std::move(answer.mapped());
    return !answer.empty() || !worker.is_connected();
  };
  await({hub_.inquire(job, number), collect, [prognoses, done = std::move(done)] { done(std::move(*prognoses)); },
         system::uptime() + patience_for_prognoses});
}

void WorkerQuestions::await(Question question) {
  if (question.awaited.empty()) return question.done();
  wake_hub_();
  questions_.push_back(std::move(question));
  if (questions_.size() == 1) timer_.start(interval, [this] { look(); });
}

void WorkerQuestions::look() {
  std::vector<system::Task> ended;
  for (Question& question : std::exchange(questions_, {})) {
    std::erase_if(question.awaited, [&](hub::Worker* worker) { return question.collect(*worker); });
    if (question.awaited.empty() || system::uptime() >= question.deadline) {
      ended.push_back(std::move(question.done));
    } else {
      questions_.push_back(std::move(question));
    }
  }
  for (hub::Worker* worker : std::exchange(listed_, {})) worker->node_list = {};
  if (!questions_.empty()) timer_.start(interval, [this] { look(); });
  for (system::Task& done : ended) done();
}

}  // namespace berth::rest
