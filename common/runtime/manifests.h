#pragma once

#include <string>
#include <vector>

#include "common/api/configuration.h"
#include "common/api/kinds.h"
#include "common/manifest/yaml.h"

namespace berth::runtime {

/// One object that a user wants to exist.
struct Manifest {
  /// The name is empty if it is to be generated.
  api::ObjectKey key;
  /// The value is in the stored version, without a status or what the server sets in the metadata.
  api::Document document;

  /// `file:line`.
  [[nodiscard]] std::string place() const;
  /// The body that creates it. Like kubectl's, it records itself in an annotation, so that a later apply can tell what
  /// the user has taken out.
  [[nodiscard]] Json creation() const;
  /// The merge patch that brings `current` in line.
  [[nodiscard]] Json patch_for(const Json& current) const;
  /// What a hub with this configuration would refuse, as far as that can be told without it.
  [[nodiscard]] api::FieldErrors faults(const api::Configuration& configuration) const;
  /// Those of the faults that a hub may let pass: misspelt and misplaced fields of Kubernetes' own types.
  [[nodiscard]] api::FieldErrors mistakes() const;
};

/// Takes paths as `system::read_inputs` does. Objects come in an order in which they can be created: namespaces first,
/// then queues, and jobs last. An error has one line for each fault, with its file and line.
[[nodiscard]] Result<std::vector<Manifest>> load_manifests(const std::vector<std::string>& paths,
                                                           const std::string& default_namespace);

}  // namespace berth::runtime
