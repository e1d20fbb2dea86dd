#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace robodyn_controller {

/// What the arm is doing.
enum class Mode {
  kInactive,
  kFollowing,  ///< the preceding controller's reference
  kCommanded,  ///< by torques from a topic
  kBraking,
  kHolding,
  kFloating,
  kComplying,  ///< under a compliant law, such as hand-guiding
  kFault,      ///< the safe output
};

/// Why the arm is not being driven.
enum class Cause {
  kNone,
  kCommandTimeout,
  kNodeLost,
  kTrackingError,
  kSpeed,
  kCollision,
  kReferenceAway,
  kBadReference,
  kBadState,
  kBadTorque,
};

/// Whether the node's heartbeat arrives.
enum class NodeLink { kNeverHeard, kAlive, kLost };

/// The levels of a ROS diagnostic.
enum class Level : std::uint8_t { kOk, kWarning, kError };

/// What the real-time thread tells the others after each cycle.
struct Status {
  Mode mode = Mode::kInactive;
  bool is_chained = false;
  Cause cause = Cause::kNone;
  /// The joint at fault, for a cause that has one.
  std::size_t joint = 0;
  NodeLink node = NodeLink::kNeverHeard;
  /// The node's session whose commands are no longer taken, or zero.
  std::uint64_t stopped_session = 0;
  /// How often a guard or a timeout has taken the arm from its source.
  std::uint64_t stops = 0;
  std::uint64_t saturated_cycles = 0;
  /// Whether the reference is being kept inside a position limit.
  bool is_at_limit = false;
  /// The last command in N·m, before it was scaled.
  std::vector<double> torques;
  /// The pose at which it was computed.
  std::vector<double> positions;
};

const char* name_of(Mode mode);
const char* name_of(NodeLink node);
Level level_of(const Status& status);
/// One sentence for a log or a diagnostic.
std::string describe(const Status& status, const std::vector<std::string>& joints);

}  // namespace robodyn_controller
