#include "common/control/document.h"

#include <nlohmann/json.hpp>

#include <charconv>

namespace berth::control {

Document::Document(std::shared_ptr<const Json> object)
    : tree_(std::move(object)),
      uid_(string_at(*tree_, {"metadata", "uid"})),
      is_deleting_(!at(*tree_, {"metadata", "deletionTimestamp"}).is_null()) {
  const std::string& version = string_at(*tree_, {"metadata", "resourceVersion"});
  std::from_chars(version.data(), version.data() + version.size(), version_);
}

const Json& Document::json() const {
  if (!tree_) tree_ = std::make_shared<const Json>(Json::parse(text_));
  return *tree_;
}

void Document::pack() const {
  if (!tree_) return;
  if (text_.empty()) {
    text_ = dump(*tree_);
    text_.shrink_to_fit();
  }
  tree_.reset();
}

}  // namespace berth::control
