#include "models/cpu/winograd.hpp"

#include <algorithm>
#include <utility>

#include "models/cpu/patches.hpp"

namespace raylite::cpu::winograd {
namespace {

constexpr int tile_side = 4;
constexpr size_t positions = 36;

int tiles_along(int length) { return (length + tile_side - 1) / tile_side; }
int tiles_in(Extent size) { return tiles_along(size.height) * tiles_along(size.width); }

/// Whether the transformed kernel cannot stay in the second-level cache.
bool is_large(const ops::Window& window, int filters) { return int64_t{window.channels} * filters > 64 * 64; }

/// For each position, a matrix with a row for each tile or channel.
class Transformed {
 public:
  Transformed(size_t rows, int columns, int threads = thread_count())
      : stride((rows * columns + 15) / 16 * 16 | 16),  // A power of two would put all 36 in one set of the cache.
        row_starts(multiples(rows, columns)),
        memory_(positions * stride, threads) {}

  float* at(int thread, size_t row = 0) const { return &memory_[thread][row_starts[row]]; }
  const Scratch<>& memory() const { return memory_; }

  size_t stride;
  std::vector<int32_t> row_starts;

 private:
  Scratch<> memory_;
};

/// The addresses of the pixels in a square, or `outside` for those beyond the image.
template <int Side, class T>
std::array<T*, size_t{Side} * Side> square(T* image, const ops::Box& box, Extent corner, T* outside) {
  std::array<T*, size_t{Side} * Side> pixels;
  const bool is_inside = box.pixels.contains(corner.height, corner.width) &&
                         box.pixels.contains(corner.height + Side - 1, corner.width + Side - 1);
  for (int y = 0; y < Side; ++y) {
    for (int x = 0; x < Side; ++x) {
      pixels[y * Side + x] = is_inside || box.pixels.contains(corner.height + y, corner.width + x)
                                 ? image + box.index(corner.height + y, corner.width + x, 0)
                                 : outside;
    }
  }
  return pixels;
}

/// Gathers the transformed patches of a block of tiles: enough to reuse the kernel, few enough to stay in cache.
class Tiles {
 public:
  Tiles(const ops::Window& window, int filters, size_t block)
      : patches(block, window.channels),
        channels(multiples(window.channels, 1)),
        output{window.output, filters},
        window_(window),
        block_(block),
        zeros_(std::max(window.channels, filters), 1),
        counts_(1) {}

  /// Calls `take(place in the block, corner of the output)` for each of an image's tiles, and `use()` for each full
  /// block.
  void add(const float* image, int thread, const auto& take, const auto& use) const {
    for (int y = 0; y < window_.output.height; y += tile_side) {
      for (int x = 0; x < window_.output.width; x += tile_side) {
        const size_t place = counts_[thread][0]++;
        const auto patch = square<6>(image, {window_.input, window_.channels},
                                     {y - window_.padding.height, x - window_.padding.width}, zeros());
        simd::winograd_input(patch, channels.size(), patches.at(thread, place), patches.stride);
        take(place, Extent(y, x));
        if (place + 1 == block_) use();
      }
    }
  }

  /// Where the block's tiles are in `patches`. The next block starts.
  simd::Offsets end_block(int thread) const {
    return std::span(patches.row_starts).first(std::exchange(counts_[thread][0], 0));
  }

  const float* zeros() const { return zeros_[0].data(); }

  Transformed patches;
  std::vector<int32_t> channels;
  ops::Box output;

 private:
  ops::Window window_;
  size_t block_;
  Scratch<> zeros_;
  Scratch<size_t> counts_;
};

class Convolution {
 public:
  Convolution(const ops::Window& window, int filters, simd::Epilogue epilogue, size_t block)
      : filters_(filters),
        epilogue_(epilogue),
        tiles_(window, filters, block),
        kernel_(window.channels, filters, 1),
        products_(block, filters),
        targets_(block),
        discarded_(filters) {}

  void set_kernel(const float* kernel) const {
    simd::winograd_kernel(kernel, tiles_.channels.size() * filters_, kernel_.at(0), kernel_.stride);
  }

  void add(const float* image, float* output, int thread) const {
    const auto take = [&](size_t place, Extent corner) {
      targets_[thread][place] = square<tile_side>(output, tiles_.output, corner, discarded_[thread].data());
    };
    tiles_.add(image, thread, take, [&] { flush(thread); });
  }

