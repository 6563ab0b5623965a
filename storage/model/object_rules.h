#pragma once

#include <optional>
#include <string>

#include "common/api/kinds.h"
#include "common/base/time.h"
#include "common/json/json.h"

/// What an API server does to a single object, whatever else it stores. `ObjectStore` is built on these.
namespace berth::control {

/// Such as `jobs.batch "train"`, as the API server's messages name an object.
[[nodiscard]] std::string resource_and_name(const api::ObjectKey& key);

/// Checks the name, labels, annotations, finalizers and owner references. `old` is null on a create.
[[nodiscard]] Result<> check_metadata(const api::ObjectKey& key, const Json& object, const Json* old);

/// The defaults of Jobs and Namespaces.
void apply_built_in_defaults(const api::ObjectKey& key, Json& object);

/// Puts back from `old` what a write may not change: the server's own metadata, and either the status or all else.
void keep_protected_fields(const api::Kind& kind, bool is_status, const Json& old, Json& object);

/// Whether anything but metadata and status differs, which makes a new generation.
[[nodiscard]] bool has_new_spec(const Json& old, const Json& object);

/// What is left of an object whose text has been damaged. Any change to it removes it.
[[nodiscard]] Json stand_in_for(const api::ObjectKey& key, const std::string& uid, std::uint64_t version);
[[nodiscard]] bool is_stand_in(const Json& object);

[[nodiscard]] bool is_being_deleted(const Json& object);
/// When an object that was written at `now` is to be deleted, if ever.
[[nodiscard]] std::optional<Time> expiry_of(const api::Kind& kind, const Json& object, Time now);

}  // namespace berth::control
