#include "common/protocol/conversation.h"

#include <fmt/format.h>

#include "common/protocol/codec.h"

namespace berth::protocol {
namespace {

constexpr std::size_t usual_frame = std::size_t{256} << 10;

}  // namespace

template <class In, class Out>
Conversation<In, Out>::Spelled Conversation<In, Out>::spell(const Out& message) {
  return {encode(message)};
}

template <class In, class Out>
void Conversation<In, Out>::send(Spelled message) {
  std::string& text = message.text;
  if (batches_.empty() || batches_.back().size() + text.size() > usual_frame) {
    batches_.push_back(std::move(text));
  } else {
    batches_.back().append(",").append(text);
  }
}

template <class In, class Out>
std::vector<std::string> Conversation<In, Out>::take_frames() {
  std::vector<std::string> frames = std::exchange(batches_, {});
  for (std::string& frame : frames) {
    frame = fmt::format(R"({{"seq":{},"ack":{},"messages":[{}]}})", ++sent_, heard_, frame);
    unacknowledged_bytes_ += unacknowledged_sizes_.emplace_back(frame.size());
  }
  return frames;
}

template <class In, class Out>
Result<std::vector<In>> Conversation<In, Out>::receive(std::string_view frame, Time now) {
  if (frame.size() > largest_frame) {
    return fail(fmt::format("a frame of {} bytes is over the limit of {}", frame.size(), largest_frame));
  }
  const Result<Json> parsed = parse_json(frame);
  if (!parsed) return fail("malformed frame: " + parsed.error().message);
  const Json& json = *parsed;
  const auto seq = int_at(json, {"seq"});
  const auto ack = int_at(json, {"ack"});
  if (!seq || !ack || !at(json, {"messages"}).is_array()) return fail("malformed frame: needs seq, ack and messages");
  if (*seq <= heard_) return {};
  if (*seq != heard_ + 1) return fail(fmt::format("frame {} came where frame {} was due", *seq, heard_ + 1));
  if (*ack > sent_) return fail(fmt::format("frame {} was acknowledged but never sent", *ack));

  std::vector<In> messages;
  for (const Json& item : at(json, {"messages"})) {
    auto message = decode<In>(item);
    if (!message) return fail("malformed message: " + message.error().message);
    if (*message) messages.push_back(std::move(**message));
  }
  heard_ = *seq;
  if (*ack > acknowledged_) progress_at_ = now;
  for (; acknowledged_ < *ack; ++acknowledged_, unacknowledged_sizes_.pop_front())
    unacknowledged_bytes_ -= unacknowledged_sizes_.front();
  return messages;
}

template class Conversation<ToHub, ToAgent>;
template class Conversation<ToAgent, ToHub>;

}  // namespace berth::protocol
