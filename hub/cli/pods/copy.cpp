// Files travel as a tar archive, which this machine's tar and the container's make and unpack.

#include <fcntl.h>

#include <filesystem>

#include "common/system/descriptor.h"
#include "common/system/process.h"
#include "hub/cli/job_commands.h"
#include "hub/cli/pods/pod_commands.h"
#include "hub/cli/pods/remote_command.h"

namespace berth::cli {
namespace {

namespace fs = std::filesystem;

constexpr int pipe_bytes = 1 << 20;

struct Location {
  /// Empty for this machine.
  std::string job;
  std::string path;
};

Location location_of(const std::string& word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string::npos || colon == 0 || word.starts_with('/') || word.starts_with('.')) return {"", word};
  return {word.substr(0, colon), word.substr(colon + 1)};
}

std::unexpected<Failure> fail_at(const fs::path& path, const std::error_code& error) {
  return fail_with(Exit::failed, fmt::format("{}: {}", path.string(), error.message()));
}

/// This machine's tar, at the other end of a pipe.
struct Tar {
  system::Descriptor pipe;
  system::Child child;

  static Outcome<Tar> start(std::vector<std::string> arguments, bool is_packing) {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) return fail_at("a pipe", {errno, std::generic_category()});
    system::Descriptor reader(ends[0]);
    system::Descriptor writer(ends[1]);
    ::fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes);
    Result<system::Child> child = system::Child::spawn(
        {.arguments = std::move(arguments), .environment = {{"TAR_OPTIONS", ""}}, .input = is_packing ? -1 : ends[0]},
        is_packing ? ends[1] : STDERR_FILENO, STDERR_FILENO);
    if (!child) return fail_with(Exit::failed, child.error().message);
    return Tar{std::move(is_packing ? reader : writer), std::move(*child)};
  }

  Outcome<> await(system::EventLoop& loop, Signals& signals) {
    while (!child.poll()) {
      loop.run_until([&] { return child.poll() || signals.has_any(); });
      if (const std::optional<int> number = signals.take_fatal()) return ended_by(*number);
    }
    return child.poll() == 0 ? Outcome<>()
                             : fail_with(Exit::failed, "this machine's tar failed; the copy is not whole");
  }
};

/// What a pod sends is not trusted. Links are kept, and never followed.
Outcome<> make_harmless(const fs::path& path, const fs::path& shown) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (error) return fail_at(shown, error);
  if (fs::is_symlink(status)) return {};
  if (!fs::is_regular_file(status) && !fs::is_directory(status))
    return fail_with(Exit::failed, shown.string() + " is no file, folder or link, so nothing was copied");
  const fs::perms own = fs::is_directory(status) ? fs::perms::owner_all : fs::perms::none;
  fs::permissions(path, (status.permissions() & fs::perms::all) | own, error);
  if (!fs::is_directory(status)) return error ? fail_at(shown, error) : Outcome<>();
  for (fs::directory_iterator it(path, error); !error && it != fs::directory_iterator(); it.increment(error)) {
    if (Outcome<> made = make_harmless(it->path(), shown / it->path().filename()); !made) return made;
  }
  return error ? fail_at(shown, error) : Outcome<>();
}

/// A folder is merged into one that is there.
Outcome<> move_into_place(const fs::path& from, const fs::path& to) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(from, error)) || !fs::is_directory(fs::symlink_status(to, error))) {
    fs::rename(from, to, error);
    return error ? fail_at(to, error) : Outcome<>();
  }
  for (fs::directory_iterator it(from, error); !error && it != fs::directory_iterator(); it.increment(error)) {
    if (Outcome<> moved = move_into_place(it->path(), to / it->path().filename()); !moved) return moved;
  }
  return error ? fail_at(to, error) : Outcome<>();
}

Outcome<> unpack(HubClient& hub, const std::string& target, const std::string& folder, Signals& signals) {
  Outcome<Tar> tar = Tar::start(
      {"tar", "-x", "-f", "-", "--ignore-zeros", "--no-same-owner", "--no-same-permissions", "-C", folder}, false);
  if (!tar) return std::unexpected(tar.error());
  if (Outcome<> ran = run_remotely(hub, target, {.output = tar->pipe.get(), .keeps_errors = true}, signals); !ran)
    return ran;
  tar->pipe = system::Descriptor();
  return tar->await(hub.client().loop(), signals);
}

/// The archive is unpacked in a new folder, of which only the entry that was asked for is kept.
Outcome<> download(HubClient& hub, const std::string& target, const std::string& from, fs::path to, Signals& signals) {
  const fs::path name = fs::path(from.substr(0, from.find_last_not_of('/') + 1)).filename();
  std::error_code error;
  if (fs::is_directory(to, error)) {
    to /= name;
  } else if (!to.has_filename()) {
    return fail_with(Exit::usage, to.string() + " is no folder");
  }
  std::string folder = to.parent_path() / ".berth-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) return fail_at(to, {errno, std::generic_category()});
  Outcome<> outcome = unpack(hub, target, folder, signals);
  if (outcome) outcome = make_harmless(folder / name, from);
  if (outcome) outcome = move_into_place(folder / name, to);
  fs::remove_all(folder, error);
  return outcome;
}

Outcome<> upload(HubClient& hub, const std::string& target, const fs::path& from, Signals& signals) {
  Outcome<Tar> tar = Tar::start(
      {"tar", "-c", "-f", "-", "--no-unquote", "-C", from.parent_path(), fs::path(".") / from.filename()}, true);
  if (!tar) return std::unexpected(tar.error());
  const Outcome<> ran = run_remotely(hub, target, {.input = tar->pipe.get(), .keeps_errors = true}, signals);
  return ran ? tar->await(hub.client().loop(), signals) : ran;
}

}  // namespace

Outcome<> copy(HubClient& hub, const View& view, const std::string& from, const std::string& to,
               const PodOptions& options) {
  const Location source = location_of(from);
  const Location goal = location_of(to);
  if (source.job.empty() == goal.job.empty() || source.path.empty() || goal.path.empty())
    return fail_with(Exit::usage, "give a path on this machine and a JOB:PATH, in the order of the copy");
  net::Query query = {{"pod", options.pod}, {"container", options.container}};
  Signals signals(hub.client().loop());
  if (goal.job.empty()) {
    query["from"] = source.path;
    return then(target_of(view, source.job, "/copy", query),
                [&](const std::string& target) { return download(hub, target, source.path, goal.path, signals); });
  }
  std::error_code error;
  fs::path path = source.path;
  std::ignore = fs::symlink_status(path, error);
  // Such a path has no name of its own.
  if (!error)
    path = !path.has_filename() || path.filename() == "." || path.filename() == ".." ? fs::canonical(path, error)
                                                                                     : fs::absolute(path, error);
  if (error) return fail_at(source.path, error);
  query["to"] = goal.path;
  query["entry"] = path.filename();
  return then(target_of(view, goal.job, "/copy", query),
              [&](const std::string& target) { return upload(hub, target, path, signals); });
}

}  // namespace berth::cli
