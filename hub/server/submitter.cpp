#include "hub/server/submitter.h"

#include "common/api/names.h"
#include "common/control/webhooks/review.h"
#include "common/jobs/fields.h"

namespace berth::hub {

void keep_submitter(const control::ClusterModel& model, const api::Kind& kind, Json& object, const Json* old,
                    const std::string& user) {
  if (model.kinds.adapter_for(&kind) == nullptr && &kind != &api::kinds::pod) return;
  const std::string_view name = api::annotations::submitter;
  if (old != nullptr && !jobs::annotation(*old, name).empty()) {
    make_at(object, {"metadata", "annotations", name}) = jobs::annotation(*old, name);
  } else if (!jobs::annotation(object, name).empty()) {
    make_at(object, {"metadata", "annotations", name}) = user;
  } else {
    control::note_submitter(model, kind, object, user);
  }
}

}  // namespace berth::hub
