#include "common/copies/remote_job_marks.h"

#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::agent {

// A later release must read this annotation: add fields, but rename none.
void write_remote_job_marks(const RemoteJobMarks& marks, Json& object) {
  Json holder;
  write_placement(marks.placement, holder);
  Json json = at(holder, {"metadata", "annotations"});
  json["job"] = marks.job_name;
  make_at(object, {"metadata", "annotations", jobs::marks::remote_job}) = dump(json);
}

std::optional<RemoteJobMarks> read_remote_job_marks(const Json& object) {
  const std::string& text = jobs::annotation(object, jobs::marks::remote_job);
  if (text.empty()) return std::nullopt;
  Json holder;
  make_at(holder, {"metadata", "annotations"}) = parse_json(text).value_or(Json());
  Result<Placement> placement = read_placement(holder);
  if (!placement) return std::nullopt;
  return RemoteJobMarks{jobs::annotation(holder, "job"), std::move(*placement)};
}

}  // namespace berth::agent
