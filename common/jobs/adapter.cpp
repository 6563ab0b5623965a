#include "common/jobs/adapter.h"

#include "common/jobs/batch_job.h"

namespace berth::jobs {

std::span<const Adapter* const> adapters() {
  static const Adapter* const all[] = {&batch_job()};
  return all;
}

const Adapter* find_adapter(const api::Kind* kind) {
  for (const Adapter* adapter : adapters()) {
    if (&adapter->kind() == kind) return adapter;
  }
  return nullptr;
}

}  // namespace berth::jobs
