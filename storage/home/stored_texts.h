#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "storage/database.h"
#include "storage/model/object_store.h"

namespace berth::storage {

/// Lets the objects that are at rest leave their texts in the database, and reads those on the loop's own thread.
/// A read that the disk fails ends the process, as the logic cannot go on without an object that it has been told of.
class StoredTexts {
 public:
  using OnDamage = std::function<void(const api::ObjectKey&, const control::Document&)>;

  /// `reader` sees what has been committed. `on_damage` is called once for an object, from inside its reading.
  StoredTexts(std::unique_ptr<Database> reader, OnDamage on_damage);

  [[nodiscard]] control::TextSource& source_for(const api::Kind& kind);
  /// The change is durable. The texts of the latest changes stay in memory, as most of those are soon needed again.
  void note_committed(const control::Change& change, const control::ObjectStore& store);

 private:
  class Source final : public control::TextSource {
   public:
    Source(StoredTexts& owner, const api::Kind& kind) : owner_(owner), kind_(kind) {}
    const api::Kind& kind() const override { return kind_; }
    std::string text_of(const control::Document& document) override { return owner_.read(kind_, document); }

   private:
    StoredTexts& owner_;
    const api::Kind& kind_;
  };

  [[nodiscard]] std::string read(const api::Kind& kind, const control::Document& document);

  std::unique_ptr<Database> reader_;
  OnDamage on_damage_;
  std::map<const api::Kind*, Source> sources_;
  /// At rest, and with their texts. The oldest is first.
  std::deque<std::pair<const api::Kind*, control::Document>> held_;
  std::size_t held_bytes_ = 0;
  std::set<std::string> damaged_uids_;
};

}  // namespace berth::storage
