#include "core/readings.hpp"

#include <algorithm>
#include <cmath>

namespace robodyn_controller {
namespace {

// From one sample to the next, in rad and rad/s. A true jump costs only one cycle's delay.
constexpr double kPositionJump = 0.02;
constexpr double kVelocityJump = 1.0;
// In seconds. A joint that tells nothing new for no longer than this is extrapolated.
constexpr double kLongestGap = 0.01;
// In seconds. It smooths the steps of an encoder, in a velocity that is taken from positions.
constexpr double kSmoothing = 0.002;

}  // namespace

void Readings::reset(const Motion& measured) {
  for (std::size_t i = 0; i < motion_.size(); ++i) {
    motion_[i] = {measured[i].position, measured[i].velocity};
    steady_[i] = {measured[i].position, 0.0};
    joints_[i] = {measured[i].velocity};
  }
  first_faulty_.reset();
}

void Readings::take(const Motion& measured, double elapsed) {
  first_faulty_.reset();
  for (std::size_t i = 0; i < motion_.size(); ++i) {
    if (!first_faulty_ && !is_measured(measured[i])) first_faulty_ = i;
    const double before = motion_[i].velocity;
    motion_[i] = believed(i, measured[i], elapsed);
    // While a sample is in doubt, it may be the earlier one that was wrong.
    const bool is_reported = joints_[i].was_passed_over && is_usable(measured[i].velocity);
    const double velocity = is_reported ? measured[i].velocity : motion_[i].velocity;
    const double agreed = std::clamp(velocity, std::min(before, 0.0), std::max(before, 0.0));
    steady_[i] = {motion_[i].position, agreed};
  }
}

bool Readings::is_lost(std::size_t joint) const {
  return joints_[joint].missing_for > kLongestGap;
}

JointMotion Readings::believed(std::size_t joint, JointMotion sample, double elapsed) {
  const JointMotion& last = motion_[joint];
  Trust& trust = joints_[joint];
  const bool was_lost = is_lost(joint);
  const double expected = last.velocity * elapsed;
  const JointMotion predicted{last.position + std::clamp(expected, -kPositionJump, kPositionJump),
                              last.velocity};
  trust.leap = 0.0;
  // A velocity that never changes may be left over, and adding it up would drive the joint away.
  const bool is_live = is_usable(sample.velocity) && sample.velocity != trust.reported_velocity;
  if (is_usable(sample.velocity)) trust.reported_velocity = sample.velocity;
  if (!is_usable(sample.position) && is_live) sample.position = predicted.position;
  if (!is_usable(sample.position)) {
    trust.missing_for += elapsed;
    return is_lost(joint) ? JointMotion{last.position, 0.0} : predicted;
  }
  trust.missing_for = 0.0;

  const double moved = sample.position - last.position;
  const double leap = std::min(std::abs(moved), std::abs(moved - expected));
  bool has_jumped = leap > kPositionJump;
  if (is_usable(sample.velocity)) {
    has_jumped = has_jumped || std::abs(sample.velocity - last.velocity) > kVelocityJump;
  } else if (was_lost || has_jumped) {
    sample.velocity = 0.0;
  } else {
    sample.velocity = (moved + kSmoothing * last.velocity) / (elapsed + kSmoothing);
  }
  trust.was_passed_over = has_jumped && !trust.was_passed_over;
  if (trust.was_passed_over) return predicted;
  trust.leap = leap;
  return {sample.position, sample.velocity};
}

}  // namespace robodyn_controller
