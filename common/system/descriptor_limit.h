#pragma once

namespace berth::system {

/// Lets the process open as many files and connections as its hard limit allows. The usual soft limit of 1,024 is
/// there for programs that call `select`, and children inherit the raised one.
void raise_descriptor_limit();

}  // namespace berth::system
