#pragma once

#include <map>
#include <string>

#include "base/wire/fields.hpp"

namespace raylite::scheduler {

/// What a node has, or an actor holds while it lives.
struct Resources {
  int cpus = 0;
  int gpus = 0;
  std::map<std::string, int> custom;
  RAYLITE_FIELDS(cpus, gpus, custom)

  Resources& operator+=(const Resources& other) { return add(other, 1); }
  Resources& operator-=(const Resources& other) { return add(other, -1); }

  /// How many times `demand` fits, counting no further than `most`.
  int room_for(const Resources& demand, int most) const;

  /// "2 cores, 1 GPU"
  std::string describe() const;

 private:
  Resources& add(const Resources& other, int sign);
};

}  // namespace raylite::scheduler
