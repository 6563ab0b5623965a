#include "common/objects/document.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "common/api/schema/codec.h"
#include "common/api/workload.h"
#include "common/base/uuid.h"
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

/// The packed bytes follow it, in the same allocation.
struct PackedText {
  struct Free {
    void operator()(PackedText* text) const {
      std::destroy_at(text);
      ::operator delete(text);
    }
  };
  [[nodiscard]] std::string_view bytes() const { return {reinterpret_cast<const char*>(this + 1), packed_size}; }

  boost::intrusive_ptr<const Dictionary> dictionary;
  std::uint32_t packed_size = 0;
  std::uint32_t text_size = 0;
};

}  // namespace

/// Its ID and its UID follow it, in the same allocation.
struct Document::Record {
  struct Unpacked {
    std::shared_ptr<const Json> tree;
    std::shared_ptr<api::Workload> workload;
    /// `workload` is that of an earlier version.
    bool is_inherited = false;
    bool is_listed = false;
  };

  static Record* make(const api::ObjectKey& key, std::string_view uid) {
    const std::optional<Uuid> uuid = uuid_of(uid);
    if (uuid) uid = {uuid->data(), uuid->size()};
    const std::size_t id_size = key.namespace_.size() + 1 + key.name.size();
    require(id_size + uid.size() <= std::numeric_limits<std::uint16_t>::max(), "a home bounds names and UIDs");
    auto* const record = new (::operator new(sizeof(Record) + id_size + uid.size()))
        Record{.id_size = static_cast<std::uint16_t>(id_size),
               .uid_size = static_cast<std::uint16_t>(uid.size()),
               .has_uuid = uuid.has_value()};
    char* next = reinterpret_cast<char*>(record + 1);
    for (const std::string_view part : std::initializer_list<std::string_view>{key.namespace_, "/", key.name, uid})
      next = std::ranges::copy(part, next).out;
    return record;
  }

  [[nodiscard]] std::string_view id() const { return {reinterpret_cast<const char*>(this + 1), id_size}; }
  [[nodiscard]] std::string_view uid() const { return {id().end(), uid_size}; }
  [[nodiscard]] bool has_tree() const { return unpacked != nullptr; }

  void pack(const api::Kind& kind, std::string text, std::string_view name, std::string_view own_uid) {
    replace_first(text, "\"metadata\"", name, name_mark);
    replace_first(text, "\"metadata\"", own_uid, uid_mark);
    Packed made = pack_text(kind, text);
    packed.reset(new (::operator new(sizeof(PackedText) + made.bytes.size()))
                     PackedText{std::move(made.dictionary), static_cast<std::uint32_t>(made.bytes.size()),
                                static_cast<std::uint32_t>(text.size())});
    std::ranges::copy(made.bytes, reinterpret_cast<char*>(packed.get() + 1));
  }

  /// Null while `source` has the text.
  std::unique_ptr<PackedText, PackedText::Free> packed;
  TextSource* source = nullptr;
  std::unique_ptr<Unpacked> unpacked;
  /// With `created_second`, its outline. It counts among the pattern's owners.
  Record* pattern = nullptr;
  std::uint64_t version = 0;
  std::uint32_t owners = 1;
  std::uint32_t created_second = 0;
  std::uint16_t id_size = 0;
  std::uint16_t uid_size = 0;
  std::uint32_t text_size : 29 = 0;
  /// `version` and `is_deleting` are known.
  bool is_read : 1 = false;
  bool is_deleting : 1 = false;
  /// Its UID is kept as the 16 bytes of a UUID.
  bool has_uuid : 1 = false;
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

Document::Document(const api::ObjectKey& key, std::string_view text, std::string_view uid)
    : record_(Record::make(key, uid)) {
  record_->text_size = static_cast<std::uint32_t>(text.size());
  record_->pack(*key.kind, std::string(text), key.name, uid);
}

Document::Document(const api::ObjectKey& key, std::string_view uid, std::uint64_t version, TextSource& source)
    : record_(Record::make(key, uid)) {
  record_->source = &source;
  record_->version = version;
  record_->is_read = true;
}

Document::Document(const Document& other) : record_(other.record_) { ++record_->owners; }

Document::~Document() {
  if (record_ == nullptr || --record_->owners > 0) return;
  std::ignore = take_outline();
  std::destroy_at(record_);
  ::operator delete(record_);
}

std::string Document::text() const {
  if (!record_->packed) {
    std::string text = record_->source->text_of(*this);
    if (record_->text_size == 0) record_->text_size = static_cast<std::uint32_t>(text.size());
    return text;
  }
  std::string text = unpack_text(*record_->packed->dictionary, record_->packed->bytes(), record_->packed->text_size);
  // Either value may hold anything, so both marks are found before one is replaced.
  const std::string own_uid = uid();
  std::pair<std::size_t, std::string_view> marks[] = {{text.find(name_mark), name()}, {text.find(uid_mark), own_uid}};
  if (marks[0].first < marks[1].first) std::swap(marks[0], marks[1]);
  for (const auto& [place, value] : marks) {
    if (place != std::string::npos) text.replace(place, 1, value);
  }
  return text;
}

std::size_t Document::text_size() const { return record_->text_size; }

std::shared_ptr<const Json> Document::tree() const {
  if (record_->has_tree()) return record_->unpacked->tree;
  Result<Json> parsed = parse_dumped(text());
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
  const auto text = spell_uuid(record_->uid());
  return {text.begin(), text.end()};
}

bool Document::has_uid(std::string_view uid) const {
  return record_->has_uuid ? std::ranges::equal(spell_uuid(record_->uid()), uid) : record_->uid() == uid;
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
  if (!record_->is_read) {
    record_->is_read = true;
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

void Document::leave_text_to(TextSource& source) const {
  std::ignore = version();
  record_->source = &source;
  record_->packed.reset();
}

void Document::hold_text() const {
  if (!record_->packed) record_->pack(record_->source->kind(), text(), name(), uid());
}

void Document::set_outline(Outline outline) const {
  std::ignore = take_outline();
  record_->created_second = static_cast<std::uint32_t>(outline.created.time_since_epoch() / std::chrono::seconds(1));
  record_->pattern = std::exchange(outline.pattern.record_, nullptr);
}

bool Document::has_outline() const { return record_->pattern != nullptr; }

std::optional<Outline> Document::take_outline() const {
  if (!has_outline()) return std::nullopt;
  return Outline{Time(std::chrono::seconds(record_->created_second)),
                 Document(std::exchange(record_->pattern, nullptr))};
}

}  // namespace berth::control
