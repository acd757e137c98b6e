#pragma once

#include "models/model.hpp"

namespace raylite {

/// He, Zhang, Ren and Sun's network for CIFAR-10, with a projection on each shortcut that changes the size.
Model resnet20();

}  // namespace raylite
