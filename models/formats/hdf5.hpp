#pragma once

#include <cstdint>

#include "models/shape.hpp"

namespace raylite {

/// An HDF5 file in memory. Paths start with a slash.
class Hdf5 {
 public:
  static bool recognizes(std::string_view bytes) { return bytes.starts_with("\x89HDF"); }

  /// Each tensor's name is its path.
  static std::string write(const std::vector<Tensor>& tensors);

  explicit Hdf5(std::string_view bytes);
  Hdf5(const Hdf5&) = delete;
  Hdf5& operator=(const Hdf5&) = delete;
  ~Hdf5();

  /// The paths of all arrays.
  const std::vector<std::string>& datasets() const { return datasets_; }
  Tensor read(const std::string& path) const;

  /// Empty if there is no such attribute.
  std::vector<std::string> texts(const std::string& path, const std::string& attribute) const;

 private:
  int64_t file_;
  std::vector<std::string> datasets_;
};

}  // namespace raylite
