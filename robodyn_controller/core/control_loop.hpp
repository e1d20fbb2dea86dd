#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/mailbox.hpp"
#include "core/motion.hpp"
#include "core/program.hpp"
#include "core/status.hpp"
#include "core/targets.hpp"

namespace robodyn_controller {

/// The controller's own parameters. docs/controller.md describes them. Times are in seconds.
struct Options {
  std::vector<std::string> joints;
  /// Whether the hardware takes a position too. The effort then holds no PD term.
  bool drive_closes_loop = false;
  bool hold_without_node = false;
  /// A cycle that comes later than this earns no larger step of the torque.
  double period = 0.001;
  double command_timeout = 0.02;
  double heartbeat_timeout = 0.5;
  double state_timeout = 0.05;
  double blend_time = 0.2;
  /// In rad/s² or m/s².
  double deceleration = 20.0;
};

/// What one joint's command interfaces get. Every value is finite.
struct JointCommand {
  /// In the hardware's unit: the guarded torque times the joint's scale.
  double effort = 0.0;
  double position = 0.0;
  double velocity = 0.0;
  double kp = 0.0;
  double kd = 0.0;
};

/// All that the controller decides: which target to pursue, the law's torque, and its guards.
///
/// `start`, `update` and `stop` belong to the real-time side and are never called at the same time.
/// They neither allocate nor wait. Any other thread may call the `offer` methods and `status`.
class ControlLoop {
 public:
  /// Throws std::invalid_argument, which names the option.
  explicit ControlLoop(const Options& options);

  /// Replace the program, and return its checksum. Throws ProgramError, and then the old one stays.
  std::uint32_t offer_program(std::string_view text);
  /// Give an effort for each joint, in the hardware's unit. Returns whether it is usable.
  bool offer_command(const std::vector<double>& efforts);
  /// Give the node's "idle", "command" or "float", a space, and its session. Returns the same.
  bool offer_heartbeat(std::string_view text);
  Status status();

  /// Take the arm over, and hold it. Returns why that is impossible, or else a null pointer.
  /// `now` is in seconds on any steady clock.
  const char* start(bool is_chained, const Motion& measured, double now);
  /// Compute one cycle's `commands`. Returns false once a fault has outlasted `state_timeout`.
  /// `reference` is read only while chained.
  bool update(double elapsed, const Motion& measured, const Motion& reference);
  /// Put the safe output into `commands`, for hardware that keeps its last command.
  void stop(double now);
  const std::vector<JointCommand>& commands() const { return commands_; }

 private:
  enum class Request { kIdle, kCommand, kFloat };
  struct Heartbeat {
    Request request = Request::kIdle;
    /// Changes each time that the node's commands are enabled.
    std::uint64_t session = 0;
  };
  struct Fault {
    Cause cause;
    std::size_t joint = 0;
  };
  /// The positions to which a reference is confined, and its fading distance from the last target.
  struct Engagement {
    double lower = 0.0;
    double upper = 0.0;
    double gap = 0.0;
  };

  const std::vector<JointLimits>& joints() const { return programs_.current().joints(); }
  void require_fit(const Program& program);

  void listen(double elapsed);
  void read_state(const Motion& measured);
  void choose_mode();
  std::optional<Fault> reason_to_stop() const;
  std::optional<Fault> tracking_fault() const;
  bool can_engage() const;
  void engage();
  void hold(Fault fault);
  void begin_braking(const Motion& from);
  JointMotion target_of(std::size_t joint) const;
  bool is_past_limit(std::size_t joint) const;
  bool evaluate();
  void guard(double step);
  void rest();

  const Options options_;
  const std::size_t count_;

  // The other threads' side.
  std::mutex offering_;
  Program accepted_;

  Mailbox<Program> programs_;
  Mailbox<std::vector<double>> efforts_;
  Mailbox<Heartbeat> heartbeats_;
  Mailbox<Status> statuses_;

  // The real-time side.
  Status status_;
  double command_age_ = 0.0;
  double heartbeat_age_ = 0.0;
  double fault_age_ = 0.0;
  std::optional<double> stopped_at_;
  /// Each joint as measured, or at rest where it was last measured.
  Motion state_;
  std::vector<bool> is_unmeasured_;
  Reference reference_;
  Brake brake_;
  std::vector<Engagement> engagements_;
  Motion target_;
  /// Room for `begin_braking` to try the law in.
  Motion probe_;
  std::vector<LawOutput> probed_law_;
  std::vector<LawOutput> law_;
  std::vector<LawOutput> new_law_;
  /// The old program's output less the new one's, at the moment of the change.
  std::vector<LawOutput> offsets_;
  /// These fall from one to zero over `blend_time`.
  double offset_weight_ = 0.0;
  double gap_weight_ = 0.0;
  std::vector<JointCommand> commands_;
};

}  // namespace robodyn_controller
