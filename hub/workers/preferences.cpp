#include "hub/workers/preferences.h"

#include <fmt/format.h>

#include "common/jobs/fields.h"

namespace berth::hub {

Result<Preferences> Preferences::of(const Json& job) {
  Preferences preferences;
  for (const auto& [name, target] : {std::pair(required_clusters_annotation, &preferences.required_),
                                     std::pair(preferred_clusters_annotation, &preferences.preferred_)}) {
    const std::string& text = jobs::annotation(job, name);
    if (text.empty()) continue;
    Result<api::LabelSelector> selector = api::parse_label_selector(text);
    if (!selector)
      return fail(fmt::format("the annotation {} is no label selector: {}", name, selector.error().message));
    *target = std::move(*selector);
  }
  return preferences;
}

}  // namespace berth::hub
