#include "storage/home/stored_texts.h"

#include <nlohmann/json.hpp>

#include <cstdlib>

#include "common/control/outlines.h"
#include "common/system/log.h"
#include "storage/home/object_rows.h"
#include "storage/model/object_rules.h"

namespace berth::storage {
namespace {

/// As text. Packed, they take a fraction of that.
constexpr std::size_t most_held_bytes = std::size_t{16} << 20;

}  // namespace

StoredTexts::StoredTexts(std::unique_ptr<Database> reader, OnDamage on_damage)
    : reader_(std::move(reader)), on_damage_(std::move(on_damage)) {}

control::TextSource& StoredTexts::source_for(const api::Kind& kind) {
  return sources_.try_emplace(&kind, *this, kind).first->second;
}

void StoredTexts::note_committed(const control::Change& change, const control::ObjectStore& store) {
  if (change.is_removal || !control::is_at_rest(*change.key.kind, *change.object)) return;
  held_.emplace_back(change.key.kind, *change.document);
  for (held_bytes_ += change.document->text_size(); held_bytes_ > most_held_bytes; held_.pop_front()) {
    const auto& [kind, document] = held_.front();
    held_bytes_ -= document.text_size();
    if (store.is_latest(*kind, document)) document.leave_text_to(source_for(*kind));
  }
}

std::string StoredTexts::read(const api::Kind& kind, const control::Document& document) {
  const api::ObjectKey key = document.key(kind);
  Result<std::optional<std::string>> text = read_text(*reader_, key, document.version());
  if (!text) {
    log::error("an object cannot be read from the disk", {{"object", describe(key)}, {"error", text.error()}});
    std::_Exit(EXIT_FAILURE);
  }
  if (*text) return std::move(**text);
  if (damaged_uids_.insert(document.uid()).second) on_damage_(key, document);
  return dump(control::stand_in_for(key, document.uid(), document.version()));
}

}  // namespace berth::storage
