#include "storage/postgres_link.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <sstream>

#include "common/json/json.h"

namespace berth::storage {
namespace {

constexpr int silence_limit_ms = 30'000;
/// libpq may leave the end of a large TLS record in OpenSSL's buffer, where `poll` does not see it.
constexpr int poll_slice_ms = 10;
/// Bounds what libpq holds of a large transaction.
constexpr std::size_t longest_pipeline = 1000;
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;
constexpr std::string_view closed = "the connection is closed";

std::int64_t number_in(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

/// libpq's messages run over several lines.
std::string one_line(const char* message) {
  std::istringstream words(message);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c != 0 && c < 0x80; });
}

std::string storable(std::string_view text) {
  const std::string valid = string_at(parse_json(dump(Json(text))).value(), {});
  std::string stored;
  for (const char c : valid) stored += c == '\0' ? std::string_view("\uFFFD") : std::string_view(&c, 1);
  return stored;
}

class PostgresRow final : public Row {
 public:
  PostgresRow(const Libpq& pq, const PGresult* result) : pq_(pq), result_(result) {}

  bool is_null(int column) const override { return pq_.getisnull(result_, 0, column) == 1; }
  std::int64_t integer(int column) const override { return number_in(pq_.getvalue(result_, 0, column)); }
  std::string text(int column) const override {
    return {pq_.getvalue(result_, 0, column), static_cast<std::size_t>(pq_.getlength(result_, 0, column))};
  }

 private:
  const Libpq& pq_;
  const PGresult* result_;
};

}  // namespace

Result<std::string> PostgresLink::name_in(const std::string& url) {
  const Result<Libpq>& pq = libpq();
  if (!pq) return std::unexpected(pq.error());
  // libpq's own message would quote the URL, and so the password.
  PQconninfoOption* options = pq->conninfoParse(url.c_str(), nullptr);
  if (options == nullptr) {
    return fail(
        "the URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE?PARAMETER=VALUE, with parameters "
        "that "
        "libpq knows and special characters percent-encoded");
  }
  std::map<std::string, std::string> given;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  pq->conninfoFree(options);
  // An unescaped @ or / in the password would have left part of it here.
  if (given["host"].contains('@') || given["dbname"].contains('@'))
    return fail("the URL has an @ after its host begins: write @ in a password as %40, and / as %2F");
  return fmt::format("{}{}{}{}{}/{}", given["user"], given["user"].empty() ? "" : "@", given["host"],
                     given["port"].empty() ? "" : ":", given["port"], given["dbname"]);
}

Result<std::unique_ptr<PostgresLink>> PostgresLink::open(const std::string& url) {
  if (!libpq()) return std::unexpected(libpq().error());
  const Libpq& pq = *libpq();
  // The URL overrides those before it.
  const std::pair<const char*, const char*> settings[] = {{"connect_timeout", "5"},
                                                          {"keepalives_idle", "5"},
                                                          {"keepalives_interval", "2"},
                                                          {"tcp_user_timeout", "15000"},
                                                          {"target_session_attrs", "read-write"},
                                                          {"fallback_application_name", "berth"},
                                                          {"dbname", url.c_str()},
                                                          {"client_encoding", "UTF8"},
                                                          {nullptr, nullptr}};
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword);
    values.push_back(value);
  }
  PGconn* connection = pq.connectdbParams(keywords.data(), values.data(), 1);
  auto link = std::make_unique<PostgresLink>(pq, connection);
  if (pq.status(connection) != CONNECTION_OK || pq.setnonblocking(connection, 1) != 0 ||
      pq.enterPipelineMode(connection) == 0) {
    return link->close();
  }
  pq.setNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  return link;
}

PostgresLink::~PostgresLink() { pq_.finish(connection_); }

Result<const std::string*> PostgresLink::prepare(std::string_view sql,
                                                 std::span<const Database::Parameter> parameters) {
  if (!is_open()) return close(closed);
  if (const auto found = statements_.find(sql); found != statements_.end()) return &found->second;
  std::string text(sql);
  std::ranges::replace(text, '?', '$');
  std::vector<Oid> types;
  for (const Database::Parameter& parameter : parameters) {
    types.push_back(std::holds_alternative<std::int64_t>(parameter)       ? bigint_type
                    : std::holds_alternative<std::string_view>(parameter) ? text_type
                                                                          : InvalidOid);
  }
  std::string name = fmt::format("s{}", statements_.size());
  if (pq_.sendPrepare(connection_, name.c_str(), text.c_str(), static_cast<int>(types.size()), types.data()) == 0)
    return close();
  ++unsettled_;
  if (Result<> prepared = settle(); !prepared) return std::unexpected(prepared.error());
  return &statements_.emplace(sql, std::move(name)).first->second;
}

