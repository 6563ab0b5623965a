#include "common/jobs/resumption.h"

#include "common/api/names.h"
#include "common/jobs/batch_job_status.h"
#include "common/jobs/fields.h"
#include "common/jobs/index_set.h"

namespace berth::jobs {
namespace {

constexpr const char* index_fields[] = {"completedIndexes", "failedIndexes"};

/// One more than its limit would fail the copy at once, which is not what a retry is for.
std::int64_t failures_to_seed(const Json& job, const Json& carried) {
  const std::int32_t usual =
      int_at(job, {"spec", "backoffLimitPerIndex"}) ? std::numeric_limits<std::int32_t>::max() : 6;
  return std::min(count_at(carried, {"failed"}, 0), count_at(job, {"spec", "backoffLimit"}, usual));
}

}  // namespace

Json seed_of(const Json& job, const Json& carried) {
  Json seed;
  if (const std::int64_t failed = failures_to_seed(job, carried); failed > 0) seed["failed"] = failed;
  // Each admission decides anew how many indexes such a Job has, and so what each of them means.
  if (parse_bool(annotation(job, api::annotations::job_completions_equal_parallelism)) == true) return seed;
  if (int_at(carried, {"succeeded"}) > 0) seed["succeeded"] = at(carried, {"succeeded"});
  for (const char* field : index_fields) {
    if (!string_at(carried, {field}).empty()) seed[field] = at(carried, {field});
  }
  return seed;
}

bool has_finished_work(const Json& job, const Json& carried) {
  const Json seed = seed_of(job, carried);
  return seed.contains("succeeded") || seed.contains("failedIndexes");
}

void note_seeded(const Json& job, Json& carried) {
  if (const std::int64_t failed = failures_to_seed(job, carried); failed > 0)
    make_at(carried, {batch_status::seeded_failures}) = failed;
}

Json with_seed(Json status, const Json& seed) {
  for (const char* field : {"succeeded", "failed"}) {
    if (count_at(seed, {field}, 0) > count_at(status, {field}, 0))
      make_at(status, {field}) = count_at(seed, {field}, 0);
  }
  for (const char* field : index_fields) {
    IndexSet indexes = IndexSet::parse(string_at(status, {field}));
    const std::string before = indexes.str();
    indexes.insert(IndexSet::parse(string_at(seed, {field})));
    if (indexes.str() != before) make_at(status, {field}) = indexes.str();
  }
  return status;
}

Json without_result(const Json& status) {
  Json rest = {{batch_status::retried, true}};
  for (const char* field : {"succeeded", "failed", "completedIndexes"}) {
    if (!at(status, {field}).is_null()) rest[field] = at(status, {field});
  }
  return rest;
}

Json without_new_failures(Json status, const Json& before) {
  erase_at(status, {"conditions"});
  for (const char* field : {"failed", "failedIndexes"}) {
    erase_at(status, {field});
    if (!at(before, {field}).is_null()) make_at(status, {field}) = at(before, {field});
  }
  return status;
}

}  // namespace berth::jobs
