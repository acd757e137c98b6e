#pragma once

#include <string_view>

#include "models/model.hpp"

namespace raylite {

/// From the text of Keras's `model.to_json()`. A layer or option that raylite lacks is a UsageError that names it.
Model model_from_keras(std::string_view json);

}  // namespace raylite
