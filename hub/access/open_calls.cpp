#include "hub/access/open_calls.h"

namespace berth::access {

void OpenCalls::watch(const std::shared_ptr<net::Exchange>& call, Check check) {
  const auto entry = std::make_shared<Entry>(Entry{.call = call, .check = std::move(check)});
  call->on_upgrade([entry](const std::shared_ptr<net::Channel>& channel) { entry->channel = channel; });
  entries_.push_back(entry);
  review_later();
}

void OpenCalls::review() {
  for (std::shared_ptr<Entry>& entry : std::exchange(entries_, {})) {
    const std::shared_ptr<net::Exchange> call = entry->call.lock();
    const std::shared_ptr<net::Channel> channel = entry->channel.lock();
    if (channel ? !channel->is_open() : !call || !call->is_open()) continue;
    if (const Result<> allowed = entry->check(); !allowed)
      channel ? channel->close(allowed.error().message) : call->cut_stream();
    // One that is not answered yet may still become a stream.
    entries_.push_back(std::move(entry));
  }
  review_later();
}

void OpenCalls::review_later() {
  if (!entries_.empty() && !timer_.is_pending()) timer_.start(std::chrono::seconds(1), [this] { review(); });
}

}  // namespace berth::access
