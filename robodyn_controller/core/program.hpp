#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/motion.hpp"

namespace robodyn_controller {

/// A program is refused. `what()` says why.
class ProgramError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The guards of one joint. Units are rad, N·m and seconds, or m and N on a sliding joint.
struct JointLimits {
  std::string name;
  bool is_continuous = false;
  double lower = 0.0;
  double upper = 0.0;
  double effort = 0.0;
  double effort_rate = 0.0;
  double speed = 0.0;
  double tracking_error = 0.0;
  /// How far from the joint a reference may be when it is taken up.
  double start_tolerance = 0.0;
  /// What the hardware is sent for each N·m.
  double scale = 1.0;

  /// `to - from`, the short way round on a continuous joint.
  double difference(double to, double from) const;
};

/// What the control law gives for one joint.
struct LawOutput {
  double feedforward = 0.0;
  double feedback = 0.0;
  /// The gains behind `feedback`, for a drive that closes the loop itself.
  double kp = 0.0;
  double kd = 0.0;
};

/// A control law that was traced in Python, with its joints' guards.
///
/// The law is a list of steps on an array of slots: the inputs, the constants, and then one slot
/// for each step's result. A step reads only earlier slots, so there is no loop and no branch.
/// robodyn_ros/codegen/controller_program.py writes the text, and describes it.
class Program {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{16} << 20U;

  /// Read and check a whole program. Throws ProgramError.
  static Program parse(std::string_view text);

  /// Run the law without allocating, and return whether all of its results are finite.
  /// Each argument has an entry for each joint.
  bool evaluate(const Motion& measured, const Motion& target, bool is_floating,
                std::vector<LawOutput>& outputs);

  /// Keep the memory that the last `evaluate` gave, such as that of the gears' friction, and let
  /// the next ones advance it by `step` seconds. Call it only if those results were finite.
  void remember(double step);
  /// Clear the memory, as it is after `parse`.
  void forget();

  /// Empty until a program has been parsed.
  const std::vector<JointLimits>& joints() const { return joints_; }
  /// Whether the feedforward holds the arm's weight.
  bool has_gravity() const { return has_gravity_; }
  /// Whether the safe output is zero. Otherwise it is the feedforward at rest.
  bool is_zero_safe() const { return is_zero_safe_; }
  /// The text's checksum, by which the node knows its own program.
  std::uint32_t checksum() const { return checksum_; }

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

 private:
  std::vector<JointLimits> joints_;
  std::vector<Step> steps_;
  std::vector<double> slots_;
  std::vector<std::uint32_t> output_slots_;
  std::size_t memory_size_ = 0;
  bool has_gravity_ = false;
  bool is_zero_safe_ = false;
  std::uint32_t checksum_ = 0;
};

/// The CRC-32 of zlib.
std::uint32_t crc32(std::string_view bytes);

}  // namespace robodyn_controller
