#include "common/kube/watcher.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/system/log.h"

namespace berth::kube {
namespace {

/// A watch that ends sooner than this is not started again at once.
constexpr Duration shortest_healthy_watch = std::chrono::seconds(1);

/// Kinds of a CRD, and those of DRA, which Kubernetes serves in this version from 1.34 on.
bool may_be_missing(const api::Kind& kind) {
  if (!kind.group.ends_with(".k8s.io")) return kind.group.contains('.');
  // A job's CRD may be in such a group too, as Spark's is.
  return kind.group == api::kinds::device_class.group ||
         (api::find_kind(kind.api_version(), kind.name) == &kind && std::ranges::count(api::known_kinds(), &kind) == 0);
}

/// Versions of one kind grow, unless etcd has been restored from a backup.
bool has_gone_back(const std::string& version, const std::string& earlier) {
  return control::version_in(version) != 0 && control::version_in(version) < control::version_in(earlier);
}

}  // namespace

void normalise(const api::Kind& kind, Json& object) {
  make_at(object, {"apiVersion"}) = kind.api_version();
  make_at(object, {"kind"}) = kind.name;
  erase_at(object, {"metadata", "managedFields"});
}

Watcher::Watcher(Client& client, control::Watch watch, WatchOptions options,
                 std::function<void(control::Change)> on_change, std::function<void(control::Listed)> on_listed)
    : client_(client),
      watch_(std::move(watch)),
      options_(std::move(options)),
      on_change_(std::move(on_change)),
      on_listed_(std::move(on_listed)),
      backoff_(options_.first_retry, options_.longest_retry),
      timer_(client.loop()) {
  begin_list();
}

net::Request Watcher::request(net::Query query, std::string_view metadata_kind) const {
  query["labelSelector"] = watch_.label_selector;
  query["fieldSelector"] = watch_.field_selector;
  net::Request result{.target = net::with_query(api::path_of({watch_.kind, options_.namespace_}), query)};
  if (options_.is_metadata_only) {
    result.headers.emplace_back("Accept", fmt::format("application/json;as={};g=meta.k8s.io;v=v1", metadata_kind));
  }
  return result;
}

void Watcher::begin_list() {
  ++lists_;
  request_page("");
}

void Watcher::list_again(system::Task done) {
  on_current_ = std::move(done);
  stream_.reset();
  timer_.cancel();
  begin_list();
}

void Watcher::request_page(const std::string& continue_token) {
  // Without a resourceVersion the list is current; with "0" it could be older than what has been reported.
  net::Request page =
      request({{"limit", is_paging_ ? std::to_string(options_.page_size) : ""}, {"continue", continue_token}},
              "PartialObjectMetadataList");
  page.headers.emplace_back("Accept-Encoding", "gzip");
  client_.send(std::move(page),
               lifetime_.guard([this, continue_token, list = lists_](const Result<net::Response>& response) {
                 if (list == lists_) on_page(continue_token, response);
               }));
}

void Watcher::on_page(const std::string& continue_token, const Result<net::Response>& response) {
  const int status = response ? response->status : 0;
  if ((status == 404 && may_be_missing(*watch_.kind)) || (status == 403 && options_.is_forbidden_missing)) {
    log::debug("a kind is not installed", {{"kind", watch_.kind->name}});
    trouble_.clear();
    timer_.start(backoff_.next(), [this] { begin_list(); });
    return report_listed(true);
  }
  if (status == 410 && !continue_token.empty()) {
    // Paging took longer than the server keeps a snapshot, and might again.
    is_paging_ = false;
    return begin_list();
  }
  Result<Json> page = json_of(response);
  if (page && string_at(*page, {"metadata", "resourceVersion"}).empty()) page = fail("the answer is not a list");
  if (!page) {
    // A list that is too large or too slow to come whole would otherwise be asked for whole for ever.
    is_paging_ = true;
    const bool can_continue = status == 0 || status == 429 || status >= 500;
    return retry(page.error().message, response ? retry_after(*response) : Duration(),
                 [this, continue_token, can_continue] { can_continue ? request_page(continue_token) : begin_list(); });
  }
  if (has_gone_back(string_at(*page, {"metadata", "resourceVersion"}), version_)) return notice_restore();
  if (Json& items = (*page)["items"]; items.is_array()) {
    for (Json& item : items) observe(std::move(item), false);
  }
  if (const std::string& next = string_at(*page, {"metadata", "continue"}); !next.empty()) return request_page(next);
  version_ = string_at(*page, {"metadata", "resourceVersion"});
  is_paging_ = true;
  report_vanished();
  report_listed(false);
  begin_watch();
}

void Watcher::report_vanished() {
  std::erase_if(known_, [&](const auto& entry) {
    if (entry.second.list != lists_) report_removal(entry.first, entry.second);
    return entry.second.list != lists_;
  });
}

void Watcher::report_listed(bool is_missing) {
  if (std::exchange(is_missing_, is_missing) != is_missing && on_listed_) on_listed_({watch_.kind, is_missing});
  if (on_current_) std::exchange(on_current_, nullptr)();
}

std::uint64_t Watcher::version_of(const api::ObjectKey& key) const {
  const auto it = known_.find(key.namespace_ + '/' + key.name);
  return it == known_.end() ? 0 : control::version_in(it->second.version);
}

void Watcher::notice_restore() {
  log::warning("the API server's versions have gone back, as after a restore of etcd; listing again",
               {{"kind", watch_.kind->name}});
  version_.clear();
  stream_.reset();
  timer_.cancel();
  begin_list();
  if (options_.on_restore) options_.on_restore();
}

void Watcher::resume_watch() {
  stream_.reset();
  client_.send(request({{"limit", "1"}}, "PartialObjectMetadataList"),
               lifetime_.guard([this, list = lists_](const Result<net::Response>& response) {
                 if (list != lists_) return;
                 const Result<Json> page = json_of(response);
                 if (!page)
                   return recover(response ? response->status : 0, page.error().message,
                                  response ? retry_after(*response) : Duration());
                 has_gone_back(string_at(*page, {"metadata", "resourceVersion"}), version_) ? notice_restore()
                                                                                            : begin_watch();
               }));
}

void Watcher::begin_watch() {
  has_heard_ = false;
  // Random, so that the watches of a process do not all end together.
  const auto timeout =
      std::chrono::ceil<std::chrono::seconds>(system::Backoff(options_.timeout, options_.timeout).next());
  watch_began_ = system::uptime();
  stream_ = client_.stream(
      request({{"watch", "true"},
               {"resourceVersion", version_},
               {"allowWatchBookmarks", "true"},
               {"timeoutSeconds", std::to_string(timeout.count())}},
              "PartialObjectMetadata"),
      timeout + options_.slack, [this](std::string_view line) { on_event(line); },
      [this](const Result<net::Response>& response) { on_watch_end(response); }, [this] { on_watch_open(); });
}

void Watcher::on_watch_open() {
  // A server may accept a watch and then refuse it in the first event.
  timer_.start(shortest_healthy_watch, [this] {
    if (!std::exchange(trouble_, "").empty()) log::info("watching again", {{"kind", watch_.kind->name}});
    backoff_.reset();
  });
}

void Watcher::on_event(std::string_view line) {
  if (line.empty()) return;
  has_heard_ = true;
  Result<Json> event = parse_json(line, {.left_out = {"object", "metadata", "managedFields"}});
  // Watching on from here would meet the same event again, and only a list gets past it.
  if (!event) return retry("unreadable watch event: " + event.error().message, {}, [this] { begin_list(); });
  const std::string type = string_at(*event, {"type"});
  Json& object = make_at(*event, {"object"});
  if (type == "ERROR") {
    const std::int64_t pause = int_at(object, {"details", "retryAfterSeconds"}).value_or(0);
    return recover(static_cast<int>(int_at(object, {"code"}).value_or(0)), string_at(object, {"message"}),
                   std::chrono::seconds(std::clamp<std::int64_t>(pause, 0, longest_retry_after.count())));
  }
  if (const std::string& version = string_at(object, {"metadata", "resourceVersion"}); !version.empty())
    version_ = version;
  if (type == "ADDED" || type == "MODIFIED" || type == "DELETED") observe(std::move(object), type == "DELETED");
}

void Watcher::on_watch_end(const Result<net::Response>& response) {
  if (!response) return recover(0, response.error().message);
  if (!response->is_ok()) return recover(response->status, failure_message(response), retry_after(*response));
  if (system::uptime() - watch_began_ >= shortest_healthy_watch) return has_heard_ ? begin_watch() : resume_watch();
  timer_.start(backoff_.next(), [this] { begin_watch(); });
}

void Watcher::recover(int status, const std::string& why, Duration at_least) {
  // Routine: the version has been compacted away, or the kind was uninstalled.
  if (status == 410 || status == 404) {
    log::debug("listing again", {{"kind", watch_.kind->name}, {"reason", why}});
    stream_.reset();
    return timer_.start(backoff_.next(), [this] { begin_list(); });
  }
  // After any other failure it may be our version that the server cannot serve.
  const bool can_resume =
      status == 0 || status == 401 || status == 403 || status == 429 || status == 502 || status == 503;
  retry(why, at_least, [this, can_resume] { can_resume ? resume_watch() : begin_list(); });
}

void Watcher::retry(const std::string& why, Duration at_least, system::Task task) {
  if (why != trouble_)
    log::warning("cannot list or watch; trying again", {{"kind", watch_.kind->name}, {"error", why}});
  trouble_ = why;
  stream_.reset();
  timer_.start(std::max(backoff_.next(), at_least), std::move(task));
}

void Watcher::observe(Json object, bool is_removal) {
  const Json& metadata = at(object, {"metadata"});
  api::ObjectKey key{watch_.kind, string_at(metadata, {"namespace"}), string_at(metadata, {"name"})};
  if (key.name.empty()) return;
  const std::string id = key.namespace_ + '/' + key.name;
  Known now{string_at(metadata, {"uid"}), string_at(metadata, {"resourceVersion"}), lists_};
  const auto [entry, is_new] = known_.try_emplace(id);
  const bool is_same_object = !is_new && entry->second.uid == now.uid;
  const bool is_unchanged = is_same_object && entry->second.version == now.version;
  if (!is_new && !is_same_object) report_removal(id, entry->second);
  if (is_removal) {
    known_.erase(entry);
  } else {
    entry->second = std::move(now);
  }
  if (is_removal ? !is_same_object : is_unchanged) return;
  normalise(*watch_.kind, object);
  on_change_({std::move(key), std::make_shared<const Json>(std::move(object)), is_removal});
}

void Watcher::report_removal(const std::string& id, const Known& known) {
  const std::size_t slash = id.find('/');
  api::ObjectKey key{watch_.kind, id.substr(0, slash), id.substr(slash + 1)};
  Json object;
  object["metadata"] = {{"name", key.name}, {"uid", known.uid}, {"resourceVersion", known.version}};
  if (!key.namespace_.empty()) object["metadata"]["namespace"] = key.namespace_;
  normalise(*watch_.kind, object);
  on_change_({std::move(key), std::make_shared<const Json>(std::move(object)), true});
}

}  // namespace berth::kube
