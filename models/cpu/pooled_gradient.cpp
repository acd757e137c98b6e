// Behind a 2×2 max-pool at most a quarter of a convolution's outputs have a gradient, and behind ReLU and dropout far
// fewer. Each that has one belongs to one patch and one filter: it adds a multiple of the patch to the filter's
// gradient, and a multiple of the filter to the patch's. Nothing is done for the others.

#include "models/cpu/pooled_gradient.hpp"

#include <algorithm>

#include "models/cpu/patches.hpp"

namespace raylite::cpu {
namespace {

/// Pooled pixels taken at a time, so that what their patches cover stays in cache.
size_t block_pixels(int channels) { return std::max(16, 2304 / channels); }

class PooledGradient {
 public:
  PooledGradient(const ops::ConvolveGradient& op, const ops::Window& pool, const Bindings& bindings)
      : patches_(op.window),
        pool_(grid_over_input(pool, pool.input.width, 1)),
        filters_(op.filters),
        kernel_rows_(op.window.size.height),
        run_(static_cast<size_t>(op.window.size.width) * op.window.channels),
        block_(block_pixels(op.window.channels)),
        inputs_(bindings, op.input),
        gradients_(bindings, op.output_gradient),
        winners_(bindings, op.winners),
        results_(bindings, op.input_gradient),
        kernel_(bindings.address(op.kernel)),
        kernel_gradient_(bindings.address(op.kernel_gradient)),
        by_filter_(kernel_rows_ * row_size(), 1),
        sums_(kernel_rows_ * row_size()),
        factors_(block_ * filters_ + simd::overrun),
        elements_(block_ * filters_ + simd::overrun),
        terms_(list_stride() * filters_),
        lengths_(filters_) {}

  /// The kernel is kept as [kernel row][filter][run], so that one row of all filters fits the first-level cache.
  void before() const {
    for (size_t row = 0; results_ && row < kernel_rows_; ++row) {
      transpose({kernel_ + row * row_size(), filters_}, run_, filters_, {&by_filter_[0][row * row_size()], run_});
    }
  }

  void run(Row row) const {
    const float* image = patches_.pad(inputs_[row], row.thread);
    float* image_gradient = results_ ? patches_.begin_sum(results_[row], row.thread) : nullptr;
    for (size_t first = 0; first < pool_.origins.size(); first += block_) {
      const simd::TermLists lists = find_terms(row, first);
      for (size_t kernel_row = 0; kernel_row < kernel_rows_; ++kernel_row) {
        const size_t in_image = kernel_row * patches_.row_pitch();
        const size_t in_kernel = kernel_row * row_size();
        if (kernel_gradient_ != nullptr)
          simd::gather_terms(lists, image + in_image, &sums_[row.thread][in_kernel], run_, true);
        if (results_) simd::scatter_terms(lists, &by_filter_[0][in_kernel], image_gradient + in_image, run_);
      }
    }
    if (results_) patches_.end_sum(results_[row], row.thread);
  }

  void after() const {
    if (kernel_gradient_ == nullptr) return;
    collect(sums_, by_filter_[0].data());
    for (size_t row = 0; row < kernel_rows_; ++row) {
      transpose({&by_filter_[0][row * row_size()], run_}, filters_, run_,
                {kernel_gradient_ + row * row_size(), filters_});
    }
  }

 private:
  size_t row_size() const { return filters_ * run_; }

  size_t list_stride() const { return block_ | 8; }  // A power of two would put all lists in a few sets of the cache.

  /// For each filter, its non-zero gradients in a block, and where their patches are.
  simd::TermLists find_terms(Row row, size_t first_pixel) const {
    const size_t first = first_pixel * filters_;
    const std::span gradient =
        gradients_[row].subspan(first, std::min(block_, pool_.origins.size() - first_pixel) * filters_);
    float* factors = factors_[row.thread].data();
    int32_t* elements = elements_[row.thread].data();
    const size_t count = simd::find_non_zeros(gradient, 1, factors, elements);

    const std::span lengths = lengths_[row.thread];
    std::ranges::fill(lengths, 0);
    auto* terms = terms_[row.thread].data();
    const uint8_t* winners = &winners_[row][first];
    const int32_t* windows = &pool_.origins[first_pixel];
    const int32_t* cells = pool_.cells.data();
    const int32_t* patches = patches_.origins().data();
    const size_t filters = filters_;
    const size_t stride = list_stride();
    const uint64_t reciprocal = (uint64_t{1} << 48) / filters + 1;  // Dividing would take longer than all the rest.
    for (size_t term = 0; term < count; ++term) {
      const size_t element = elements[term];
      const size_t pixel = element * reciprocal >> 48;
      const size_t filter = element - pixel * filters;
      terms[filter * stride + lengths[filter]++] = {factors[term], patches[windows[pixel] + cells[winners[element]]]};
    }
    return {terms, stride, lengths};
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
  Scratch<int32_t> elements_;
  Scratch<simd::TermLists::Term> terms_;
  Scratch<uint32_t> lengths_;
};

/// A first layer's patches are too narrow to fill a vector, so there a dense product over all cells is quicker.
RowKernel bind_narrow_kernel_gradient(const ops::ConvolveGradient& op, const ops::Window& pool,
                                      const Bindings& bindings) {
  constexpr size_t block = 64;
  const auto patches = std::make_shared<Patches>(op.window);
  const size_t filters = op.filters;
  const int cells = pool.size.area();
  const Grid grid = grid_over_input(pool, pool.input.width, 1);
  std::vector<int32_t> origins;
  for (const int32_t window : grid.origins) {
    for (const int32_t cell : grid.cells) origins.push_back(patches->origins()[window + cell]);
  }
  const auto sums = std::make_shared<Scratch<>>(patches->elements().size() * filters);
  return {.run =
              [=, pixels = grid.origins.size(), kernel_rows = multiples(patches->elements().size(), op.filters),
               unpooled = std::make_shared<Scratch<>>(block * cells * filters), inputs = Rows(bindings, op.input),
               gradients = Rows(bindings, op.output_gradient), winners = Rows<uint8_t>(bindings, op.winners)](Row row) {
                const float* image = patches->pad(inputs[row], row.thread);
                float* gradient = (*unpooled)[row.thread].data();
                for (size_t first = 0; first < pixels; first += block) {
                  const size_t count = std::min(block, pixels - first);
                  simd::unpool(gradients[row].subspan(first * filters, count * filters), &winners[row][first * filters],
                               filters, cells, gradient);
                  simd::multiply({image, patches->elements(), std::span(origins).subspan(first * cells, count * cells),
                                  gradient, filters, filters, (*sums)[row.thread].data(), kernel_rows, true});
                }
              },
          .after = [sums, total = bindings.address(op.kernel_gradient)] { collect(*sums, total); }};
}

}  // namespace

RowKernel bind_pooled_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const ops::Window& pool = op.pool.value();
  const bool is_narrow = op.input_gradient == ops::none && op.window.size.width * op.window.channels < 16;
  if (is_narrow && pool.size.area() <= 9 && pool.padded() == pool.input)
    return bind_narrow_kernel_gradient(op, pool, bindings);
  const auto kernel = std::make_shared<const PooledGradient>(op, pool, bindings);
  return {[=](Row row) { kernel->run(row); }, [=] { kernel->before(); }, [=] { kernel->after(); }};
}

}  // namespace raylite::cpu
