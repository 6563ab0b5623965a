#include "hub/rest/backups.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "common/net/tls/crypto.h"
#include "common/runtime/version.h"
#include "common/system/files.h"
#include "hub/overview/history.h"
#include "hub/rest/fleet_api.h"
#include "storage/archive.h"
#include "storage/home/object_rows.h"
#include "storage/queue_store.h"

namespace berth::rest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t chunk_bytes = std::size_t{256} << 10;
/// The largest object that the hub takes, with every character escaped.
constexpr std::size_t longest_line = std::size_t{64} << 20;
constexpr Duration upload_patience = 2min;
/// Enough for the answer to leave.
constexpr Duration answer_grace = 200ms;

}  // namespace

/// Reads a snapshot on a thread of its own, no faster than the client takes it.
class Backups::Download {
 public:
  Download(system::EventLoop& loop, Call call, std::unique_ptr<storage::Database> snapshot,
           storage::ArchiveHeader header, system::Task on_end)
      : loop_(loop), call_(std::move(call)), on_end_(std::move(on_end)) {
    thread_ = std::jthread([this, snapshot = std::move(snapshot), header = std::move(header)]() mutable {
      std::string chunk;
      Result<> done = snapshot->connect();
      if (done) {
        done = storage::write_archive(*snapshot, std::move(header), [&](std::string_view line) {
          return chunk.append(line).append("\n").size() < chunk_bytes ? Result<>() : hand_over(chunk);
        });
      }
      snapshot.reset();
      if (done) done = hand_over(chunk);
      loop_.post(lifetime_.guard([this, done] { end(done); }));
    });
  }
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() { go_on(false); }

 private:
  Result<> hand_over(std::string& chunk) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return has_room_ || !is_wanted_; });
    if (!is_wanted_) return fail("the client has gone");
    has_room_ = false;
    loop_.post(lifetime_.guard([this, bytes = std::exchange(chunk, {})] { write(bytes); }));
    return {};
  }

  void write(std::string_view bytes) {
    if (!std::exchange(is_streaming_, true)) {
      call_->begin_stream(200, {{"Content-Type", "application/x-ndjson"}, {"Cache-Control", "no-store"}},
                          lifetime_.guard([this] { go_on(false); }));
    }
    if (!call_->is_open()) return go_on(false);
    call_->write(bytes) ? go_on(true) : call_->when_drained(lifetime_.guard([this] { go_on(true); }));
  }

  void go_on(bool is_wanted) {
    const std::scoped_lock lock(mutex_);
    has_room_ = true;
    is_wanted_ &= is_wanted;
    wake_.notify_one();
  }

  void end(const Result<>& outcome) {
    if (!outcome) {
      log::warning("a backup has failed", {{"error", outcome.error()}});
      const net::Response refusal = failure(503, "the backup has failed: " + outcome.error().message);
      is_streaming_ ? void(call_->write(refusal.body + '\n')) : call_->respond(refusal);
    }
    system::Task(std::move(on_end_))();
  }

  system::EventLoop& loop_;
  Call call_;
  system::Task on_end_;
  bool is_streaming_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool has_room_ = true;
  bool is_wanted_ = true;
  system::Lifetime lifetime_;
  std::jthread thread_;
};

struct Backups::Upload {
  std::string id;
  /// It has no name, so that nothing is left of it after a crash.
  std::fstream file;
  std::size_t size = 0;
  std::string open_line;
  storage::ArchiveReader checker;
};

Backups::Backups(system::EventLoop& loop, storage::Committer& committer, Backend& backend, hub::Authority& authority,
                 FleetApi& fleet, BackupSettings settings)
    : loop_(loop),
      committer_(committer),
      backend_(backend),
      authority_(authority),
      fleet_(fleet),
      settings_(std::move(settings)),
      timer_(loop) {}

Backups::~Backups() = default;

bool Backups::serve(const Call& call, const std::string& path, const kube::User& user) {
  const bool is_backup = path == runtime::backup_path;
  if (!is_backup && path != runtime::restore_path) return false;
  if (const std::string_view method = is_backup ? "GET" : "POST"; call->request.method != method) {
    call->respond(failure(405, fmt::format("{} takes only {}", path, method)));
    return true;
  }
  const api::ObjectKey& secret = settings_.authority_secret;
  auto proceed = lifetime_.guard([=, this] {
    if (download_ || is_restoring_) return call->respond(failure(409, "a backup or a restore is under way"));
    is_backup ? send_backup(call, user) : take_part(call, user);
  });
  backend_.require(call, user, access_to(is_backup ? "get" : "update", *secret.kind, secret.namespace_, secret.name),
                   lifetime_.guard([=, this] {
                     backend_.require(call, user, access_to(is_backup ? "list" : "update", api::kinds::workload),
                                      proceed);
                   }));
  return true;
}

void Backups::send_backup(const Call& call, const kube::User& user) {
  // It does not wait for the record, as a backup is wanted most when the disk is failing.
  fleet_.record(user, "Took a backup", "The hub", nullptr);
  storage::ArchiveHeader header{format_time(system::now()), runtime::version(), settings_.home, authority_.secrets()};
  download_ =
      std::make_unique<Download>(loop_, call, committer_.snapshot(), std::move(header), [this] { download_.reset(); });
}

