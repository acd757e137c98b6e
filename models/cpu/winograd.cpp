#include "models/cpu/winograd.hpp"

#include <algorithm>
#include <utility>

#include "models/cpu/patches.hpp"

namespace raylite::cpu::winograd {
namespace {

constexpr int patch_side = 6;
constexpr size_t positions = 36;

/// A dilated convolution is a plain one over each lattice of pixels that lie the dilation apart.
std::vector<int> tile_starts(int length, int kernel_side, int dilation) {
  std::vector<int> starts;
  for (int at = 0; at < length; ++at) {
    if (at / dilation % (patch_side + 1 - kernel_side) == 0) starts.push_back(at);
  }
  return starts;
}

std::vector<Extent> tile_corners(const ops::Window& window) {
  std::vector<Extent> corners;
  for (const int y : tile_starts(window.output.height, window.size.height, window.dilation.height)) {
    for (const int x : tile_starts(window.output.width, window.size.width, window.dilation.width))
      corners.emplace_back(y, x);
  }
  return corners;
}

/// Whether the transformed kernel cannot stay in the second-level cache.
bool is_large(const ops::Window& window, int filters) { return int64_t{window.channels} * filters > 64 * 64; }

/// For each position, a matrix with a row for each tile or channel. Rows are whole vectors, which load twice as fast.
class Transformed {
 public:
  Transformed(size_t rows, int columns, int threads = thread_count())
      : width(16 * vectors_in(columns)),
        stride(rows * width | 16),  // A power of two would put all 36 in one set of the cache.
        row_starts(multiples(rows, static_cast<int32_t>(width))),
        memory_(positions * stride, threads) {}

  float* at(int thread, size_t row = 0) const { return &memory_[thread][row_starts[row]]; }
  const Scratch<>& memory() const { return memory_; }

  size_t width;
  size_t stride;
  std::vector<int32_t> row_starts;

 private:
  Scratch<> memory_;
};

/// Finds the pixels of squares in images of one size.
template <size_t MostPixels>
class Squares {
 public:
  Squares(const ops::Box& box, int side, Extent step, Extent shift, const std::vector<Extent>& corners)
      : offsets_(corners.size()) {
    for (auto offsets = offsets_.begin(); const Extent corner : corners) {
      offsets->fill(-1);
      for (int pixel = 0; pixel < side * side; ++pixel) {
        const int y = corner.height - shift.height + pixel / side * step.height;
        const int x = corner.width - shift.width + pixel % side * step.width;
        if (box.pixels.contains(y, x)) (*offsets)[pixel] = static_cast<int32_t>(box.index(y, x, 0));
      }
      ++offsets;
    }
  }

  size_t size() const { return offsets_.size(); }

  /// Their addresses, or `outside` for those beyond the image.
  template <class T>
  std::array<T*, MostPixels> in(T* image, size_t square, T* outside) const {
    std::array<T*, MostPixels> pixels;
    std::ranges::transform(offsets_[square], pixels.begin(), [=](int32_t at) { return at < 0 ? outside : image + at; });
    return pixels;
  }

 private:
  std::vector<std::array<int32_t, MostPixels>> offsets_;
};

/// Gathers the transformed patches of a block of tiles: enough to reuse the kernel, few enough to stay in cache.
class Tiles {
 public:
  Tiles(const ops::Window& window, int filters, size_t block)
      : patches(block, window.channels),
        channels(multiples(window.channels, 1)),
        kernel_side(window.size.width),
        in_output({window.output, filters}, patch_side + 1 - kernel_side, window.dilation, 0, tile_corners(window)),
        in_input_({window.input, window.channels}, patch_side, window.dilation, window.padding, tile_corners(window)),
        block_(block),
        zeros_(std::max(window.channels, filters), 1),
        counts_(1) {}

