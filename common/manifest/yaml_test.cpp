#include "common/manifest/yaml.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/api/testing.h"
#include "common/json/patch.h"

namespace berth::api {
namespace {

using namespace fixtures;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

Json json(std::string_view text) { return parse_json(text).value(); }
std::string fault(std::string_view text) { return error_of(parse_documents(text, "f.yaml")); }

TEST(Yaml, TypesPlainScalarsAsKubectlDoes) {
  EXPECT_EQ(
      dump(yaml(
          "[yes, n, On, ~, 0755, 0x1F, 0b11, 1_000, -7, 089, 1e3, .5, '1', !!str 2, !!int '3', 1:30, 1Gi, 1.2.3, 0x]")),
      R"([true,false,true,null,493,31,3,1000,-7,89,1000,0.5,"1","2",3,"1:30","1Gi","1.2.3","0x"])");
  EXPECT_EQ(dump(yaml("[9223372036854775807, -9223372036854775808, 2025-01-01, inf]")),
            R"([9223372036854775807,-9223372036854775808,"2025-01-01","inf"])");
}

TEST(Yaml, ResolvesAnchorsAndMergeKeys) {
  EXPECT_EQ(yaml("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 3, <<: [*a, *b], '<<': 4}")["c"],
            json(R"({"p":3,"q":1,"r":2,"<<":4})"));
}

TEST(Yaml, ReadsEveryEncodingAndSkipsEmptyDocuments) {
  using namespace std::string_view_literals;
  for (const std::string_view text :
       {"\xEF\xBB\xBFk: 1\r\n"sv, "\xFF\xFEk\0:\0 \0\x31\0"sv, "---\n# nothing\n---\nk: 1\n---\n"sv, "{k: 1}"sv}) {
    ASSERT_EQ(documents(text).size(), 1);
    EXPECT_EQ(yaml(text), json(R"({"k":1})"));
  }
  EXPECT_TRUE(documents("").empty());
}

TEST(Yaml, SendsJsonToTheJsonParser) {
  const std::vector<Document> read = documents("{\"a\": \"\\ud83d\\ude00 }\"}\n\n{\"b\": 1}");
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[0].value["a"], "😀 }");
  EXPECT_EQ(read[1].line, 3);
  EXPECT_EQ(dump(yaml("[4.0, 1e3, 0.5]")), "[4,1000,0.5]");
}

TEST(Yaml, FlattensListsAndKnowsTheirLines) {
  const std::vector<Document> read = documents(R"(kind: List
items:
- kind: A
- kind: B
  spec:
    sets:
    - limits:
        example.com/gpu: x
---
{apiVersion: v1, kind: PodList, items: [{}]})");
  ASSERT_EQ(read.size(), 3);
  EXPECT_EQ(read[1].line, 4);
  EXPECT_EQ(read[1].describe({{FieldPath("spec.sets[0].limits[example.com/gpu]"), "bad"}}),
            R"(test.yaml:8: spec.sets[0].limits[example.com/gpu]: bad (found "x"))");
  EXPECT_EQ(read[1].line_of(FieldPath("spec.missing.field")), 5);
  EXPECT_EQ(read[2].value, yaml("{apiVersion: v1, kind: Pod}"));
}

TEST(Yaml, RefusesBadInputWithItsLine) {
  EXPECT_EQ(fault("a: 1\nb: 2\na: 3"), R"(f.yaml:3: the key "a" appears twice)");
  EXPECT_THAT(fault("a: 1\nb: \"open\nc: 2"), HasSubstr("from line 2"));
  EXPECT_THAT(fault("a: 1\nb: \xFF"), HasSubstr("f.yaml:2: invalid YAML"));
  EXPECT_THAT(fault("a: &a [*a]"), HasSubstr("no complete anchor"));
  EXPECT_THAT(fault("a: {{ .Values.a }}"), HasSubstr("template"));
  EXPECT_THAT(fault("<<: 1"), HasSubstr("needs a map"));
  EXPECT_THAT(fault("a: .nan"), HasSubstr("no JSON form"));
  EXPECT_THAT(fault(std::string(100000, '[')), HasSubstr("levels deep"));
}

TEST(Yaml, NamesWhatCannotBeSeen) {
  using namespace std::string_view_literals;
  EXPECT_THAT(fault("a:\u00A01\nb: 2"), HasSubstr("no-break space"));
  EXPECT_THAT(fault("```yaml\na: 1\n```"), HasSubstr("Markdown fence"));

  EXPECT_THAT(fault("{\"a\": 1,\n// mine\n\"b\": 2}"), HasSubstr("a comment starts with #"));
  EXPECT_EQ(Document().describe({{FieldPath("a\n"), "\x1B[2J"}}), R"(:1: a\x0a: \x1b[2J)");
  EXPECT_THAT(fault("a:\n  b: 1\n\tc: 2"), AllOf(StartsWith("f.yaml:3:"), HasSubstr("indented with a tab")));
  EXPECT_THAT(fault("a:\n\u00A0\u00A0b: 1"), StartsWith("f.yaml:2: the line is indented with no-break spaces"));
  EXPECT_THAT(fault("a: 1\n# caf\xE9 au lait\n"), AllOf(StartsWith("f.yaml:2:"), HasSubstr("save the file as UTF-8")));
  EXPECT_THAT(fault("\xFF\xFE\n\0\0\xD8k\0"sv), StartsWith("f.yaml:2: invalid UTF-16"));
}

TEST(Yaml, ReadsJsonInUtf16AndFilesThatWereJoined) {
  std::string wide = "\xFE\xFF";
  for (const char c : std::string_view("{\"a\": \"\\ud83d\\ude00\"}\r\n{\"b\": 1}")) wide += {'\0', c};
  ASSERT_EQ(documents(wide).size(), 2);
  EXPECT_EQ(yaml(wide)["a"], "😀");
  EXPECT_EQ(documents("\uFEFFk: 1\n---\n\uFEFFk: 2\n\uFEFF---\nk: 3").at(1).value, json(R"({"k":2})"));
}

TEST(Yaml, JsonHasLinesTooAndNoKeyTwice) {
  const Document item = documents(R"({"kind": "List", "items": [{},
    {"z": "\"}],",
     "sp\u0065c": {"sets": [1,
        {"example.com/gpu": -1}]}}]})")
                            .at(1);
  EXPECT_EQ(item.line, 2);
  EXPECT_EQ(item.line_of(FieldPath("spec.sets[7]")), 3);
  EXPECT_EQ(item.line_of(FieldPath("spec.sets[1].example.com/gpu")), 4);
  EXPECT_EQ(item.describe({{FieldPath("spec.sets[1][example.com/gpu]"), "must not be negative"}}),
            "test.yaml:4: spec.sets[1][example.com/gpu]: must not be negative (found -1)");
  EXPECT_EQ(fault("{\"a\": 1,\n\"b\": 2,\n\"a\": 3}"), R"(f.yaml:3: the key "a" appears twice)");
  EXPECT_THAT(fault("{\"a\": [1,\n2}"), StartsWith("f.yaml:2: invalid JSON"));
}

