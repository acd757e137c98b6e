#pragma once

#include <string>

#include "base/error.hpp"

namespace raylite::data {

/// The server could not be reached, or does not have the file.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// Gives up within seconds where there is no network. Stops early if the server sends more than `max_bytes`.
std::string download(const std::string& url, size_t max_bytes);

}  // namespace raylite::data
