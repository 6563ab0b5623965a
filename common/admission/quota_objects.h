#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/admission/model/dirty_trees.h"
#include "common/admission/model/hosts.h"
#include "common/admission/model/model.h"
#include "common/admission/model/places.h"

namespace berth::admission {

/// The objects that an admin makes, linked into trees. Changes to the trees take effect at `settle`, so that many
/// objects in a row cost one rebuild of each tree that they touch.
class QuotaObjects {
 public:
  using LocalQueues = std::map<std::pair<std::string_view, std::string_view>, std::unique_ptr<LocalQueue>>;

  QuotaObjects(const api::Configuration& configuration, Names& names);

  void apply(const api::ResourceFlavor& object);
  void apply(const api::Cohort& object);
  void apply(const api::ClusterQueue& object);
  LocalQueue& apply(const api::LocalQueue& object);
  void apply(const api::Topology& object);
  void apply(const api::Namespace& object);
  void apply(const api::Node& object);
  void apply(const api::Pod& object);
  void remove(const api::ObjectKey& key);
  void set_node_fit(NodeFit fit);
  void set_flag(const std::string& cluster_queue, bool Queue::* flag, bool value);
  void set_provisioned_flavors(const std::string& cluster_queue, const std::vector<std::string>& flavors);

  /// May free the records of queues and cohorts that nothing names any more.
  void settle() {
    if (!stale_.empty() || freed_ != Freed::nothing) catch_up();
  }

  // These make a record if there is none.
  Flavor& flavor(std::string_view name);
  Queue& queue(const std::string& name);
  LocalQueue& local_queue(std::string_view namespace_, std::string_view name);
  /// After a holder has left the queue, or a member the LocalQueue. The record may be freed.
  void tidy(Queue& queue);
  void tidy(LocalQueue& local_queue);

  [[nodiscard]] Queue* find_queue(const std::string& name);
  [[nodiscard]] const Node* find_cohort(const std::string& name) const;
  [[nodiscard]] LocalQueue* find_local_queue(std::string_view namespace_, std::string_view name) const;
  [[nodiscard]] const LocalQueues& local_queues() const { return local_queues_; }
  [[nodiscard]] std::map<std::string, Queue>& queues() { return queues_; }
  /// Null if there is none.
  [[nodiscard]] Queue* node_fit_queue() { return find_queue(fit_.cluster_queue); }
  /// After the calendar's windows have changed.
  void review_owners();
  void retry_all();
  void retry_placing_trees();

  /// Its figures, or its ClusterQueue's count of pending workloads, may have changed.
  void note_change(LocalQueue& local_queue);
  [[nodiscard]] ChangedQueues take_changes();

  Names& names;
  Hosts hosts{names};
  DirtyTrees dirty_trees;
  Calendar calendar;
  Places places{calendar, names};

 private:
  enum class Freed : std::uint8_t { nothing, room_on_a_node, nodes };

  void catch_up();
  void rebuild(Node& member);
  void mark_stale(Node& node);
  void set_parent(Node& node, const std::string& parent);
  void drop_if_unused(Node& node);
  [[nodiscard]] std::vector<Quota> quotas_of(const std::vector<api::ResourceGroup>& groups);
  void set_spec(Queue& queue, const api::ClusterQueueSpec& spec);
  /// After anything that its activity or plans depend on has changed.
  void review(Queue& queue);
  void review(Flavor& flavor);
  /// After the `NodeFit` or the flavors of its queue have changed.
  void review_pools();
  void review_topology(const std::string& name);
  void set_target(LocalQueue& local_queue, Queue* queue, bool is_stopped);
  void review_welcome(LocalQueue& local_queue);
  void review_namespace(const std::string& name);
  void refile_members(LocalQueue& local_queue);

  bool allows_topology_;
  bool allows_usage_order_;
  bool ignores_uncovered_;
  NodeFit fit_;
  /// By id.
  std::deque<Flavor> flavors_;
  std::vector<Flavor*> placing_flavors_;
  std::vector<Queue*> placing_queues_;
  std::map<std::string, std::vector<std::string>> topologies_;
  std::map<std::string, api::StringMap> namespaces_;
  std::map<std::string, Queue> queues_;
  std::map<std::string, Node> cohorts_;
  LocalQueues local_queues_;

  std::vector<Node*> stale_;
  Freed freed_ = Freed::nothing;
  std::uint64_t revisions_ = 0;
  std::vector<Queue*> changed_queues_;
  std::vector<LocalQueue*> changed_local_queues_;
};

}  // namespace berth::admission
