#pragma once

#include <optional>
#include <string_view>

#include "common/objects/home.h"

namespace berth::control {

/// One step from the observed object towards the wanted one, or nothing if they agree. Spec and metadata go before
/// the status, because an API server judges a status by the spec that it has stored. The step is a merge patch that
/// applies only to the observed version, so fields that Berth does not know, and others' changes, survive.
[[nodiscard]] std::optional<Write> next_write(const api::ObjectKey& key, const Json& observed, const Json& wanted);

/// The same for a change to the status alone.
[[nodiscard]] std::optional<Write> status_write(const api::ObjectKey& key, const Json& observed, const Json& status);

/// Applies `patch` to the observed version only.
[[nodiscard]] Write patch_write(const api::ObjectKey& key, const Json& observed, Json patch);
/// The same for the text of a patch to the status.
[[nodiscard]] Write status_patch_write(const api::ObjectKey& key, const Json& observed, std::string_view patch);

[[nodiscard]] Write create_write(const api::ObjectKey& key, const Json& object);

enum class Cascade { background, foreground };
/// Removes that very object, and never a namesake.
[[nodiscard]] Write remove_write(const api::ObjectKey& key, const Json& observed,
                                 Cascade cascade = Cascade::background);

[[nodiscard]] bool has_finalizer(const Json& object, std::string_view finalizer);
/// Null if there is no other.
[[nodiscard]] Json finalizers_without(const Json& object, std::string_view finalizer);
/// Takes one finalizer off and leaves the others.
[[nodiscard]] Write unfinalize_write(const api::ObjectKey& key, const Json& observed, std::string_view finalizer);

}  // namespace berth::control
