#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace robodyn_controller {

/// One joint's motion, in rad or m and seconds. A measured one has no acceleration.
struct JointMotion {
  double position = 0.0;
  double velocity = 0.0;
  double acceleration = 0.0;
};

/// An entry for each joint, in the controller's order.
using Motion = std::vector<JointMotion>;

/// Whether a value is finite, and small enough that products of such values are too.
inline bool is_usable(double value) {
  return std::abs(value) <= 1e9;
}

}  // namespace robodyn_controller
