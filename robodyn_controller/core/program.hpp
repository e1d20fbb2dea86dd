#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/motion.hpp"
#include "core/routine.hpp"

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

/// A law under which the arm gives way, as robodyn_ros/codegen/compliant.py describes it.
struct CompliantLaw {
  static constexpr std::size_t kMostRequest = 32;
  static constexpr std::size_t kMostMemory = 2048;

  /// Empty if the program has no such law.
  std::string name;
  std::size_t request_size = 0;
  std::size_t memory_size = 0;
  Routine routine;
};

/// The control laws that were traced in Python, with their joints' guards.
///
/// robodyn_ros/codegen/controller_program.py writes the text, and describes it.
class Program {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{16} << 20U;

  /// Read and check a whole program. Throws ProgramError.
  static Program parse(std::string_view text);

  /// Run the tracking law without allocating, and return whether all of its results are finite.
  /// Each argument has an entry for each joint.
  bool evaluate(const Motion& measured, const Motion& target, bool is_floating,
                std::vector<LawOutput>& outputs);

  /// Keep the memory that the last `evaluate` gave, such as that of the gears' friction, and let
  /// the next ones advance it by `step` seconds. Call it only if those results were finite.
  void remember(double step);
  /// Clear the memory, as it is after `parse`.
  void forget();

  CompliantLaw& compliant() { return compliant_; }
  const CompliantLaw& compliant() const { return compliant_; }
  /// Empty until a program has been parsed.
  const std::vector<JointLimits>& joints() const { return joints_; }
  /// Whether the feedforward holds the arm's weight.
  bool has_gravity() const { return has_gravity_; }
  /// Whether the safe output is zero. Otherwise it is the feedforward at rest.
  bool is_zero_safe() const { return is_zero_safe_; }
  /// The text's checksum, by which the node knows its own program.
  std::uint32_t checksum() const { return checksum_; }

 private:
  std::vector<JointLimits> joints_;
  Routine tracking_;
  CompliantLaw compliant_;
  std::size_t memory_size_ = 0;
  bool has_gravity_ = false;
  bool is_zero_safe_ = false;
  std::uint32_t checksum_ = 0;
};

/// The CRC-32 of zlib.
std::uint32_t crc32(std::string_view bytes);

}  // namespace robodyn_controller
