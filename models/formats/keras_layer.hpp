#pragma once

#include "models/formats/json.hpp"
#include "models/model.hpp"

/// One layer in Keras's JSON, apart from its name and its inputs.
namespace raylite::keras {

/// An option that raylite lacks is a UsageError that names it.
Layer read_layer(const std::string& class_name, Json config);

Json config_of(const Layer& layer);

}  // namespace raylite::keras