Result<> PostgresLink::send(std::string_view sql, std::span<const Database::Parameter> parameters) {
  const Result<const std::string*> name = prepare(sql, parameters);
  if (!name) return std::unexpected(name.error());
  std::deque<std::string> made;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> are_counted;
  for (const Database::Parameter& parameter : parameters) {
    const auto* text = std::get_if<std::string_view>(&parameter);
    std::string_view value;
    if (const auto* number = std::get_if<std::int64_t>(&parameter)) value = made.emplace_back(std::to_string(*number));
    // A null pointer stands for NULL.
    if (text != nullptr) value = text->empty() ? "" : is_plain(*text) ? *text : made.emplace_back(storable(*text));
    values.push_back(value.data());
    lengths.push_back(static_cast<int>(value.size()));
    are_counted.push_back(text != nullptr ? 1 : 0);
  }
  if (pq_.sendQueryPrepared(connection_, (*name)->c_str(), static_cast<int>(values.size()), values.data(),
                            lengths.data(), are_counted.data(), 0) == 0) {
    return close();
  }
  return ++unsettled_ < longest_pipeline ? Result<>() : settle();
}

Result<> PostgresLink::settle() {
  if (!is_open()) return close(closed);
  if (std::exchange(unsettled_, 0) == 0) return {};
  if (pq_.pipelineSync(connection_) == 0) return close();
  return receive(true, nullptr);
}

Result<> PostgresLink::query(std::string_view sql, std::span<const Database::Parameter> parameters,
                             const Database::OnRow& on_row) {
  // Only the first statement of a pipeline can be asked for single rows.
  Result<> sent = settle();
  if (sent) sent = send(sql, parameters);
  if (!sent) return sent;
  unsettled_ = 0;
  if (pq_.setSingleRowMode(connection_) == 0 || pq_.pipelineSync(connection_) == 0) return close();
  Result<> received = receive(true, on_row);
  is_patient_ = false;
  return received;
}

Result<> PostgresLink::run_script(const std::string& sql) {
  if (Result<> settled = settle(); !settled) return settled;
  if (pq_.exitPipelineMode(connection_) == 0 || pq_.sendQuery(connection_, sql.c_str()) == 0) return close();
  Result<> outcome = receive(false, nullptr);
  if (is_open() && pq_.enterPipelineMode(connection_) == 0) return close();
  return outcome;
}

Result<> PostgresLink::receive(bool is_pipeline, const Database::OnRow& on_row) {
  Result<> outcome;
  for (bool was_null = false;;) {
    if (Result<> ready = await_result(); !ready) return outcome ? ready : outcome;
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(pq_.getResult(connection_), pq_.clear);
    // In a pipeline one null follows each statement's results.
    if (!result && !is_pipeline) return outcome;
    if (std::exchange(was_null, !result) && !result) return close(outcome ? "" : outcome.error().message);
    if (!result) continue;
    const ExecStatusType status = pq_.resultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) return outcome;
    if (status == PGRES_SINGLE_TUPLE && on_row) on_row(PostgresRow(pq_, result.get()));
    if (status == PGRES_FATAL_ERROR && outcome) {
      const char* cause = pq_.resultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      outcome = fail(one_line(cause != nullptr ? cause : pq_.resultErrorMessage(result.get())));
    }
    if ((status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) &&
        !std::string_view(pq_.cmdStatus(result.get())).starts_with("SELECT")) {
      rows_written_ += number_in(pq_.cmdTuples(result.get()));
    }
  }
}

Result<> PostgresLink::await_result() {
  for (int silent_ms = 0; pq_.isBusy(connection_) == 1;) {
    const int unsent = pq_.flush(connection_);
    if (unsent < 0) return close();
    // Flushing reads too.
    if (pq_.isBusy(connection_) == 0) break;
    pollfd wanted{.fd = pq_.socket(connection_), .events = static_cast<short>(unsent > 0 ? POLLIN | POLLOUT : POLLIN)};
    silent_ms = ::poll(&wanted, 1, poll_slice_ms) == 0 && !is_patient_ ? silent_ms + poll_slice_ms : 0;
    if (silent_ms >= silence_limit_ms)
      return close(fmt::format("the server has not answered for {}s", silence_limit_ms / 1000));
    if (pq_.consumeInput(connection_) == 0) return close();
  }
  if (pq_.status(connection_) != CONNECTION_OK) return close();
  return {};
}

bool PostgresLink::is_spoiled() const { return pq_.transactionStatus(connection_) == PQTRANS_INERROR; }

std::unexpected<Error> PostgresLink::close(std::string_view cause) {
  std::string message = cause.empty() ? one_line(pq_.errorMessage(connection_)) : std::string(cause);
  abandon();
  return fail(message.empty() ? std::string(closed) : std::move(message));
}

}  // namespace berth::storage
