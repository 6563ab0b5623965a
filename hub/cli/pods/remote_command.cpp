#include "hub/cli/pods/remote_command.h"

#include <csignal>
#include <cstring>

#include "common/runtime/joining.h"
#include "common/streams/job_stream.h"
#include "hub/cli/pods/pumps.h"

namespace berth::cli {
namespace {

using streams::Tag;

constexpr std::size_t most_kept_errors = 4096;
/// A command may ignore Ctrl-C, and the user must still be able to leave.
constexpr int interrupts_to_leave = 3;

class RemoteCommand {
 public:
  RemoteCommand(HubClient& hub, const std::string& target, const Wiring& wiring)
      : loop_(hub.client().loop()), wiring_(wiring), output_(loop_, [this](int error) { note_written(error); }) {
    dialling_ = hub.dial(target, [this](Outcome<std::shared_ptr<net::Channel>> channel) {
      if (!channel) return give_up(std::unexpected(channel.error()));
      stream_.emplace(loop_, std::move(*channel),
                      streams::JobStream::Events{std::bind_front(&RemoteCommand::receive, this), [this] { read_on(); },
                                                 [this](const std::string& reason) { note_closed(reason); }});
      if (wiring_.has_terminal) stream_->send(Tag::size, terminal_size());
    });
  }

  [[nodiscard]] bool is_over() const { return outcome_ && (has_given_up_ || output_.unwritten() == 0); }

  [[nodiscard]] Outcome<> outcome() const {
    if (*outcome_ || has_given_up_ || !wiring_.keeps_errors || !outcome_->error().message.empty()) return *outcome_;
    return fail_with(Exit::failed, fmt::format("in the pod, the command ended with {}: {}",
                                               std::to_underlying(outcome_->error().code), runtime::trimmed(errors_)));
  }

  void take_signal(int number) {
    if (number == SIGWINCH) {
      if (stream_ && wiring_.has_terminal) stream_->send(Tag::size, terminal_size());
    } else if (!is_ready_ || outcome_ || !wiring_.passes_signals || number == SIGHUP ||
               (number == SIGINT && ++interrupts_ == interrupts_to_leave)) {
      give_up(ended_by(number));
    } else {
      stream_->send(Tag::signal, ::sigabbrev_np(number));
    }
  }

 private:
  void receive(Tag tag, std::string_view bytes) {
    if (outcome_) return;
    if (tag == Tag::ready && !std::exchange(is_ready_, true)) {
      if (wiring_.has_terminal) terminal_.emplace();
      if (wiring_.input >= 0) input_.emplace(loop_, wiring_.input, std::bind_front(&RemoteCommand::send_input, this));
      read_on();
    } else if (tag == Tag::errors && wiring_.keeps_errors) {
      errors_ += bytes.substr(0, most_kept_errors - errors_.size());
      stream_->confirm_all_but(output_.unwritten());
    } else if (tag == Tag::output || tag == Tag::errors) {
      output_.write(tag == Tag::output ? wiring_.output : STDERR_FILENO, bytes);
    } else if (tag == Tag::end) {
      outcome_ = outcome_of_stream(bytes);
      stream_->close("");
    }
  }

  void read_on() {
    if (input_ && !outcome_ && stream_->has_room()) input_->ask();
  }

  void send_input(const Result<std::string>& input) {
    if (outcome_) return;
    if (wiring_.has_terminal && (!input || input->empty())) return give_up(ended_by(SIGHUP));
    if (!input) return give_up(fail_with(Exit::failed, "the input cannot be read: " + input.error().message));
    stream_->send(input->empty() ? Tag::end_of_input : Tag::input, *input);
    read_on();
  }

  void note_written(int error) {
    if (error == EPIPE && !wiring_.keeps_errors) return give_up(ended_by(SIGPIPE));
    if (error != 0)
      return give_up(
          fail_with(Exit::failed, "the output cannot be written: " + std::generic_category().message(error)));
    stream_->confirm_all_but(output_.unwritten());
  }

  void note_closed(const std::string& reason) {
    if (!outcome_) outcome_ = fail_with(Exit::unreachable, "the stream broke off: " + reason);
  }

  void give_up(const Outcome<>& outcome) {
    if (!std::exchange(has_given_up_, true)) outcome_ = outcome;
  }

  system::EventLoop& loop_;
  Wiring wiring_;
  system::Subscription dialling_;
  std::optional<streams::JobStream> stream_;
  std::optional<RawTerminal> terminal_;
  std::optional<InputPump> input_;
  OutputPump output_;
  std::string errors_;
  std::optional<Outcome<>> outcome_;
  bool is_ready_ = false;
  bool has_given_up_ = false;
  int interrupts_ = 0;
};

}  // namespace

Outcome<> outcome_of_stream(std::string_view ending) {
  const Result<Json> end = parse_json(ending);
  if (!end || !end->is_object()) return fail_with(Exit::failed, "the stream's end cannot be read");
  if (end->contains("error"))
    return fail_with(exit_for_status(static_cast<int>(int_at(*end, {"code"}).value_or(0))), string_at(*end, {"error"}));
  const std::int64_t code = int_at(*end, {"exitCode"}).value_or(0);
  return code == 0 ? Outcome<>() : fail_with(static_cast<Exit>(std::clamp<std::int64_t>(code, 1, 255)), "");
}

Outcome<> run_remotely(HubClient& hub, const std::string& target, const Wiring& wiring, Signals& signals) {
  RemoteCommand command(hub, target, wiring);
  while (!command.is_over()) {
    hub.client().loop().run_until([&] { return command.is_over() || signals.has_any(); });
    if (const std::optional<int> number = signals.take()) command.take_signal(*number);
  }
  return command.outcome();
}

}  // namespace berth::cli
