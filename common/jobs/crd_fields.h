#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/jobs/adapter.h"

/// What Berth needs of an operator's CRD. An API server drops a field that the CRD lacks without a word, and the fields
/// are also all that tells which release of the operator is installed.
namespace berth::jobs {

/// What a field is needed for.
enum class Purpose : std::uint8_t {
  /// To keep a job from running.
  holding,
  /// To run a job on this cluster.
  running,
  /// To keep this cluster's operator off a job that runs on a worker.
  dispatching,
  /// It is used where the CRD has it.
  none,
};

struct CrdField {
  std::string path;
  Purpose purpose = Purpose::none;
  /// The least release that will do, such as "Trainer 2.2". Empty for an admin's own kind.
  std::string release;
};

/// Empty for a kind that asks nothing of a CRD.
[[nodiscard]] std::vector<CrdField> crd_fields(const Adapter& adapter, const api::Configuration& configuration);

/// A CRD may take megabytes, so all that is kept of it is a summary: a view under this key.
[[nodiscard]] api::ObjectKey crd_summary_key(const api::Kind& kind);
[[nodiscard]] Json summarise_crd(const Json& crd, const api::Kind& kind, const std::vector<CrdField>& fields);

// Both take a null summary for a CRD that has not been read.

/// Whether the CRD is known to keep that one of its kind's `crd_fields`.
[[nodiscard]] bool keeps_field(const Json* summary, std::string_view path);
/// Why the operator will not do for the purpose; empty unless that is known.
[[nodiscard]] std::string crd_fault(const Json* summary, Purpose purpose);

}  // namespace berth::jobs
