// Included once for each instruction set, inside its namespace.

namespace hn = hwy::HWY_NAMESPACE;

template <size_t Count>
using Vectors = std::integral_constant<size_t, Count>;

/// Covers `width` columns with calls of `body(tag, Vectors<n>, first_column)`: strips of `Most` whole vectors while
/// they fit, then ever narrower ones. So no kernel needs padding or touches memory past a row's end.
template <size_t Most, size_t Lanes = 16, class Body>
HWY_INLINE void for_each_strip(size_t width, const Body& body, size_t column = 0) {
  const hn::CappedTag<float, Lanes> tag;
  constexpr size_t lanes = hn::MaxLanes(tag);
  for (; column + Most * lanes <= width; column += Most * lanes) body(tag, Vectors<Most>(), column);
  if constexpr (Most > 1) {
    if (column < width) for_each_strip<Most / 2, lanes>(width, body, column);
  } else if constexpr (lanes > 1) {
    if (column < width) for_each_strip<1, (lanes > 4 ? lanes / 2 : 1)>(width, body, column);
  }
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> finish(Tag tag, hn::Vec<Tag> value, const Epilogue& epilogue, size_t column) {
  if (epilogue.bias != nullptr) value = hn::Add(value, hn::LoadU(tag, epilogue.bias + column));
  return epilogue.relu ? hn::IfThenZeroElse(hn::Lt(value, hn::Zero(tag)), value) : value;
}
