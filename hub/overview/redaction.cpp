#include "hub/overview/redaction.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"

namespace berth::overview {
namespace {

/// The fields that hold Berth's own sentences. Logs and manifests are the job's own business.
constexpr std::string_view text_fields[] = {"summary", "text", "message", "subject", "fix"};

bool is_name_character(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '.'; }

struct Mention {
  std::size_t begin = 0;
  std::size_t slash = 0;
  std::size_t end = 0;
};

/// A resource such as nvidia.com/gpu has a dot before its slash, and a path or an image has more slashes.
std::vector<Mention> mentions_in(std::string_view text) {
  std::vector<Mention> mentions;
  for (std::size_t slash = text.find('/'); slash != std::string_view::npos; slash = text.find('/', slash + 1)) {
    Mention mention{slash, slash, slash + 1};
    while (mention.begin > 0 && is_name_character(text[mention.begin - 1])) --mention.begin;
    while (mention.end < text.size() && is_name_character(text[mention.end])) ++mention.end;
    while (text[mention.end - 1] == '.') --mention.end;
    const bool stands_alone = (mention.begin == 0 || text[mention.begin - 1] == ' ') &&
                              (mention.end == text.size() || text[mention.end] != '/');
    if (stands_alone && mention.end > slash + 1 && api::is_dns_label(text.substr(mention.begin, slash - mention.begin)))
      mentions.push_back(mention);
  }
  return mentions;
}

template <class Value>
void each_text(Value& value, const auto& visit) {
  if (!value.is_structured()) return;
  for (auto&& item : value.items()) {
    if (item.key() == "evidence") continue;
    if (item.value().is_string() && std::ranges::count(text_fields, item.key()) > 0) visit(item.value());
    each_text<Value>(item.value(), visit);
  }
}

}  // namespace

std::set<std::string> namespaces_named(const Json& answer) {
  std::set<std::string> names;
  each_text(answer, [&](const Json& value) {
    const std::string& text = string_at(value, {});
    for (const Mention& mention : mentions_in(text))
      names.insert(text.substr(mention.begin, mention.slash - mention.begin));
  });
  return names;
}

void redact(Json& answer, const std::set<std::string>& hidden) {
  each_text(answer, [&](Json& value) {
    auto& text = value.get_ref<std::string&>();
    std::vector<Mention> mentions = mentions_in(text);
    for (; !mentions.empty(); mentions.pop_back()) {
      const auto [begin, slash, end] = mentions.back();
      if (hidden.contains(text.substr(begin, slash - begin))) text.replace(begin, end - begin, "another team's job");
    }
  });
}

}  // namespace berth::overview
