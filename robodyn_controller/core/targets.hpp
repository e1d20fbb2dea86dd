// The two sources of the motion that the control law is given.
#pragma once

#include <cstddef>
#include <vector>

#include "core/motion.hpp"

namespace robodyn_controller {

/// Comes to rest along a straight line in joint space, and then stays there.
///
/// The deceleration is a trapezoid in time: a pulse that would stop the arm, smoothed by a ramp.
class Brake {
 public:
  explicit Brake(std::size_t count) : start_(count) {}

  /// Start from a motion. The pulse and the ramp last this many seconds, and at least a
  /// millisecond.
  void begin(const Motion& from, double pulse, double ramp);
  /// Let `elapsed` seconds pass.
  void advance(double elapsed);
  /// Move one joint's whole path by a distance.
  void shift(std::size_t joint, double distance) { start_[joint].position += distance; }
  JointMotion target(std::size_t joint) const;
  /// How far a joint's target has moved since the start.
  double travel(std::size_t joint) const { return start_[joint].velocity * unit_.position; }
  bool is_at_rest() const { return time_ >= duration_; }

 private:
  Motion start_;
  /// The motion since the start, for a unit of starting velocity.
  JointMotion unit_;
  double pulse_ = 0.0;
  double ramp_ = 0.0;
  double duration_ = 0.0;
  double time_ = 0.0;
};

/// How a reference lost its speed within one cycle, which no arm can do.
enum class Halt {
  kNone,
  kArrival,  ///< on its own path, as at the end of a goal that has positions alone
  kCancel,   ///< off its path: joint_trajectory_controller steps to the measured pose
};

/// What the preceding controller writes, less the parts that cannot be true.
///
/// joint_trajectory_controller repeats a trajectory's last point for ever, with its acceleration,
/// and MoveIt's plans end at full deceleration. So a reference that stands still has no rates here.
class Reference {
 public:
  explicit Reference(std::size_t count) : motion_(count) {}

  /// Take this cycle's values. A velocity or acceleration that is NaN counts as zero.
  void take(const Motion& written, double elapsed);
  /// Forget the earlier cycles.
  void reset() { is_valid_ = false; }

  const Motion& motion() const { return motion_; }
  /// Whether every position is finite, and no rate is infinite or absurd.
  bool is_valid() const { return is_valid_; }
  /// Whether it stands still, or did so until this cycle. It is not in the middle of a move.
  bool is_departing_or_still() const { return is_still_ || was_still_; }
  bool is_still() const { return is_still_; }
  /// Whether any joint has a velocity.
  bool has_speed() const { return speed_ > 0.0; }
  Halt halt() const { return halt_; }

 private:
  bool leads_to(const Motion& written) const;

  Motion motion_;
  /// Of the fastest joint.
  double speed_ = 0.0;
  Halt halt_ = Halt::kNone;
  double unchanged_for_ = 0.0;
  bool is_valid_ = false;
  bool is_still_ = false;
  bool was_still_ = false;
};

}  // namespace robodyn_controller
