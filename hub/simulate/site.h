#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/objects/home.h"
#include "storage/model/object_store.h"

namespace berth::simulate {

/// One cluster's objects, with watches that never lag and writes that never fail by chance.
class Site {
 public:
  struct Listener {
    std::function<void(const control::Change&)> on_change;
    std::function<void(const control::Listed&)> on_listed;
  };

  /// `now` must outlive it.
  Site(std::string name, const Time& now);

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Begins those that are new. `all` only ever grows.
  void follow(const std::vector<control::Watch>& all);
  control::WriteResult write(const control::Write& write);
  /// With its status, and its namespace if there is none yet.
  control::WriteResult create(const Json& object);
  void add_namespace(const std::string& name);
  void patch(const api::ObjectKey& key, const Json& patch);

  /// The hub or the agent.
  Listener listener;
  /// Sees every change, after the listener. It must not write.
  std::function<void(const control::Change&)> observer;

 private:
  std::string name_;
  const Time& now_;
  std::uint64_t last_uid_ = 0;
  control::ObjectStore store_;
  std::vector<std::pair<const api::Kind*, control::ObjectFilter>> watches_;
};

}  // namespace berth::simulate
