#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdlib>
#include <functional>

namespace simulated {

/// Runs it now, or records it if a capture is under way.
void enqueue(std::function<void()> work);

inline long setting(const char* name, long otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::atol(value);
}

/// An array of one of the three real types.
struct Reals {
  enum class Type { single, half, brain };
  const void* data;
  Type type;

  float operator[](size_t index) const {
    if (type == Type::half) return __half2float(static_cast<const __half*>(data)[index]);
    return type == Type::brain ? __bfloat162float(static_cast<const __nv_bfloat16*>(data)[index])
                               : static_cast<const float*>(data)[index];
  }

  void set(size_t index, float value) const {
    void* writable = const_cast<void*>(data);
    if (type == Type::half) static_cast<__half*>(writable)[index] = __float2half(value);
    if (type == Type::brain) static_cast<__nv_bfloat16*>(writable)[index] = __float2bfloat16(value);
    if (type == Type::single) static_cast<float*>(writable)[index] = value;
  }
};

}  // namespace simulated
