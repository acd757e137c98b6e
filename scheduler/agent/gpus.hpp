#pragma once

#include <functional>
#include <optional>

#include "scheduler/records.hpp"

namespace raylite::scheduler {

/// This machine's GPUs as the driver's management library lists them, which creates no CUDA context.
GpuInventory list_gpus();

/// A function that reads how busy they are. It gives zeros where the driver cannot say.
std::function<std::vector<Load>()> gpu_meter(const std::vector<Gpu>& gpus);

/// Those that a node offers, given CUDA_VISIBLE_DEVICES and --gpus, each if it is set.
GpuInventory choose_gpus(GpuInventory machine, const char* visible, std::optional<int> count);

}  // namespace raylite::scheduler
