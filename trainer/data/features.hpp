#pragma once

#include <cmath>

#include "trainer/data/cells.hpp"

namespace raylite::data {

/// A feature that gives ids. It is crossed if it has `keys`, bucketized if it has `buckets` or `boundaries`, and
/// otherwise categorical.
struct Category {
  std::string name;
  std::optional<int> dim;
  std::optional<int> hash;
  std::vector<std::string> vocabulary;  ///< The id 0 is for all other values.
  std::optional<int> min_count;
  std::string separator;  ///< Makes it multi-hot.
  std::optional<int> buckets;
  std::vector<double> boundaries;
  std::vector<std::string> keys;

  bool is_bucketized() const { return buckets || !boundaries.empty(); }
  bool has_vocabulary() const { return !hash && !is_bucketized(); }
  /// Of its tables. The last bucket is for missing numbers.
  int rows() const {
    return hash.value_or(static_cast<int>(is_bucketized() ? boundaries.size() + 2 : vocabulary.size() + 1));
  }
  std::string table_name() const;
};

/// A job's [features].
struct Features {
  std::vector<std::string> numeric;
  std::vector<std::string> log;  ///< Numeric too, after sign(x) × log(1 + |x|).
  std::vector<Category> categorical, bucketized, crossed;

  bool empty() const {
    return numeric.empty() && log.empty() && categorical.empty() && bucketized.empty() && crossed.empty();
  }
};

/// The files of one split, and how to read them.
struct TableFiles {
  std::vector<fs::path> files;
  RowFormat format;
  std::string group;
  std::optional<DecimalMark> decimal;

  void for_each_row(const std::vector<std::string>& wanted, const RowTaker& take) const {
    data::for_each_row(files, format, wanted, take);
  }
};

/// From what the columns hold. It logs which it leaves out, and why.
Features infer_features(const TableFiles& table);

/// How rows become numbers and ids. It is learnt from the training data, and kept with the run.
struct Encoding {
  static constexpr int format_version = 1;

  struct Number {
    std::string name;
    bool is_log = false;
    double mean = 0;
    double deviation = 1;

    double scaled(double value) const { return is_log ? std::copysign(std::log1p(std::abs(value)), value) : value; }
  };

  std::vector<Number> numbers;
  std::vector<Category> categories;
  std::vector<std::string> negative, positive;  ///< The spellings of the two labels.

  /// With nothing learnt yet.
  static Encoding of(const Features& features);
  /// Fills in all that is open.
  void fit(const TableFiles& table);
  /// A table of its features.
  std::string describe() const;

  std::string to_json() const;
  static Encoding from_json(std::string_view text);
};

}  // namespace raylite::data