  void flush(int thread) const {
    const simd::Offsets tiles = tiles_.end_block(thread);
    if (tiles.empty()) return;
    simd::multiply_each({tiles_.patches.at(thread), tiles, tiles_.channels, kernel_.at(0), filters_, filters_,
                         products_.at(thread), products_.row_starts},
                        positions, {tiles_.patches.stride, kernel_.stride, products_.stride});
    for (size_t place = 0; place < tiles.size(); ++place)
      simd::winograd_output(products_.at(thread, place), products_.stride, filters_, epilogue_,
                            targets_[thread][place]);
  }

 private:
  size_t filters_;
  simd::Epilogue epilogue_;
  Tiles tiles_;
  Transformed kernel_;
  Transformed products_;
  Scratch<std::array<float*, 16>> targets_;
  Scratch<> discarded_;
};

/// At each position, the transformed kernel's gradient is the patches' transpose times the tiles' gradients.
class KernelGradient {
 public:
  KernelGradient(const ops::Window& window, int filters, size_t block)
      : filters_(filters),
        tiles_(window, filters, block),
        gradients_(block, filters),
        sums_(window.channels, filters) {}

  void add(const float* image, const float* gradient, int thread) const {
    const auto take = [&](size_t place, Extent corner) {
      simd::winograd_output_gradient(square<tile_side>(gradient, tiles_.output, corner, tiles_.zeros()), filters_,
                                     gradients_.at(thread, place), gradients_.stride);
    };
    tiles_.add(image, thread, take, [&] { flush(thread); });
  }

  void flush(int thread) const {
    const simd::Offsets tiles = tiles_.end_block(thread);
    if (tiles.empty()) return;
    simd::multiply_each({tiles_.patches.at(thread), tiles_.channels, tiles, gradients_.at(thread), filters_, filters_,
                         sums_.at(thread), sums_.row_starts, true},
                        positions, {tiles_.patches.stride, gradients_.stride, sums_.stride});
  }

  void write(float* kernel_gradient) const {
    const std::span total = sums_.memory()[0];
    for (int thread = 1; thread < thread_count(); ++thread) {
      for (float* sum = total.data(); float& part : sums_.memory()[thread]) *sum++ += std::exchange(part, 0.0F);
    }
    simd::winograd_kernel_gradient(total.data(), sums_.stride, tiles_.channels.size() * filters_, kernel_gradient);
    std::ranges::fill(total, 0.0F);
  }

 private:
  size_t filters_;
  Tiles tiles_;
  Transformed gradients_;
  Transformed sums_;
};

}  // namespace

bool suits(const ops::Window& window, int filters) {
  return window.size == 3 && window.strides == 1 && window.dilation == 1 && std::min(window.channels, filters) >= 8 &&
         window.output.area() >= 6 * tiles_in(window.output);
}

bool joins_images(const ops::Window& window, int filters) {
  return tiles_in(window.output) < (is_large(window, filters) ? 192 : 12);
}

RowKernel bind_convolution(const ops::Window& window, int filters, std::function<const float*()> kernel,
                           simd::Epilogue epilogue, Rows<> inputs, Rows<> outputs) {
  const bool joins = joins_images(window, filters);
  const size_t block = is_large(window, filters) ? 48 : (filters >= 64 ? 12 : 16);  // Whole tiles of the product.
  const auto work = std::make_shared<const Convolution>(window, filters, epilogue, block);
  return {.run =
              [=](Row row) {
                work->add(inputs[row].data(), outputs[row].data(), row.thread);
                if (!joins) work->flush(row.thread);
              },
          .before = [work, kernel = std::move(kernel)] { work->set_kernel(kernel()); },
          .finish = [work](int thread) { work->flush(thread); }};
}

RowKernel bind_kernel_gradient(const ops::ConvolveGradient& op, const Bindings& bindings) {
  const auto work =
      std::make_shared<const KernelGradient>(op.window, op.filters, is_large(op.window, op.filters) ? 96 : 32);
  return {.run = [work, inputs = Rows(bindings, op.input), gradients = Rows(bindings, op.output_gradient)](
                     Row row) { work->add(inputs[row].data(), gradients[row].data(), row.thread); },
          .after = [work, result = bindings.address(op.kernel_gradient)] { work->write(result); },
          .finish = [work](int thread) { work->flush(thread); }};
}

}  // namespace raylite::cpu::winograd
