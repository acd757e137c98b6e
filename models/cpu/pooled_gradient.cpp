// Behind a 2×2 max-pool at most a quarter of a convolution's outputs have a gradient, and behind ReLU and dropout far
// fewer. Each that has one belongs to one patch and one filter: it adds a multiple of the patch to the filter's
// gradient, and a multiple of the filter to the patch's. Nothing is done for the others.

#include "models/cpu/pooled_gradient.hpp"

#include <algorithm>

#include "models/cpu/patches.hpp"

namespace raylite::cpu {
namespace {

/// Gradients looked through at a time, so that the lists of them stay in cache.
constexpr size_t block_elements = 16384;

class PooledGradient {
 public:
  PooledGradient(const ops::ConvolveGradient& op, const ops::Window& pool, const Bindings& bindings)
      : patches_(op.window),
        pool_(grid_over_input(pool, pool.input.width, 1)),
        filters_(op.filters),
        kernel_rows_(op.window.size.height),
        run_(static_cast<size_t>(op.window.size.width) * op.window.channels),
        block_(std::max<size_t>(1, block_elements / filters_) * filters_),
        inputs_(bindings, op.input),
        gradients_(bindings, op.output_gradient),
        winners_(bindings, op.winners),
        results_(bindings, op.input_gradient),
        kernel_(bindings.address(op.kernel)),
        kernel_gradient_(bindings.address(op.kernel_gradient)),
        by_filter_(kernel_rows_ * row_size(), 1),
        sums_(kernel_rows_ * row_size()),
        factors_(block_ + simd::overrun),
        patch_offsets_(block_ + simd::overrun),
        filter_offsets_(block_) {}

  /// The kernel is kept as [kernel row][filter][run], so that one row of all filters fits the first-level cache.
  void before() const {
    for (size_t row = 0; results_ && row < kernel_rows_; ++row) {
      transpose(kernel_ + row * row_size(), run_, filters_, &by_filter_[0][row * row_size()], run_);
    }
  }

  void run(Row row) const {
    const float* image = patches_.pad(inputs_[row], row.thread);
    float* image_gradient = results_ ? patches_.begin_sum(results_[row], row.thread) : nullptr;
    const int32_t* patches = patch_offsets_[row.thread].data();
    const int32_t* filters = filter_offsets_[row.thread].data();
    for (size_t first = 0; first < gradients_[row].size(); first += block_) {
      const std::span factors = find_terms(row, first);
      for (size_t kernel_row = 0; kernel_row < kernel_rows_; ++kernel_row) {
        const size_t in_image = kernel_row * patches_.row_pitch();
        const size_t in_kernel = kernel_row * row_size();
        if (kernel_gradient_ != nullptr)
          simd::add_scaled_rows(factors, image + in_image, patches, &sums_[row.thread][in_kernel], filters, run_);
        if (!results_) continue;
        simd::add_scaled_rows(factors, &by_filter_[0][in_kernel], filters, image_gradient + in_image, patches, run_);
      }
    }
    if (results_) patches_.end_sum(results_[row], row.thread);
  }

  void after() const {
    if (kernel_gradient_ == nullptr) return;
    collect(sums_, by_filter_[0].data());
    for (size_t row = 0; row < kernel_rows_; ++row) {
      transpose(&by_filter_[0][row * row_size()], filters_, run_, kernel_gradient_ + row * row_size(), filters_);
    }
  }

 private:
  size_t row_size() const { return filters_ * run_; }

  /// The non-zero gradients in a block. Also lists where each one's patch and filter are.
  std::span<const float> find_terms(Row row, size_t first) const {
    const std::span gradient = gradients_[row];
    const uint8_t* winners = winners_[row].data();
    int32_t* patches = patch_offsets_[row.thread].data();
    int32_t* filters = filter_offsets_[row.thread].data();
    const size_t count = simd::find_non_zeros(gradient.subspan(first, std::min(block_, gradient.size() - first)), 1,
                                              factors_[row.thread].data(), patches);
    const auto filter_count = static_cast<uint32_t>(filters_);
    for (size_t term = 0; term < count; ++term) {
      const auto element = static_cast<uint32_t>(first + patches[term]);
      filters[term] = static_cast<int32_t>(element % filter_count * run_);
      patches[term] = patches_.origins()[pool_.origins[element / filter_count] + pool_.cells[winners[element]]];
    }
    return factors_[row.thread].first(count);
  }

  Patches patches_;
  Grid pool_;
  size_t filters_;
  size_t kernel_rows_;
  size_t run_;
  size_t block_;
  Rows<> inputs_;
  Rows<> gradients_;
  Rows<uint8_t> winners_;
  Rows<> results_;
  const float* kernel_;
  float* kernel_gradient_;
  Scratch<> by_filter_;
  Scratch<> sums_;
  Scratch<> factors_;
  Scratch<int32_t> patch_offsets_;
  Scratch<int32_t> filter_offsets_;
};

}  // namespace

RowKernel bind_pooled_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto kernel = std::make_shared<const PooledGradient>(op, op.pool.value(), bindings);
  return {[=](Row row) { kernel->run(row); }, [=] { kernel->before(); }, [=] { kernel->after(); }};
}

}  // namespace raylite::cpu
