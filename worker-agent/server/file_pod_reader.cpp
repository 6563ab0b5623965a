#include "worker-agent/server/file_pod_reader.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "common/jobs/fields.h"
#include "common/system/files.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr Duration look_interval = 200ms;
constexpr std::size_t block_size = std::size_t{64} << 10;
/// File times may be this much behind the clock.
constexpr Duration clock_slack = 50ms;

/// One container's log, POD.CONTAINER.log.
struct LogFile {
  fs::path path;
  std::string pod;
  std::string container;
};

/// The folder also has the logs of earlier attempts, and of earlier jobs of that name.
std::vector<LogFile> logs_in(const std::string& folder, const runtime::PodsOf& pods) {
  std::vector<LogFile> logs;
  std::error_code error;
  for (fs::directory_iterator it(fmt::format("{}/{}/{}", folder, pods.namespace_, pods.job), error), end;
       !error && it != end; it.increment(error)) {
    const fs::path name = it->path().stem();
    std::error_code unknown;
    if (it->path().extension() != ".log" || !name.has_extension() ||
        std::chrono::file_clock::to_sys(it->last_write_time(unknown)) < pods.since - clock_slack)
      continue;
    logs.push_back({it->path(), name.stem(), name.extension().string().substr(1)});
  }
  std::ranges::sort(logs, {}, &LogFile::path);
  return logs;
}

std::string read_block(const fs::path& path, std::size_t offset, std::size_t size) {
  std::ifstream file(path, std::ios::binary);
  std::string block(size, '\0');
  file.seekg(static_cast<std::streamoff>(offset)).read(block.data(), static_cast<std::streamsize>(size));
  block.resize(static_cast<std::size_t>(file.gcount()));
  return block;
}

std::size_t size_of(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

std::size_t offset_of_last_lines(const fs::path& path, std::int64_t lines) {
  const std::size_t size = size_of(path);
  if (lines <= 0) return lines == 0 ? size : 0;
  for (std::size_t end = size; end > 0;) {
    const std::size_t start = end - std::min(end, block_size);
    const std::string block = read_block(path, start, end - start);
    for (std::size_t i = block.size(); i-- > 0;) {
      if (block[i] == '\n' && start + i + 1 < size && --lines == 0) return start + i + 1;
    }
    end = start;
  }
  return 0;
}

class Reading : public std::enable_shared_from_this<Reading> {
 public:
  Reading(system::EventLoop& loop, const std::string& folder, runtime::LogQuery query, runtime::LogSink sink)
      : folder_(folder), query_(std::move(query)), sink_(std::move(sink)), timer_(loop) {
    go_on_in({});
  }

 private:
  void go_on_in(Duration delay) {
    timer_.start(delay, [this] { go_on(); });
  }

  void go_on() {
    const auto self = shared_from_this();
    if (!sink_.valve->is_open()) {
      return sink_.valve->when_open([weak = weak_from_this()] {
        if (const auto reading = weak.lock()) reading->go_on_in({});
      });
    }
    const bool is_last_look = !query_.follows || sink_.is_over();
    std::vector<LogFile> logs = logs_in(folder_, query_.pods);
    std::erase_if(logs, [&](const LogFile& log) {
      return (!query_.pod.empty() && log.pod != query_.pod) ||
             (!query_.container.empty() && log.container != query_.container);
    });
    bool has_read = false;
    for (const LogFile& log : logs) {
      has_read |= pass_on(log, logs.size() > 1, is_last_look);
      if (has_read && !query_.follows) break;
    }
    if (has_read || !is_last_look) return go_on_in(has_read ? Duration{} : look_interval);
    if (!logs.empty()) return sink_.done({});
    sink_.done(fail(query_.pod.empty() && query_.container.empty() ? "none of its containers has started"
                                                                   : "no container of that name and pod has started"));
  }

  /// At most one block, so that the agent's other work goes on.
  bool pass_on(const LogFile& log, bool has_prefix, bool takes_unfinished_line) {
    const auto [it, is_new] = places_.try_emplace(log.path);
    Place& place = it->second;
    if (is_new) place.offset = offset_of_last_lines(log.path, query_.last_lines);
    const std::string block = read_block(log.path, place.offset, block_size);
    const std::string prefix = has_prefix ? fmt::format("[{}/{}] ", log.pod, log.container) : "";
    std::string lines;
    std::string_view rest = block;
    const auto take = [&](std::size_t size) {
      lines.append(prefix).append(rest.substr(0, size));
      rest.remove_prefix(size);
      place.offset += size;
      place.unfinished += size;
      place.foretold.clear();
    };
    const auto end_line = [&] {
      if (!lines.ends_with('\n')) lines.push_back('\n');
      place.unfinished = 0;
    };
    for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      take(end + 1);
      end_line();
    }
    const bool is_whole = lines.empty() && (!rest.empty() || place.unfinished > 0);
    if (is_whole && (takes_unfinished_line || place.unfinished + rest.size() >= block_size)) {
      take(rest.size());
      end_line();
    } else if (is_whole && (place.unfinished > 0 || rest.contains('\r')) && rest != place.foretold) {
      // A progress bar draws its line again and again. Its latest state may be unfinished, so that is read once more.
      if (const std::size_t end = rest.rfind('\r'); end != std::string_view::npos) take(end + 1);
      if (!rest.empty()) lines.append(prefix).append(rest).push_back('\r');
      place.foretold = rest;
    }
    if (!lines.empty()) sink_.write(lines);
    return !lines.empty();
  }

  /// How far one log has been passed on.
  struct Place {
    std::size_t offset = 0;
    /// The bytes of its last line, if that has had no end yet.
    std::size_t unfinished = 0;
    /// What follows `offset`, if that has been shown ahead.
    std::string foretold;
  };

  const std::string& folder_;
  runtime::LogQuery query_;
  runtime::LogSink sink_;
  system::Timer timer_;
  std::map<fs::path, Place> places_;
};

