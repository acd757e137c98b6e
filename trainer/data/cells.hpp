#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trainer/data/rows.hpp"

/// What a cell's text means.
namespace raylite::data {

enum class DecimalMark : uint8_t { point, comma };

/// Empty, or one of the usual words for that.
bool is_missing(std::string_view cell);

/// With a stated mark, the other may group thousands. Without, the row says which marks there may be.
std::optional<double> number_in(std::string_view cell, const Row& row, std::optional<DecimalMark> mark);

/// Such as "1,234", "12%" and "$5", which must not be taken for categories unasked.
bool resembles_number(std::string_view cell);

/// Such as "0.5", but not "1.234", which may be over a thousand.
bool has_decimal_point(std::string_view cell);

/// "3" for "3.0", which is how pandas writes whole numbers in a column with gaps.
std::string_view category_in(std::string_view cell);

/// Calls `take` with each category of a list.
void for_each_value(std::string_view cell, std::string_view separator,
                    const std::function<void(std::string_view)>& take);

}  // namespace raylite::data
