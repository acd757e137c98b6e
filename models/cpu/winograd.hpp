#pragma once

#include "models/cpu/kernels.hpp"

/// A 3×3 or 5×5 convolution and its gradients in a quarter or a third of the multiplications.
namespace raylite::cpu::winograd {

/// With few channels the transforms cost more than they save.
bool suits(const ops::Window& window, int filters);

/// Whether a block of tiles takes several images', because one has too few to pay for reading the kernel.
bool joins_images(const ops::Window& window, int filters);

/// `kernel` is called once a pass.
RowKernel bind_convolution(const ops::Window& window, int filters, std::function<const float*()> kernel,
                           simd::Epilogue epilogue, Rows<> inputs, Rows<> outputs);

RowKernel bind_kernel_gradient(const ops::ConvolveGradient& op, const Bindings& bindings);

}  // namespace raylite::cpu::winograd
