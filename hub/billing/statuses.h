#pragma once

#include "common/api/schema/codec.h"
#include "common/objects/next_write.h"
#include "common/objects/object_cache.h"

namespace berth::billing {

/// Does nothing while another write to the object is under way, whose end is noticed like any change.
template <class Status>
void write_status(control::ObjectCache& cache, const api::ObjectKey& key, const Status& shown, const Status& wanted) {
  const control::Document* document = cache.find(key);
  if (shown == wanted || document == nullptr || cache.is_busy(key)) return;
  if (const std::string patch = api::patch_between(shown, wanted); patch != "{}")
    cache.send(control::status_patch_write(key, document->json(), patch));
}

}  // namespace berth::billing