TEST(Yaml, HasTheSameLimitOfDepthAsJson) {
  for (const std::string start : {"", "# YAML\n"}) {
    const auto nested = [&](std::size_t depth) {
      return start + std::string(depth, '[') + "1" + std::string(depth, ']');
    };
    EXPECT_EQ(fault(nested(max_json_depth)), "no error");
    EXPECT_THAT(fault(nested(max_json_depth + 1)), HasSubstr("nested more than 200 levels deep"));
  }
}

TEST(Yaml, ReadsALargeMapInAnyOrder) {
  Json want;
  std::string members;
  for (int i = 1000; i > 0; --i) {
    want[std::to_string(i)] = i;
    members += fmt::format(R"(,"{0}": {0})", i);
  }
  const std::string text = "{" + members.substr(1) + "}";
  EXPECT_EQ(json(text), want);
  EXPECT_EQ(yaml("<<: [" + text + ", {'7': 0}]"), want);
  // With a whole number of over 64 bits, as an API server may print.
  EXPECT_EQ(json("[18446744073709551616," + text + "]")[1], want);
}

TEST(Yaml, BoundsWhatAliasesAdd) {
  std::string wide = "k0: &k0 [x]\n";
  std::string deep = wide;
  for (int i = 1; i < 300; ++i) {
    wide += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}]\n", i, i - 1);
    deep += fmt::format("k{0}: &k{0} [*k{1}]\n", i, i - 1);
  }
  EXPECT_THAT(fault(wide), HasSubstr("too much data"));
  EXPECT_THAT(fault(deep), HasSubstr("levels deep"));
}

