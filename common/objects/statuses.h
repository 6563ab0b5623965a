#pragma once

#include "common/api/schema/codec.h"
#include "common/objects/next_write.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// Says whether the object's status is yet to become `wanted`. Sends nothing while another write to the object is under
/// way, whose end is noticed like any change.
template <class Status>
bool write_status(ObjectCache& cache, const api::ObjectKey& key, const Status& shown, const Status& wanted) {
  const Document* document = cache.find(key);
  if (document == nullptr || shown == wanted) return false;
  const std::string patch = api::patch_between(shown, wanted);
  if (patch == "{}") return false;
  if (!cache.is_busy(key)) cache.send(status_patch_write(key, document->json(), patch));
  return true;
}

}  // namespace berth::control