void Backups::take_part(const Call& call, const kube::User& user) {
  const std::string id = call->parameter("upload");
  const auto offset = number_parameter(call, "offset", 0, 0, std::numeric_limits<std::int64_t>::max());
  if (!offset) return;
  if (id.empty()) {
    upload_ = std::make_shared<Upload>(net::random_uuid());
    const std::string path = settings_.folder + "/restore.upload";
    // It will hold the CA's key.
    const Result<> made = system::write_file(path, "", system::private_file_mode);
    if (!made) return call->respond(failure(507, made.error().message));
    upload_->file.open(path, std::ios::in | std::ios::out | std::ios::binary);
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  } else if (!upload_ || upload_->id != id || std::cmp_not_equal(*offset, upload_->size)) {
    return call->respond(failure(409, "this part does not follow on the upload under way; begin again"));
  }
  timer_.start(upload_patience, [this] { upload_.reset(); });
  const std::string& bytes = call->request.body;
  const bool is_last = call->parameter("last") == "true";
  Result<> taken = append(bytes);
  if (taken && is_last && !upload_->open_line.empty()) taken = append("\n");

  const std::string& home = upload_->checker.header().home;
  if (taken && !home.empty() && home != settings_.home)
    taken =
        fail(fmt::format("the backup is of a hub whose home is {:.20}, and this one's is {}", home, settings_.home));
  if (taken && is_last) taken = upload_->checker.finish();
  if (!taken || !upload_->file.flush()) {
    const std::string cause = std::generic_category().message(errno);
    upload_.reset();
    return call->respond(taken
                             ? failure(507, fmt::format("the backup cannot be kept in {}: {}", settings_.folder, cause))
                             : failure(400, taken.error().message + "; nothing was changed"));
  }
  if (is_last) return restore(call, user);
  call->respond(net::json_response(200, dump({{"upload", upload_->id}, {"offset", upload_->size}}) + '\n'));
}

Result<> Backups::append(std::string_view bytes) {
  upload_->file << bytes;
  upload_->size += bytes.size();
  std::string& line = upload_->open_line;
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
    if (Result<> taken = upload_->checker.take(line.append(bytes.substr(0, end))); !taken) return taken;
    line.clear();
  }
  if (line.append(bytes).size() <= longest_line) return {};
  return fail(fmt::format("this is not a backup: it has a line of over {} MiB", longest_line >> 20));
}

void Backups::restore(const Call& call, const kube::User& user) {
  timer_.cancel();
  is_restoring_ = true;
  const std::string target = "The backup of " + upload_->checker.header().created_at;
  log::warning("restoring a backup", {{"user", user.name}, {"taken", upload_->checker.header().created_at}});
  const bool replaces_authority =
      call->parameter("keepCA") != "true" && upload_->checker.header().authority != authority_.secrets();
  // A worker that has joined since may be running the backup's jobs, so it must not be shut out and taken for lost.
  std::vector<const api::Kind*> kept;
  if (!replaces_authority) kept = {&api::kinds::multi_kueue_cluster, &api::kinds::multi_kueue_config};
  const auto record = overview::action_row(user.name, "Restored", target, system::now(), nullptr);
  storage::QueueChanges after{.history = {record}};
  after.values = settings_.lasting_values();
  // On Kubernetes the Workloads still know what has run since the backup.
  if (settings_.home == "embedded") after.values[std::string(storage::values::restored)] = format_time(system::now());
  auto replace = [upload = upload_, kept, after](storage::Database& database) {
    const Result<> replaced = storage::keeping_objects(database, kept, [&] {
      storage::ArchiveReader reader(&database);
      Result<> done;
      upload->file.seekg(0);
      for (std::string line; done && std::getline(upload->file, line);) done = reader.take(line);
      return done ? reader.finish() : done;
    });
    return replaced ? storage::store(database, after) : replaced;
  };
  committer_.submit_last(std::move(replace),
                         lifetime_.guard([this, call, replaces_authority](const Result<>& replaced) {
                           if (replaced) return on_restored(call, replaces_authority);
                           is_restoring_ = false;
                           upload_.reset();
                           call->respond(failure(500, replaced.error().message + "; nothing was changed"));
                         }));
}

void Backups::on_restored(const Call& call, bool replaces_authority) {
  const storage::ArchiveHeader& header = upload_->checker.header();
  const Json answer = {
      {"takenAt", header.created_at}, {"rows", upload_->checker.rows()}, {"hasReplacedCA", replaces_authority}};
  auto conclude = [this, call, answer](const Result<>& outcome) {
    call->respond(
        outcome ? net::json_response(200, dump(answer) + '\n')
                : failure(500, "the database is restored, but not the CA; restore again: " + outcome.error().message));
    timer_.start(answer_grace, [this] { settings_.start_over(); });
  };
  replaces_authority ? authority_.store_for_next_start(header.authority, conclude) : conclude({});
}

}  // namespace berth::rest
