#include "common/objects/document.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "common/api/schema/codec.h"
#include "common/api/workload.h"
#include "common/objects/packing.h"

namespace berth::control {
namespace {

// A name and a UID are in nothing that the dictionary has, and the record has them anyway. So in the text each is
// replaced by a byte that JSON never has.
constexpr char name_mark = '\1';
constexpr char uid_mark = '\2';
constexpr std::size_t shortest_replaced = 8;

void replace_first(std::string& text, std::string_view field, std::string_view value, char mark) {
  if (value.size() < shortest_replaced) return;
  const std::size_t place = text.find(value, text.find(field));
  if (place != std::string::npos) text.replace(place, value.size(), 1, mark);
}

constexpr std::string_view uuid_shape = "00000000-0000-0000-0000-000000000000";
constexpr std::string_view hex_digits = "0123456789abcdef";
using Uuid = std::array<char, 16>;

/// Absent unless `spell` would give the same text again.
std::optional<Uuid> uuid_of(std::string_view uid) {
  if (uid.size() != uuid_shape.size()) return std::nullopt;
  Uuid bytes{};
  for (std::size_t i = 0, digits = 0; i < uid.size(); ++i) {
    const char c = uid[i];
    const bool is_digit = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
    if (uuid_shape[i] == '-' ? c != '-' : !is_digit) return std::nullopt;
    if (!is_digit) continue;
    char& byte = bytes[digits++ / 2];
    byte = static_cast<char>(byte << 4 | (c <= '9' ? c - '0' : c - 'a' + 10));
  }
  return bytes;
}

std::array<char, uuid_shape.size()> spell(std::string_view bytes) {
  std::array<char, uuid_shape.size()> text{};
  std::size_t next = 0;
  for (const char c : bytes) {
    if (uuid_shape[next] == '-') text[next++] = '-';
    text[next++] = hex_digits[static_cast<unsigned char>(c) >> 4U];
    text[next++] = hex_digits[static_cast<unsigned char>(c) & 15U];
  }
  return text;
}

/// False unless the object is a later version with the same spec.
bool catch_up(api::Workload& workload, const Json& object) {
  auto metadata = api::decode<api::ObjectMeta>(at(object, {"metadata"}));
  if (!metadata || metadata->generation == 0 || metadata->generation != workload.metadata.generation ||
      metadata->uid != workload.metadata.uid)
    return false;
  auto status = api::decode<api::WorkloadStatus>(at(object, {"status"}));
  if (!status) return false;
  workload.metadata = std::move(*metadata);
  workload.status = std::move(*status);
  return true;
}

}  // namespace

/// Its ID, its UID and its packed text follow it, in the same allocation.
struct Document::Record {
  struct Unpacked {
    std::shared_ptr<const Json> tree;
    std::shared_ptr<api::Workload> workload;
    /// `workload` is that of an earlier version.
    bool is_inherited = false;
    bool is_listed = false;
  };

  [[nodiscard]] std::string_view id() const { return {reinterpret_cast<const char*>(this + 1), id_size}; }
  [[nodiscard]] std::string_view uid() const { return {id().end(), uid_size}; }
  [[nodiscard]] std::string_view packed() const { return {uid().end(), packed_size}; }
  [[nodiscard]] bool has_tree() const { return unpacked != nullptr; }

