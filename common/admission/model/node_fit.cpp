#include "common/admission/model/node_fit.h"

#include <algorithm>
#include <cctype>

namespace berth::admission {

std::string flavor_label_of(const api::Node& node, std::span<const std::string> flavor_labels) {
  const auto has = [&](const std::string& label) { return !api::value_of(node.metadata.labels, label).empty(); };
  if (const auto label = std::ranges::find_if(flavor_labels, has); label != flavor_labels.end()) return *label;
  const bool has_accelerators = std::ranges::any_of(node.status.allocatable, [](const auto& pair) {
    return api::is_accelerator(pair.first) && !pair.second.is_zero();
  });
  const std::string instance_type = "node.kubernetes.io/instance-type";
  return has_accelerators && has(instance_type) ? instance_type : "";
}

std::string flavor_of(const api::Node& node, std::span<const std::string> flavor_labels) {
  std::string name = api::value_of(node.metadata.labels, flavor_label_of(node, flavor_labels));
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : '-';
  }
  return name.empty() ? std::string(plain_flavor) : name;
}

}  // namespace berth::admission
