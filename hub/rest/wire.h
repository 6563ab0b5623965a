#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/api/kinds.h"
#include "common/json/json.h"
#include "common/kube/status.h"
#include "common/net/http_server.h"

/// Kubernetes' conventions for paths and errors.
namespace berth::rest {

using kube::failure;
using kube::failure_status;

using Call = std::shared_ptr<net::Exchange>;
using Kinds = std::span<const api::Kind* const>;

/// What a path names.
struct Route {
  /// Without a name it is a collection, and then without a namespace that of all namespaces.
  api::ObjectKey key;
  /// As asked for, which for Kueue's kinds may be v1beta1.
  std::string api_version;
  bool is_status = false;

  [[nodiscard]] bool is_stored_version() const { return api_version == key.kind->api_version(); }
  /// Escaped.
  [[nodiscard]] std::string path() const;
};

/// Nothing unless the path is that of a kind that is served: the known ones but Secrets and Leases, and `further`.
[[nodiscard]] std::optional<Route> parse_route(std::string_view path, Kinds further = {});

[[nodiscard]] bool is_watch(const net::Exchange& call);

}  // namespace berth::rest
