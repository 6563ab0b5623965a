#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "common/api/kinds.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::api {
struct Workload;
}

namespace berth::control {

/// One version of an object. It is kept as packed text, which takes a few hundredths of the memory of a parsed tree,
/// and has a tree as well while it is being worked on. Copies share both, and must stay on one thread.
class Document {
 public:
  /// It has its tree until `pack`.
  Document(const api::ObjectKey& key, std::shared_ptr<const Json> object);
  /// Reads nothing of `text`, which must be a JSON object with that UID.
  Document(const api::ObjectKey& key, std::string_view text, std::string_view uid);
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

 private:
  struct Record;

  Record* record_ = nullptr;
};

/// The resourceVersion as a number; zero if there is none.
[[nodiscard]] std::uint64_t version_of(const Json& object);
[[nodiscard]] std::uint64_t version_in(std::string_view text);

}  // namespace berth::control
