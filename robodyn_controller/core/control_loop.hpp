#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/compliance.hpp"
#include "core/heartbeat.hpp"
#include "core/mailbox.hpp"
#include "core/motion.hpp"
#include "core/program.hpp"
#include "core/readings.hpp"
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
  /// `now` is on the clock of `start` and `stop`.
  std::uint32_t offer_program(std::string_view text, double now = 0.0);
  /// Say whether another controller would take the arm if `update` gave up. At first none would.
  void offer_fallback(bool exists) { has_fallback_ = exists; }
  /// Give an effort for each joint, in the hardware's unit. Returns whether it is usable.
  bool offer_command(const std::vector<double>& efforts);
  /// Give a text for `Heartbeat::parse`. Returns the same.
  bool offer_heartbeat(std::string_view text);
  Status status();

  /// Take the arm over, and hold it. Returns why that is impossible, or else a null pointer.
  /// `now` is in seconds on any steady clock.
  const char* start(bool is_chained, const Motion& measured, double now);
  /// Compute one cycle's `commands`. Returns false to give the arm up, which it does only to a
  /// fallback, once a fault has outlasted `state_timeout`. `reference` is read only while chained.
  bool update(double elapsed, const Motion& measured, const Motion& reference);
  /// Put the safe output into `commands`, for hardware that keeps its last command.
  void stop(double now);
  const std::vector<JointCommand>& commands() const { return commands_; }

 private:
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
  const Motion& state() const { return readings_.motion(); }
  bool is_driven() const;
  void require_fit(Program& program);
  bool changes_meaning(const Program& program) const;
  const char* take_over(bool is_chained, const Motion& measured, bool is_restart);

  void listen(double elapsed);
  void choose_mode();
  void choose_while_held();
  bool is_asked_to_comply() const;
  void comply();
  void leave_compliance(Fault fault);
  void await_new_goal();
  void enter_fault(Fault fault);
  void give_way();
  void let_up();
  void aim();
  std::optional<Fault> reason_to_stop() const;
  std::optional<Fault> speed_fault() const;
  std::optional<Fault> tracking_fault() const;
  bool can_engage() const;
  void engage();
  void hold(Fault fault);
  void begin_braking(const Motion& from);
  JointMotion target_of(std::size_t joint) const;
  bool is_past_limit(std::size_t joint) const;
  bool evaluate(double step);
  bool run_law(double step);
  void guard(double step);
  void rest();

  const Options options_;
  const std::size_t count_;

  // The other threads' side.
  std::mutex offering_;
  Program accepted_;

  std::atomic<bool> has_fallback_{false};
  /// Until then the scale and gravity must stay, because the arm is held or a restart may follow.
  std::atomic<double> locked_until_{-std::numeric_limits<double>::infinity()};
  /// Set while a program that changes them is checked and posted. `start` must not come between.
  std::atomic<bool> is_changing_meaning_{false};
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
  /// Whether the arm's velocity at activation still awaits a second sample.
  bool is_first_cycle_ = false;
  /// Why the reference was left, until it is taken up again or sets off.
  Halt halt_ = Halt::kNone;
  Readings readings_;
  Reference reference_;
  Brake brake_;
  Compliance compliance_;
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