TEST(Yaml, WritesWhatReadsBackTheSame) {
  EXPECT_EQ(to_yaml(json(R"({"b":["1Gi","1",{}],"a":null})")), "a: null\nb:\n- 1Gi\n- \"1\"\n- {}\n");
  for (const char* text :
       {"",   "true", "y",    "~",     "1e3",    "0x1", "12:30", ".inf",     "<<",        "a: b", "- a",    " a ",
        "#a", "*a",   "a\nb", "a\n\n", " a\nb ", "\n",  "\t",    "\x01\x7f", "é😀\u2028", "---",  "\u00A0a"}) {
    Json value;
    value[text] = Json::array({text, 1.5, -2});
    EXPECT_EQ(yaml(to_yaml(value)), value) << to_yaml(value);
  }
  EXPECT_EQ(yaml(to_yaml(Json("a\xFF"))), "a\uFFFD");
}

TEST(Patch, MadePatchesLeadFromOneToTheOther) {
  const Json from = yaml("{a: {same: 1, gone: 2, b: {c: 1}}, list: [1, 2], was_map: {k: 1}, 'x/y': 1}");
  const Json to = yaml("{a: {same: 1, b: {c: 2}, empty: {}}, list: [1], was_map: 3, 'x/y': 2}");
  EXPECT_EQ(make_merge_patch(from, to),
            yaml("{a: {gone: null, b: {c: 2}, empty: {}}, list: [1], was_map: 3, 'x/y': 2}"));
  EXPECT_EQ(make_merge_patch(from, from), Json::object());
  Json merged = from;
  apply_merge_patch(merged, make_merge_patch(from, to));
  EXPECT_EQ(merged, to);
  EXPECT_EQ(apply_json_patch(from, make_json_patch(from, to)).value(), to);
  EXPECT_EQ(apply_json_patch(yaml("{a: 1}"), yaml("[{op: copy, from: /a, path: /b}, {op: move, from: /a, path: /c}]"))
                .value(),
            yaml("{b: 1, c: 1}"));
}

TEST(Patch, RefusesBadJsonPatches) {
  const Json target = yaml("{a: 1, list: [1, {}, 2]}");
  for (const char* patch :
       {"{}", "[1]", "[{op: dance, path: /a}]", "[{op: test, path: /a, value: 2}]", "[{op: remove, path: /b}]",
        "[{op: add, path: /a/b, value: 1}]", "[{op: add, path: /list/9, value: 1}]", "[{op: add, path: a, value: 1}]",
        "[{op: move, from: /list, path: /list/0}]", "[{op: move, from: /list/0, path: /list/1/k}]",
        "[{op: copy, path: /b}]"}) {
    EXPECT_THAT(error_of(apply_json_patch(target, yaml(patch))), HasSubstr("JSON patch")) << patch;
  }
  Json doubling = Json::array();
  for (int i = 0; i < 40; ++i) doubling.push_back(yaml("{op: copy, from: /list, path: /list/-}"));
  EXPECT_THAT(error_of(apply_json_patch(target, doubling)), HasSubstr("copies too much"));
}

}  // namespace
}  // namespace berth::api
