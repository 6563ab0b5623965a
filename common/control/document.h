#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/api/json.h"

namespace berth::control {

/// One version of an object. A parsed tree takes about five times the memory of its text, so an object that is not
/// being worked on is packed into text, and parsed again when someone looks.
class Document {
 public:
  explicit Document(std::shared_ptr<const Json> object);

  /// The reference lasts until `pack`.
  [[nodiscard]] const Json& json() const;
  [[nodiscard]] const std::string& uid() const { return uid_; }
  /// The resourceVersion, which grows with every change to objects of one kind.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] bool is_deleting() const { return is_deleting_; }

  void pack() const;

 private:
  mutable std::shared_ptr<const Json> tree_;
  mutable std::string text_;
  std::string uid_;
  std::uint64_t version_ = 0;
  bool is_deleting_ = false;
};

}  // namespace berth::control
