#include "worker-agent/link/log_uplinks.h"

#include <nlohmann/json.hpp>

#include "common/base/text.h"
#include "common/protocol/conversation.h"
#include "common/system/log.h"

namespace berth::agent {
namespace {

constexpr std::size_t most_uplinks = 128;
constexpr std::size_t most_queued_bytes = std::size_t{256} << 10;
constexpr std::size_t longest_piece = std::size_t{1} << 20;
/// The hub says nothing on these.
constexpr net::ChannelLimits limits{.max_message_bytes = 1024, .silence_limit = {}};

}  // namespace

void LogUplinks::send(const std::string& stream, Result<runtime::LogQuery> query, std::function<bool()> is_over) {
  if (!tls_ || uplinks_.contains(stream) || uplinks_.size() >= 2 * most_uplinks) return;
  if (uplinks_.size() >= most_uplinks) query = fail("too many logs are being read from this cluster");
  const net::Url url{true, hub_, net::with_query(std::string(protocol::logs_path), {{"stream", stream}})};
  auto on_dialled = [this, stream, query = std::move(query), is_over = std::move(is_over)](net::Dialled dialled) {
    Uplink& uplink = uplinks_.at(stream);
    const system::Subscription finished = std::move(uplink.dialling);
    if (!dialled) {
      log::warning("logs cannot be sent to the hub", {{"error", dialled.error().message}});
      return end(stream, "");
    }
    uplink.channel = std::move(*dialled);
    uplink.channel->start([](const std::string&) {}, lifetime_.guard([this, stream](const net::Closure&) {
      uplinks_.erase(std::string(stream));
    }));
    begin(stream, query, is_over);
  };
  uplinks_[stream].dialling = net::dial_channel(loop_, url, tls_, {}, limits, std::move(on_dialled), proxy_);
}

void LogUplinks::begin(const std::string& stream, const Result<runtime::LogQuery>& query,
                       std::function<bool()> is_over) {
  if (!query) return end(stream, query.error().message);
  Uplink& uplink = uplinks_.at(stream);
  const auto valve = std::make_shared<net::Valve>();
  auto write = [channel = uplink.channel, valve](std::string_view text) {
    for (; !text.empty(); text.remove_prefix(std::min(text.size(), longest_piece)))
      channel->send(valid_utf8(std::string(text.substr(0, longest_piece))));
    if (channel->queued_bytes() < most_queued_bytes || !valve->is_open()) return;
    valve->shut();
    channel->when_drained([valve] { valve->open(); });
  };
  auto done = [this, stream](const Result<>& outcome) {
    end(stream, outcome ? std::string(protocol::end_of_logs) : outcome.error().message);
  };
  uplink.reading = reader_.read_logs(*query, {std::move(write), valve, std::move(is_over), std::move(done)});
}

void LogUplinks::end(const std::string& stream, const std::string& reason) {
  const auto ended = uplinks_.extract(stream);
  if (ended && ended.mapped().channel) ended.mapped().channel->close(reason);
}

}  // namespace berth::agent
