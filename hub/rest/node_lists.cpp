#include "hub/rest/node_lists.h"

#include <fmt/format.h>

#include "hub/overview/nodes.h"

namespace berth::rest {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 10s;
constexpr Duration interval = 5ms;

}  // namespace

void NodeLists::ask(Call call, hub::Worker& worker) {
  if (!worker.is_connected())
    return call->respond(failure(503, fmt::format("cluster {} is not connected", worker.name)));
  if (!worker.plans)
    return call->respond(failure(
        409,
        fmt::format("cluster {} cannot list its nodes, which takes an agent of 0.2.0 or later there", worker.name)));
  workers_.send(worker, protocol::ListNodes{++last_number_});
  wake_hub_();
  questions_.push_back({std::move(call), &worker, last_number_, system::uptime() + patience});
  if (questions_.size() == 1) timer_.start(interval, [this] { answer(); });
}

void NodeLists::answer() {
  std::vector<hub::Worker*> answered;
  for (Question& question : std::exchange(questions_, {})) {
    const protocol::NodeList& list = question.worker->node_list;
    if (list.number >= question.number && !list.has_more) {
      question.call->respond(net::json_response(200, dump(overview::node_rows(list))));
      answered.push_back(question.worker);
    } else if (system::uptime() >= question.deadline) {
      question.call->respond(
          failure(504, fmt::format("cluster {} has not listed its nodes in time", question.worker->name)));
    } else {
      questions_.push_back(std::move(question));
    }
  }
  for (hub::Worker* worker : answered) worker->node_list = {};
  if (!questions_.empty()) timer_.start(interval, [this] { answer(); });
}

}  // namespace berth::rest
