#include "hub/federation/restore_watch.h"

#include "storage/model/queue_rows.h"

namespace berth::hub {
namespace {

const std::string restored_name(storage::values::restored);
const std::string witness_name(storage::values::witness);

}  // namespace

void RestoreWatch::load(const Values& values) {
  if (const Result<Time> time = parse_time(api::value_of(values, restored_name))) model_.restored_at = *time;
  witness_ = parse_json(api::value_of(values, witness_name)).value_or(Json());
}

void RestoreWatch::check() {
  const control::Document* cluster =
      model_.cache.find({&api::kinds::multi_kueue_cluster, "", string_at(witness_, {"name"})});
  if (cluster == nullptr || !cluster->has_uid(string_at(witness_, {"uid"})) ||
      cluster->version() >= control::version_in(string_at(witness_, {"version"})))
    return;
  model_.restored_at = std::chrono::floor<std::chrono::seconds>(model_.now);
  unsaved_ = {{restored_name, format_time(*model_.restored_at)}, {witness_name, ""}};
  witness_ = nullptr;
  model_.reporter.log({control::Severity::warning,
                       "the manager has been restored from a backup; jobs that may have run since are held"});
}

void RestoreWatch::notice(const api::ObjectKey& key) {
  const control::Document* cluster = key.kind == &api::kinds::multi_kueue_cluster ? model_.cache.find(key) : nullptr;
  if (cluster == nullptr || !model_.startup.has_begun()) return;
  Json witness = {{"name", key.name}, {"uid", cluster->uid()}, {"version", std::to_string(cluster->version())}};
  if (witness != witness_) unsaved_[witness_name] = dump(witness_ = std::move(witness));
}

void RestoreWatch::release_all() {
  if (!std::exchange(model_.restored_at, std::nullopt)) return;
  unsaved_[restored_name].clear();
  for (control::WorkloadEntry* entry : model_.workloads.all()) {
    if (!entry->ending()) model_.work.mark_soon(*entry);
  }
}

}  // namespace berth::hub
