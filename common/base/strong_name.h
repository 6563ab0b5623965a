#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <utility>

namespace berth {

/// A name that is read like any string, but is made only on purpose. So a UID cannot be passed where a cluster's name
/// is wanted, and the two cannot be compared.
template <class Tag>
class StrongName : public std::string {
 public:
  StrongName() = default;
  explicit StrongName(std::string text) : std::string(std::move(text)) {}
  /// A literal needs no cast.
  StrongName(const char* literal) : std::string(literal) {}

  friend std::size_t hash_value(const StrongName& name) { return std::hash<std::string>{}(name); }
};

template <class One, class Other>
  requires(!std::same_as<One, Other>)
bool operator==(const StrongName<One>&, const StrongName<Other>&) = delete;

/// A worker's name, which is that of its MultiKueueCluster.
using ClusterName = StrongName<struct ClusterNameTag>;
/// The UID of a job on the cluster where it was submitted.
using JobUid = StrongName<struct JobUidTag>;
/// A LocalQueue's name within its namespace.
using QueueName = StrongName<struct QueueNameTag>;

}  // namespace berth

template <class Tag>
struct std::hash<berth::StrongName<Tag>> : std::hash<std::string> {};
