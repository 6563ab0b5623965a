#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/api/kinds.h"
#include "common/base/time.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::api {
struct Workload;
}

namespace berth::control {

class Document;
struct Outline;

/// Keeps the texts of one kind's documents outside memory. For one that has been damaged there, it gives a stand-in.
class TextSource {
 public:
  [[nodiscard]] virtual const api::Kind& kind() const = 0;
  /// Always a JSON object with the document's UID.
  [[nodiscard]] virtual std::string text_of(const Document& document) = 0;

 protected:
  ~TextSource() = default;
};

/// One version of an object. It is kept as packed text, which takes a few hundredths of the memory of a parsed tree, or
/// else only by a `TextSource`. It has a tree as well while it is being worked on. Copies share both, and must stay on
/// one thread.
class Document {
 public:
  /// It has its tree until `pack`.
  Document(const api::ObjectKey& key, std::shared_ptr<const Json> object);
  /// Reads nothing of `text`, which must be an object with that UID, as `dump` prints it.
  Document(const api::ObjectKey& key, std::string_view text, std::string_view uid);
  /// Of an object that is not being deleted. Its source must outlive every reading of it.
  Document(const api::ObjectKey& key, std::string_view uid, std::uint64_t version, TextSource& source);
  Document(const Document& other);
  Document(Document&& other) noexcept : record_(std::exchange(other.record_, nullptr)) {}
  Document& operator=(Document other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~Document();

  /// The reference lasts until `pack`.
  [[nodiscard]] const Json& json() const;
  /// The same, but a packed document stays packed.
  [[nodiscard]] std::shared_ptr<const Json> tree() const;
  /// Of a Workload. Decoded once for as long as it is not packed.
  [[nodiscard]] std::expected<std::shared_ptr<const api::Workload>, api::FieldErrors> workload() const;
  [[nodiscard]] std::string text() const;
  /// Zero while its text has never been in memory.
  [[nodiscard]] std::size_t text_size() const;

  /// Its namespace, a slash and its name. Both last as long as the document.
  [[nodiscard]] std::string_view id() const;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] api::ObjectKey key(const api::Kind& kind) const;
  [[nodiscard]] std::string uid() const;
  [[nodiscard]] bool has_uid(std::string_view uid) const;
  /// The resourceVersion, which grows with every change to objects of one kind.
  [[nodiscard]] std::uint64_t version() const;
  [[nodiscard]] bool is_deleting() const;

  /// Gives it the tree of its text, which spares `json` the parsing.
  void unpack(std::shared_ptr<const Json> object) const;
  void pack() const;
  /// Packs the version before this one, and takes from it what need not be decoded again.
  void succeed(const Document& earlier) const;
  /// For whoever keeps a list of documents to pack. False if it has no tree, or has been listed since it got that.
  [[nodiscard]] bool enlist() const;

  /// Gives its text up. The source must have this very version until `hold_text`, and outlive every reading.
  void leave_text_to(TextSource& source) const;
  /// Takes its text back from its source, if it has one.
  void hold_text() const;
  [[nodiscard]] bool is(const Document& other) const { return record_ == other.record_; }

  void set_outline(Outline outline) const;
  /// Only an object of a home's first list may have one.
  [[nodiscard]] bool has_outline() const;
  /// It then has none.
  [[nodiscard]] std::optional<Outline> take_outline() const;

 private:
  struct Record;

  explicit Document(Record* record) : record_(record) {}

  Record* record_ = nullptr;
};

/// All that a start needs to know of a waiting job or its Workload, so that it need not read the object.
struct Outline {
  /// In whole seconds.
  Time created;
  /// An abridged object without a name, a UID or a time, which many objects share.
  Document pattern;
};

/// The resourceVersion as a number; zero if there is none.
[[nodiscard]] std::uint64_t version_of(const Json& object);
[[nodiscard]] std::uint64_t version_in(std::string_view text);

}  // namespace berth::control
