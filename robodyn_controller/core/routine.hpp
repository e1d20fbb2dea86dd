#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace robodyn_controller {

/// A function that was traced in Python.
///
/// It is a list of steps on an array of slots: the inputs, the constants, and then one slot for
/// each step's result. A step reads only earlier slots, so there is no loop and no branch.
struct Routine {
  /// The rows of robodyn_ros/kernels/operations.py.
  enum class Operation : std::uint32_t {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kNegate,
    kSin,
    kCos,
    kTanh,
    kSqrt,
    kExp,
    kLog,
    kReciprocal,
    kMinimum,
    kSelect,
  };

  /// One operation, and the slots of its operands. Those that it does not take are zero.
  struct Step {
    Operation operation;
    std::uint32_t first;
    std::uint32_t second;
    std::uint32_t third;
  };

  /// Run the steps without allocating, and return whether all the outputs are finite.
  bool run();
  double output(std::size_t index) const { return slots[output_slots[index]]; }

  std::vector<double> slots;
  std::vector<Step> steps;
  std::vector<std::uint32_t> output_slots;
};

}  // namespace robodyn_controller
