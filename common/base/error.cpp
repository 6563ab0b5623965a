#include "common/base/error.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

namespace berth {

void abort_on_broken_invariant(std::string_view what, std::source_location where) {
  fmt::print(stderr, "{}:{}: broken invariant: {}\n", where.file_name(), where.line(), what);
  std::abort();
}

}  // namespace berth
