#include "common/system/descriptor_limit.h"

#include <sys/resource.h>

namespace berth::system {

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  // If this is refused, a listener says so when it runs out.
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace berth::system
