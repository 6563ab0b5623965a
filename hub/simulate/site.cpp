#include "hub/simulate/site.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/jobs/fields.h"
#include "common/objects/next_write.h"

namespace berth::simulate {

Site::Site(std::string name, const Time& now)
    : name_(std::move(name)), now_(now), store_(now, [this] { return fmt::format("{:08}", ++last_uid_); }) {}

void Site::follow(const std::vector<control::Watch>& all) {
  while (watches_.size() < all.size()) {
    // The listener may add to `all`.
    const control::ListRequest request{all[watches_.size()]};
    const api::Kind* kind = request.selection.kind;
    watches_.emplace_back(kind, control::ObjectFilter::parse(request.selection).value());
    const control::ListPage page = store_.list(request).value();
    for (const control::Document& item : page.items) listener.on_change({item.key(*kind), item.tree()});
    listener.on_listed({kind});
  }
}

control::WriteResult Site::write(const control::Write& write) {
  // Nobody reads them.
  if (write.key.kind == &api::kinds::event) return {.id = write.id, .status = 201};
  control::ObjectStore::Outcome outcome = store_.apply(write, now_, {.drops_spent_finalizer = true});
  for (const control::StoreChange& stored : outcome.changes) {
    const control::Change& change = stored.change;
    const auto selects = [&](const auto& watch) {
      return watch.first == change.key.kind && watch.second.matches(*change.object);
    };
    if (std::ranges::any_of(watches_, selects)) listener.on_change(change);
    if (observer) observer(change);
  }
  return std::move(outcome.result);
}

control::WriteResult Site::create(const Json& object) {
  const api::ObjectKey key{api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"})),
                           jobs::namespace_of(object), jobs::name_of(object)};
  if (!key.namespace_.empty()) add_namespace(key.namespace_);
  control::WriteResult result = write(control::create_write(key, object));
  // The store begins with the namespace `default`.
  if (const Json& labels = at(object, {"metadata", "labels"}); result.status == 409 && !labels.is_null())
    patch(key, {{"metadata", {{"labels", labels}}}});
  if (const Json& status = at(object, {"status"}); !status.is_null()) patch(key, {{"status", status}});
  return result;
}

void Site::add_namespace(const std::string& name) {
  if (!store_.find({&api::kinds::namespace_, "", name}))
    create({{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", name}}}});
}

void Site::patch(const api::ObjectKey& key, const Json& patch) {
  write({.verb = control::Verb::merge_patch, .key = key, .is_status = patch.contains("status"), .body = dump(patch)});
}

}  // namespace berth::simulate
