#pragma once

#include <tuple>

/// Lets a struct travel as the msgpack array of the listed members, without msgpack's headers where it is declared.
#define RAYLITE_FIELDS(...)                            \
  auto wire_fields() { return std::tie(__VA_ARGS__); } \
  auto wire_fields() const { return std::tie(__VA_ARGS__); }
