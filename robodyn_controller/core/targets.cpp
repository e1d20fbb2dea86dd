#include "core/targets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace robodyn_controller {
namespace {

constexpr double kShortestPhase = 1e-3;
// In rad/s. joint_trajectory_controller allows a last point 1.2e-7.
constexpr double kNoSpeed = 1e-6;
// A preceding controller with a lower rate repeats a moving reference, but not for this long.
constexpr double kLongestRepeat = 0.05;
// In rad/s. From less than this, the PD term alone stops the arm within a few mrad.
constexpr double kHaltSpeed = 0.2;
// A step is along the path if it strays by less than this many rad, plus this share of its length.
constexpr double kPathTolerance = 1e-6;
constexpr double kPathShare = 0.01;

double zero_if_absent(double rate) {
  return std::isnan(rate) ? 0.0 : rate;
}

}  // namespace

void Brake::begin(const Motion& from, double pulse, double ramp) {
  std::copy(from.begin(), from.end(), start_.begin());
  pulse_ = std::max(pulse, kShortestPhase);
  ramp_ = std::max(ramp, kShortestPhase);
  duration_ = pulse > 0.0 ? pulse_ + ramp_ : 0.0;
  time_ = 0.0;
  advance(0.0);
}

void Brake::advance(double elapsed) {
  time_ = std::min(time_ + elapsed, duration_);
  if (is_at_rest()) {
    unit_ = {0.5 * duration_, 0.0, 0.0};
    return;
  }
  // The jerk steps at the trapezoid's corners. The fourth corner is the end.
  unit_ = {time_, 1.0, 0.0};
  for (const auto& [corner, sign] : {std::pair{0.0, -1.0}, {ramp_, 1.0}, {pulse_, 1.0}}) {
    const double since = std::max(time_ - corner, 0.0);
    const double gained = sign * since / (pulse_ * ramp_);
    unit_.acceleration += gained;
    unit_.velocity += gained * since / 2.0;
    unit_.position += gained * since * since / 6.0;
  }
}

JointMotion Brake::target(std::size_t joint) const {
  const double speed = start_[joint].velocity;
  return {start_[joint].position + speed * unit_.position, speed * unit_.velocity,
          speed * unit_.acceleration};
}

void Reference::take(const Motion& written, double elapsed) {
  const bool is_first = !is_valid_;
  bool has_moved = false;
  const bool was_fast = !is_first && speed_ > kHaltSpeed;
  const bool is_on_path = was_fast && leads_to(written);
  speed_ = 0.0;
  is_valid_ = true;
  for (std::size_t i = 0; i < motion_.size(); ++i) {
    JointMotion& joint = motion_[i];
    has_moved = has_moved || written[i].position != joint.position;
    joint = {written[i].position, zero_if_absent(written[i].velocity),
             zero_if_absent(written[i].acceleration)};
    if (std::abs(joint.velocity) > kNoSpeed) speed_ = std::max(speed_, std::abs(joint.velocity));
    is_valid_ = is_valid_ && is_usable(joint.position) && is_usable(joint.velocity) &&
                is_usable(joint.acceleration);
  }
  unchanged_for_ = has_moved || is_first ? 0.0 : unchanged_for_ + elapsed;
  was_still_ = is_still_ && !is_first;
  is_still_ =
      (!has_speed() && (is_first || was_fast || !has_moved)) || unchanged_for_ > kLongestRepeat;
  halt_ = Halt::kNone;
  if (is_still_) {
    for (JointMotion& joint : motion_) joint = {joint.position, 0.0, 0.0};
    speed_ = 0.0;
    if (was_fast) halt_ = is_on_path ? Halt::kArrival : Halt::kCancel;
  }
}

/// Whether the written positions lie ahead along the last velocity, which must not be zero.
bool Reference::leads_to(const Motion& written) const {
  double along = 0.0;
  double square = 0.0;
  for (std::size_t i = 0; i < motion_.size(); ++i) {
    along += (written[i].position - motion_[i].position) * motion_[i].velocity;
    square += motion_[i].velocity * motion_[i].velocity;
  }
  const double time = std::max(along / square, 0.0);
  for (std::size_t i = 0; i < motion_.size(); ++i) {
    const double stray = written[i].position - motion_[i].position - time * motion_[i].velocity;
    if (std::abs(stray) > kPathTolerance + kPathShare * time * speed_) return false;
  }
  return true;
}

}  // namespace robodyn_controller
