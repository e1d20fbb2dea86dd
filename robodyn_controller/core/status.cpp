#include "core/status.hpp"

#include <array>

namespace robodyn_controller {
namespace {

std::string describe_cause(Cause cause, const std::string& joint) {
  switch (cause) {
    case Cause::kNone:
      break;
    case Cause::kCommandTimeout:
      return ": no command came within command_timeout";
    case Cause::kNodeLost:
      return ": no heartbeat came within heartbeat_timeout";
    case Cause::kTrackingError:
      return ": the tracking error of '" + joint + "' was too large";
    case Cause::kSpeed:
      return ": '" + joint + "' was too fast";
    case Cause::kCollision:
      return ": the node reported a collision";
    case Cause::kReferenceAway:
      return ": the reference has yet to rest near the arm";
    case Cause::kBadReference:
      return ": the reference was not finite";
    case Cause::kBadState:
      return ": the state of '" + joint + "' was not finite";
    case Cause::kBadTorque:
      return ": the program's torque was not finite";
  }
  return "";
}

}  // namespace

const char* name_of(Mode mode) {
  constexpr std::array kNames{"inactive", "following", "commanded", "braking",
                              "holding",  "floating",  "complying", "fault"};
  return kNames.at(static_cast<std::size_t>(mode));
}

const char* name_of(NodeLink node) {
  constexpr std::array kNames{"never heard", "alive", "lost"};
  return kNames.at(static_cast<std::size_t>(node));
}

Level level_of(const Status& status) {
  if (status.cause != Cause::kNone) return Level::kError;
  return status.node == NodeLink::kLost || status.is_at_limit ? Level::kWarning : Level::kOk;
}

std::string describe(const Status& status, const std::vector<std::string>& joints) {
  std::string text = name_of(status.mode) + describe_cause(status.cause, joints.at(status.joint));
  if (status.is_at_limit) text += "; the reference is kept inside a position limit";
  if (status.node == NodeLink::kLost) {
    text += "; the node is silent, so the last model stays and collisions go unnoticed";
  }
  return text;
}

}  // namespace robodyn_controller
