#include "hub/cli/display.h"

#include <gmock/gmock.h>

namespace berth::cli {
namespace {

TEST(Printable, SpellsOutWhatWouldSteerATerminal) {
  EXPECT_EQ(printable("\x1b[2Ja\rb\x07"), "\\x1b[2Ja\\x0db\\x07");
  EXPECT_EQ(printable("one\ntwo\tthree"), "one two three");
  EXPECT_EQ(printable("one\ntwo\tthree", "\n"), "one\ntwo three");
  EXPECT_EQ(printable("\xc2\x9b"
                      "1m"),
            "\\xc2\\x9b1m");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");
  EXPECT_EQ(printable("größe \xc2"), "größe \xef\xbf\xbd");
}

TEST(LogLine, LeavesTheLastStateOfAProgressBar) {
  EXPECT_EQ(log_line("\r 10%\r 50%\r100%\r\r"), "100%");
  EXPECT_EQ(log_line("a\tb\x07"), "a\tb\\x07");
  EXPECT_EQ(log_line("\r"), "");
}

TEST(Columns, CountCharactersAndOnlyWiden) {
  Columns columns;
  EXPECT_EQ(columns.lines_of({{"größe", "a"}, {"b", "c"}}), "größe   a\nb       c\n");
  EXPECT_EQ(columns.lines_of({{"d", "e"}}), "d       e\n");
}

}  // namespace
}  // namespace berth::cli