/// How a container ended. Those that tell most come first: the others may only have followed the first failure.
struct Ending {
  enum class How : std::uint8_t { failed, stopped, succeeded };

  How how = How::stopped;
  fs::file_time_type failed_at;
  std::optional<std::int32_t> code;

  bool operator<(const Ending& other) const { return std::tie(how, failed_at) < std::tie(other.how, other.failed_at); }
};

Ending ending_of(const LogFile& log) {
  const auto beside = [&](const char* extension) { return fs::path(log.path).replace_extension(extension); };
  const auto code_in = [](const fs::path& path) { return jobs::parse_int32(system::read_file(path).value_or("")); };
  const std::optional<std::int32_t> own = code_in(beside(".exit"));
  std::error_code unknown;
  if (own.value_or(0) != 0) return {Ending::How::failed, fs::last_write_time(beside(".exit"), unknown), own};
  return own ? Ending{Ending::How::succeeded, {}, own} : Ending{Ending::How::stopped, {}, code_in(beside(".stopped"))};
}

/// The pod's phase, and the container's reason.
std::pair<std::string_view, std::string_view> words_for(Ending::How how) {
  if (how == Ending::How::stopped) return {"Stopped", ""};
  if (how == Ending::How::failed) return {"Failed", "Error"};
  return {"Succeeded", "Completed"};
}

class FilePodReader final : public runtime::PodReader {
 public:
  FilePodReader(system::EventLoop& loop, std::string folder) : loop_(loop), folder_(std::move(folder)) {}

  system::Subscription read_logs(runtime::LogQuery query, runtime::LogSink sink) override {
    return std::make_shared<Reading>(loop_, folder_, std::move(query), std::move(sink));
  }

  void collect_evidence(const runtime::PodsOf& pods, bool /*has_succeeded*/, std::function<void(Json)> done) override {
    std::multimap<Ending, LogFile> failed_first;
    for (LogFile& log : logs_in(folder_, pods)) failed_first.emplace(ending_of(log), std::move(log));
    Json found = Json::array();
    std::set<std::string> left_out;
    for (std::size_t number = 0; const auto& [ending, log] : failed_first) {
      auto pod = std::ranges::find(found, log.pod, [](const Json& one) { return string_at(one, {"name"}); });
      if (pod == found.end() && found.size() == runtime::most_kept_pods) {
        left_out.insert(log.pod);
        continue;
      }
      const auto [phase, reason] = words_for(ending.how);
      if (pod == found.end())
        pod =
            found.insert(pod, Json{{"name", log.pod}, {"node", ""}, {"phase", phase}, {"reason", ""}, {"message", ""}});
      const std::size_t size = number++ < runtime::most_kept_logs ? size_of(log.path) : 0;
      const std::size_t kept = std::min(size, runtime::kept_bytes);
      (*pod)["containers"].push_back({{"name", log.container},
                                      {"exitCode", ending.code ? Json(*ending.code) : Json()},
                                      {"reason", reason},
                                      {"message", ""},
                                      {"restarts", 0},
                                      {"log", runtime::kept_part_of(read_block(log.path, size - kept, kept))}});
    }
    loop_.post([done = std::move(done), evidence = Json{{"pods", std::move(found)},
                                                        {"events", Json::array()},
                                                        {"podsLeftOut", left_out.size()}}] { done(evidence); });
  }

 private:
  system::EventLoop& loop_;
  std::string folder_;
};

}  // namespace

std::unique_ptr<runtime::PodReader> file_pod_reader(system::EventLoop& loop, std::string folder) {
  return std::make_unique<FilePodReader>(loop, std::move(folder));
}

}  // namespace berth::agent
