#pragma once

#include "trainer/data/rows.hpp"

/// Finds a CSV file's separator and header. See rows.hpp.
namespace raylite::data {

std::vector<std::string> csv_columns(const fs::path& file, const RowFormat& format);
void for_each_csv_row(const fs::path& file, const RowFormat& format, const std::vector<std::string>& wanted,
                      const RowTaker& take);

}  // namespace raylite::data