  /// Calls `take(place in the block, tile)` for each of an image's tiles, and `use()` for each full block.
  void add(const float* image, int thread, const auto& take, const auto& use) const {
    for (size_t tile = 0; tile < in_input_.size(); ++tile) {
      const size_t place = counts_[thread][0]++;
      simd::winograd_input(in_input_.in(image, tile, zeros()), channels.size(),
                           {patches.at(thread, place), patches.stride});
      take(place, tile);
      if (place + 1 == block_) use();
    }
  }

  /// Where the block's tiles are in `patches`. The next block starts.
  simd::Offsets end_block(int thread) const {
    return std::span(patches.row_starts).first(std::exchange(counts_[thread][0], 0));
  }

  const float* zeros() const { return zeros_[0].data(); }

  Transformed patches;
  std::vector<int32_t> channels;
  int kernel_side;
  Squares<16> in_output;

 private:
  Squares<positions> in_input_;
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
    for (const size_t channel : tiles_.channels)
      simd::winograd_kernel(tiles_.kernel_side, {kernel + channel * filters_, tiles_.channels.size() * filters_},
                            filters_, {kernel_.at(0, channel), kernel_.stride});
  }

  void add(const float* image, float* output, int thread) const {
    const auto take = [&](size_t place, size_t tile) {
      targets_[thread][place] = tiles_.in_output.in(output, tile, discarded_[thread].data());
    };
    tiles_.add(image, thread, take, [&] { flush(thread); });
  }

  void flush(int thread) const {
    const simd::Offsets tiles = tiles_.end_block(thread);
    if (tiles.empty()) return;
    simd::multiply_each({tiles_.patches.at(thread), tiles, tiles_.channels, kernel_.at(0), kernel_.width, kernel_.width,
                         products_.at(thread), products_.row_starts},
                        positions, {tiles_.patches.stride, kernel_.stride, products_.stride});
    for (size_t place = 0; place < tiles.size(); ++place)
      simd::winograd_output(tiles_.kernel_side, {products_.at(thread, place), products_.stride}, filters_, epilogue_,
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
    const auto take = [&](size_t place, size_t tile) {
      simd::winograd_output_gradient(tiles_.kernel_side, tiles_.in_output.in(gradient, tile, tiles_.zeros()), filters_,
                                     {gradients_.at(thread, place), gradients_.stride});
    };
    tiles_.add(image, thread, take, [&] { flush(thread); });
  }

  void flush(int thread) const {
    const simd::Offsets tiles = tiles_.end_block(thread);
    if (tiles.empty()) return;
    simd::multiply_each({tiles_.patches.at(thread), tiles_.channels, tiles, gradients_.at(thread), sums_.width,
                         sums_.width, sums_.at(thread), sums_.row_starts, true},
                        positions, {tiles_.patches.stride, gradients_.stride, sums_.stride});
  }

  void write(float* kernel_gradient) const {
    const std::span total = sums_.memory()[0];
    for (int thread = 1; thread < thread_count(); ++thread) {
      for (float* sum = total.data(); float& part : sums_.memory()[thread]) *sum++ += std::exchange(part, 0.0F);
    }
    for (const size_t channel : tiles_.channels)
      simd::winograd_kernel_gradient(tiles_.kernel_side, {sums_.at(0, channel), sums_.stride}, filters_,
                                     {kernel_gradient + channel * filters_, tiles_.channels.size() * filters_});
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
  if ((window.size != 3 && window.size != 5) || window.strides != 1) return false;
  // In the time of one vector's multiplication, as measured. The transforms mostly wait for the cache.
  constexpr int64_t input_transform = 620;
  constexpr int64_t output_transform = 300;
  const int64_t products = 40 * (window.channels + int64_t{10});  // For a vector of filters, with starting and storing.
  const int64_t each_tile =
      input_transform * vectors_in(window.channels) + (products + output_transform) * vectors_in(filters);
  return each_tile * std::ssize(tile_corners(window)) <
         vectors_in(filters) * window.channels * window.size.area() * window.output.area();
}

bool joins_images(const ops::Window& window, int filters) {
  return std::ssize(tile_corners(window)) < (is_large(window, filters) ? 192 : 12);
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
