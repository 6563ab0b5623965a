#include "common/runtime/version.h"

namespace berth::runtime {

std::string version() { return BERTH_VERSION; }

}  // namespace berth::runtime
