#pragma once

#include "cli/repl/lua_state.hpp"

namespace raylite::cli {

/// Gives the prelude its few ways to reach the current cluster. Their waits wake on `interrupt_fd`, and end with
/// an error if `is_interrupted`.
void define_natives(LuaState& lua, int interrupt_fd, std::function<bool()> is_interrupted);

}  // namespace raylite::cli
