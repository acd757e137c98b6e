#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace raylite::trainer {

/// What a rank spends its time on. Communication includes waiting for slower ranks.
enum class Activity : uint8_t { input, compute, communication, evaluation, checkpoints, other };
inline constexpr std::array activity_names{"input", "compute", "communication", "evaluation", "checkpoints", "other"};

/// The field of a `timing` or `done` event.
inline std::string seconds_field(const char* activity) { return std::string(activity) + "_seconds"; }

}  // namespace raylite::trainer
