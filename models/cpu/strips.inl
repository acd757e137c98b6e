// Included once for each instruction set, inside its namespace.

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using WholeTag = hn::RebindToSigned<Tag>;
using Vector = hn::Vec<Tag>;
using WholeVector = hn::Vec<WholeTag>;
constexpr Tag tag;
constexpr WholeTag whole;
constexpr size_t lanes = hn::MaxLanes(tag);
constexpr size_t registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

#define RAYLITE_UNROLLED HWY_ATTR __attribute__((always_inline))

/// A loop whose index is a constant. Otherwise an array of sums beside a masked load stays out of the registers.
template <size_t Count>
HWY_INLINE void repeat(const auto& body) {
  if constexpr (Count > 0) {
    repeat<Count - 1>(body);
    body(std::integral_constant<size_t, Count - 1>());
  }
}

/// Stores fewer lanes than the vector has: a half, a quarter and so on, by the bits of `count`.
template <class Part>
HWY_INLINE void store_first([[maybe_unused]] Part part, [[maybe_unused]] hn::Vec<Part> value,
                            [[maybe_unused]] size_t count, [[maybe_unused]] float* at) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr size_t size = hn::MaxLanes(Part()) / 2; size > 0) {
    const hn::Half<Part> half;
    auto rest = hn::LowerHalf(half, value);
    if ((count & size) != 0) {
      hn::StoreU(rest, half, at);
      rest = hn::UpperHalf(half, value);
    }
    store_first(half, rest, count, at + (count & size));
  }
#endif
}

/// `Count` vectors of columns, of which the last may be short. So no kernel needs padding or touches memory past a
/// row's end. Its functions take the start of a row, and which of the vectors is meant.
template <size_t Count, bool IsShort>
struct Strip {
  static constexpr size_t count = Count;
  static constexpr bool has_masks = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

  size_t column;
  size_t last_lanes = lanes;
  hn::Mask<Tag> mask = hn::FirstN(tag, last_lanes);

  HWY_INLINE Vector load(const float* row, size_t v = 0) const {
    const float* at = row + column + v * lanes;
    if (!IsShort || v + 1 < Count) return hn::LoadU(tag, at);
    if constexpr (has_masks) return hn::MaskedLoad(mask, tag, at);
    float copy[lanes]{};
    std::copy_n(at, last_lanes, copy);
    return hn::LoadU(tag, copy);
  }

  HWY_INLINE void store(Vector value, float* row, size_t v = 0) const {
    float* at = row + column + v * lanes;
    if (!IsShort || v + 1 < Count) return hn::StoreU(value, tag, at);
    if constexpr (HWY_TARGET == HWY_AVX3) return hn::BlendedStore(value, mask, tag, at);
    store_first(tag, value, last_lanes, at);  // AVX2's masked store is slow on AMD's cores.
  }

  HWY_INLINE Vector finish(Vector value, const Epilogue& epilogue, size_t v = 0) const {
    if (epilogue.bias != nullptr) value = hn::Add(value, load(epilogue.bias, v));
    if (!epilogue.relu) return value;
    const auto ceiling = hn::Set(tag, epilogue.ceiling);  // Comparisons keep a NaN, where Min and Max may not.
    return hn::IfThenZeroElse(hn::Lt(value, hn::Zero(tag)), hn::IfThenElse(hn::Gt(value, ceiling), ceiling, value));
  }

  // These two are for a strip of one vector.
  HWY_INLINE WholeVector load_bytes(const uint8_t* row) const {
    const hn::Rebind<uint8_t, Tag> bytes;
    uint8_t copy[lanes]{};
    if (IsShort) std::copy_n(row + column, last_lanes, copy);
    return hn::PromoteTo(whole, hn::LoadU(bytes, IsShort ? copy : row + column));
  }
  HWY_INLINE void store_bytes(WholeVector value, uint8_t* row) const {
    const hn::Rebind<uint8_t, Tag> bytes;
    uint8_t copy[lanes];
    hn::StoreU(hn::DemoteTo(bytes, value), bytes, IsShort ? copy : row + column);
    if (IsShort) std::copy_n(copy, last_lanes, row + column);
  }
};

/// The `rest` of a row, which is no more than `Most` vectors.
template <size_t Most>
HWY_INLINE void last_strip(size_t column, size_t rest, const auto& body) {
  if constexpr (Most > 1) {
    if (rest <= (Most - 1) * lanes) return last_strip<Most - 1>(column, rest, body);
  }
  rest == Most* lanes ? body(Strip<Most, false>{column}) : body(Strip<Most, true>{column, rest % lanes});
}

/// Covers `width` columns with calls of `body(strip)`, in strips of `Most` vectors while they fit.
template <size_t Most>
HWY_INLINE void for_each_strip(size_t width, const auto& body) {
  for (size_t column = 0; column < width; column += Most * lanes)
    last_strip<Most>(column, std::min(width - column, Most * lanes), body);
}
