#pragma once

// All of raylite. A program that needs only actors can include actors/runtime.hpp, and link less.

#include "actors/runtime.hpp"              // IWYU pragma: export
#include "models/formats/safetensors.hpp"  // IWYU pragma: export
#include "models/replica.hpp"              // IWYU pragma: export
#include "trainer/data/idx.hpp"            // IWYU pragma: export
#include "trainer/data/order.hpp"          // IWYU pragma: export
#include "trainer/group/worker_group.hpp"  // IWYU pragma: export
