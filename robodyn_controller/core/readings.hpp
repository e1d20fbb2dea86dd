#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/motion.hpp"

namespace robodyn_controller {

/// What the hardware reports, less the samples that cannot be true.
///
/// A sample that jumps is passed over, and believed if the next one is as far off. A velocity that
/// is not finite is replaced by the change of the position, and such a position by the sum of the
/// velocities.
class Readings {
 public:
  explicit Readings(std::size_t count) : motion_(count), steady_(count), joints_(count) {}

  /// Start from a sample that is finite.
  void reset(const Motion& measured);
  /// Take this cycle's sample.
  void take(const Motion& measured, double elapsed);

  /// Each joint as measured, or at rest where it was last measured.
  const Motion& motion() const { return motion_; }
  /// The same, with the part of the velocity on which the last two samples agree.
  const Motion& steady() const { return steady_; }
  /// The first joint whose position or velocity is not finite.
  std::optional<std::size_t> first_faulty() const { return first_faulty_; }
  /// Whether the joint has told nothing of its position for too long to extrapolate it.
  bool is_lost(std::size_t joint) const;
  /// How far the position has just moved beyond what its velocity explains.
  double leap(std::size_t joint) const { return joints_[joint].leap; }

 private:
  struct Trust {
    double reported_velocity = 0.0;
    double missing_for = 0.0;
    bool was_passed_over = false;
    double leap = 0.0;
  };

  JointMotion believed(std::size_t joint, JointMotion sample, double elapsed);

  Motion motion_;
  Motion steady_;
  std::vector<Trust> joints_;
  std::optional<std::size_t> first_faulty_;
};

/// Whether a sample's position and velocity are both usable.
inline bool is_measured(const JointMotion& joint) {
  return is_usable(joint.position) && is_usable(joint.velocity);
}

}  // namespace robodyn_controller
