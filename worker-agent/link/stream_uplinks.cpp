#include "worker-agent/link/stream_uplinks.h"

#include "common/protocol/conversation.h"
#include "common/streams/job_stream.h"
#include "common/system/log.h"

namespace berth::agent {
namespace {

/// The hub refuses callers at half of this, but it stops counting a stream before its command has been hung up on.
constexpr std::size_t most_uplinks = 256;

}  // namespace

void StreamUplinks::bring(protocol::Reach reach, Result<runtime::PodsOf> pods) {
  const std::string name = reach.stream;
  if (!tls_ || dialling_.contains(name)) return;
  if (dialling_.size() + static_cast<std::size_t>(token_.use_count()) > most_uplinks)
    return log::warning("the hub asks for too many streams", {{"limit", most_uplinks}});
  const net::Url url{true, hub_, net::with_query(std::string(protocol::streams_path), {{"stream", name}})};
  auto on_dialled = [this, reach = std::move(reach), pods = std::move(pods)](net::Dialled dialled) {
    const auto finished = dialling_.extract(reach.stream);
    if (!dialled) return log::warning("a stream cannot be brought to the hub", {{"error", dialled.error().message}});
    pods_.serve(std::move(*dialled), pods, reach, token_);
  };
  dialling_[name] = net::dial_channel(loop_, url, tls_, {}, streams::channel_limits, std::move(on_dialled), proxy_);
}

}  // namespace berth::agent
