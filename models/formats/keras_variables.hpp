#pragma once

#include "models/formats/json.hpp"
#include "models/model.hpp"

/// A layer's initializers and regularizers in Keras's JSON.
namespace raylite::keras {

/// Removes those that it has read.
void take_variable_options(Json& config, Layer& layer);
void write_variable_options(const Layer& layer, Json& config);

}  // namespace raylite::keras