  boost::intrusive_ptr<const Dictionary> dictionary;
  std::unique_ptr<Unpacked> unpacked;
  std::uint64_t version = 0;
  std::uint32_t owners = 1;
  std::uint32_t packed_size = 0;
  std::uint32_t text_size = 0;
  std::uint32_t id_size = 0;
  std::uint32_t uid_size = 0;
  /// It has had a tree, so `version` and `is_deleting` are known.
  bool is_read = false;
  bool is_deleting = false;
  /// Its UID is kept as the 16 bytes of a UUID.
  bool has_uuid = false;
};

std::uint64_t version_in(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::uint64_t version_of(const Json& object) { return version_in(string_at(object, {"metadata", "resourceVersion"})); }

Document::Document(const api::ObjectKey& key, std::shared_ptr<const Json> object)
    : Document(key, dump(*object), string_at(*object, {"metadata", "uid"})) {
  unpack(std::move(object));
}

Document::Document(const api::ObjectKey& key, std::string_view text, std::string_view uid) {
  std::string marked(text);
  replace_first(marked, "\"metadata\"", key.name, name_mark);
  replace_first(marked, "\"metadata\"", uid, uid_mark);
  Packed packed = pack_text(*key.kind, marked);
  const std::optional<Uuid> uuid = uuid_of(uid);
  if (uuid) uid = {uuid->data(), uuid->size()};
  const std::size_t id_size = key.namespace_.size() + 1 + key.name.size();
  void* const memory = ::operator new(sizeof(Record) + id_size + uid.size() + packed.bytes.size());
  record_ = new (memory) Record{.dictionary = std::move(packed.dictionary),
                                .packed_size = static_cast<std::uint32_t>(packed.bytes.size()),
                                .text_size = static_cast<std::uint32_t>(marked.size()),
                                .id_size = static_cast<std::uint32_t>(id_size),
                                .uid_size = static_cast<std::uint32_t>(uid.size()),
                                .has_uuid = uuid.has_value()};
  char* next = reinterpret_cast<char*>(record_ + 1);
  for (const std::string_view part :
       std::initializer_list<std::string_view>{key.namespace_, "/", key.name, uid, packed.bytes})
    next = std::ranges::copy(part, next).out;
}

Document::Document(const Document& other) : record_(other.record_) { ++record_->owners; }

Document::~Document() {
  if (record_ == nullptr || --record_->owners > 0) return;
  std::destroy_at(record_);
  ::operator delete(record_);
}

std::string Document::text() const {
  std::string text = unpack_text(*record_->dictionary, record_->packed(), record_->text_size);
  // Either value may hold anything, so both marks are found before one is replaced.
  const std::string own_uid = uid();
  std::pair<std::size_t, std::string_view> marks[] = {{text.find(name_mark), name()}, {text.find(uid_mark), own_uid}};
  if (marks[0].first < marks[1].first) std::swap(marks[0], marks[1]);
  for (const auto& [place, value] : marks) {
    if (place != std::string::npos) text.replace(place, 1, value);
  }
  return text;
}

std::size_t Document::text_size() const { return record_->text_size + record_->id_size + uuid_shape.size(); }

std::shared_ptr<const Json> Document::tree() const {
  if (record_->has_tree()) return record_->unpacked->tree;
  // A view wraps objects, so it may be a little deeper than is taken from outside.
  Result<Json> parsed = parse_json(text(), {.max_depth = 2 * max_json_depth});
  if (!parsed) require(false, std::string(id()) + " is stored damaged: " + parsed.error().message);
  return std::make_shared<const Json>(std::move(*parsed));
}

const Json& Document::json() const {
  if (!record_->has_tree()) unpack(tree());
  return *record_->unpacked->tree;
}

std::expected<std::shared_ptr<const api::Workload>, api::FieldErrors> Document::workload() const {
  if (const auto& kept = record_->unpacked; kept && kept->workload && !kept->is_inherited) return kept->workload;
  const Json& object = json();
  std::shared_ptr<api::Workload>& workload = record_->unpacked->workload;
  if (std::exchange(record_->unpacked->is_inherited, false) && !catch_up(*workload, object)) workload.reset();
  if (workload) return workload;
  auto decoded = api::decode<api::Workload>(object);
  if (!decoded) return std::unexpected(std::move(decoded.error()));
  return workload = std::make_shared<api::Workload>(std::move(*decoded));
}

std::string_view Document::id() const { return record_->id(); }

std::string_view Document::name() const { return id().substr(id().find('/') + 1); }

api::ObjectKey Document::key(const api::Kind& kind) const {
  return {&kind, std::string(id().substr(0, id().find('/'))), std::string(name())};
}

std::string Document::uid() const {
  if (!record_->has_uuid) return std::string(record_->uid());
  const auto text = spell(record_->uid());
  return {text.begin(), text.end()};
}

bool Document::has_uid(std::string_view uid) const {
  return record_->has_uuid ? std::ranges::equal(spell(record_->uid()), uid) : record_->uid() == uid;
}

std::uint64_t Document::version() const {
  if (!record_->is_read) std::ignore = json();
  return record_->version;
}

bool Document::is_deleting() const {
  if (!record_->is_read) std::ignore = json();
  return record_->is_deleting;
}

void Document::unpack(std::shared_ptr<const Json> object) const {
  if (record_->has_tree()) return;
  if (!std::exchange(record_->is_read, true)) {
    record_->version = version_of(*object);
    record_->is_deleting = !at(*object, {"metadata", "deletionTimestamp"}).is_null();
  }
  record_->unpacked = std::make_unique<Record::Unpacked>(std::move(object));
}

void Document::pack() const { record_->unpacked.reset(); }

void Document::succeed(const Document& earlier) const {
  Record::Unpacked* const own = record_->unpacked.get();
  Record::Unpacked* const other = earlier.record_->unpacked.get();
  if (own != nullptr && !own->workload && other != nullptr && other->workload.use_count() == 1) {
    own->workload = std::move(other->workload);
    own->is_inherited = true;
  }
  earlier.pack();
}

bool Document::enlist() const { return record_->unpacked && !std::exchange(record_->unpacked->is_listed, true); }

}  // namespace berth::control
