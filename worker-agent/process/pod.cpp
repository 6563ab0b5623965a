#include "worker-agent/process/pod.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "common/net/address/url.h"

namespace berth::process {

using Role = Container::Role;

Duration delay_after(std::int64_t failures, Duration first) {
  const std::int64_t factor = std::int64_t{1} << std::clamp<std::int64_t>(failures - 1, 0, 20);
  return std::min<Duration>(first * factor, std::chrono::minutes(6));
}

Pod::Pod(PodIdentity identity, std::vector<Container> containers, PodPolicy policy)
    : identity_(std::move(identity)), policy_(policy) {
  slots_.reserve(containers.size());
  for (Container& container : containers) slots_.push_back({std::move(container)});
}

std::string Pod::log_path(const Slot& slot) const {
  return fmt::format("{}/{}.{}.log", identity_.folder, identity_.name, net::escape(slot.container.name));
}

std::optional<Duration> Pod::advance(const system::Tether& tether, Duration now) {
  for (Slot& slot : slots_) {
    const std::optional<int> exit_code = slot.child ? slot.child->poll() : std::nullopt;
    if (!exit_code) continue;
    slot.child.reset();
    // Beside the log, for as long as that is kept. A failure here costs only the evidence.
    std::ofstream(std::filesystem::path(log_path(slot)).replace_extension(is_terminating_ ? ".stopped" : ".exit"))
        << *exit_code;
    slot.phase = Phase::succeeded;
    if (*exit_code == 0 || slot.container.role == Role::sidecar) continue;
    note_failure(slot, fmt::format("exited with code {} (see {})", *exit_code, log_path(slot)), now);
  }
  std::optional<Duration> wake_at;
  for (Slot& slot : slots_) {
    if (kill_at_) break;
    if (slot.phase == Phase::waiting && now >= slot.not_before) launch(slot, tether, now);
    if (slot.phase == Phase::waiting) wake_at = std::min(wake_at.value_or(slot.not_before), slot.not_before);
    if (slot.container.role == Role::init && slot.phase != Phase::succeeded) break;
  }
  if (!has_work_left()) wind_down(now);
  if (!kill_at_) return wake_at;
  if (now < *kill_at_) return kill_at_;
  for (const Slot& slot : slots_) {
    if (slot.child) slot.child->signal(SIGKILL);
  }
  return std::nullopt;
}

void Pod::launch(Slot& slot, const system::Tether& tether, Duration now) {
  Result<system::Child> child = tether.spawn(slot.container.command, log_path(slot));
  if (!child) return note_failure(slot, "could not be started: " + child.error().message, now);
  slot.child = std::move(*child);
  slot.phase = Phase::running;
}

void Pod::note_failure(Slot& slot, const std::string& what, Duration now) {
  failure_ = fmt::format("container \"{}\" of pod {} {}", slot.container.name, identity_.name, what);
  slot.phase = Phase::failed;
  if (!policy_.restarts_on_failure || kill_at_) return;
  slot.phase = Phase::waiting;
  slot.not_before = now + delay_after(++restarts_, policy_.first_delay);
}

bool Pod::has_work_left() const {
  for (const Slot& slot : slots_) {
    if (slot.container.role == Role::sidecar) continue;
    if (slot.phase == Phase::waiting || slot.phase == Phase::running) return true;
    if (slot.phase == Phase::failed && slot.container.role == Role::init) return false;
  }
  return false;
}

void Pod::wind_down(Duration now) {
  if (kill_at_) return;
  kill_at_ = now + policy_.grace_period;
  for (const Slot& slot : slots_) {
    if (slot.child) slot.child->signal(SIGTERM);
  }
}

void Pod::terminate(Duration now) {
  is_terminating_ = true;
  wind_down(now);
}

bool Pod::is_ready() const {
  return !kill_at_ && std::ranges::all_of(slots_, [](const Slot& slot) {
    return slot.container.role != Role::main || slot.phase == Phase::running;
  });
}

bool Pod::is_over() const {
  return kill_at_ && std::ranges::none_of(slots_, [](const Slot& slot) { return slot.child.has_value(); });
}

bool Pod::has_succeeded() const {
  return std::ranges::all_of(
      slots_, [](const Slot& slot) { return slot.container.role == Role::sidecar || slot.phase == Phase::succeeded; });
}

}  // namespace berth::process
