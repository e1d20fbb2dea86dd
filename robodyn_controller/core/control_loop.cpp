#include "core/control_loop.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

namespace robodyn_controller {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Starting or stopping the preceding controller restarts this one, within this many seconds.
constexpr double kLongestRestart = 0.1;
// Of a joint's effort limit, braking counts on this share however large the load is.
constexpr double kLeastSpare = 0.1;
// In seconds, for each of the pulse and the ramp of a stop.
constexpr double kLongestStop = 2.0;
// However tight the tracking guard is, a held joint may sag this many rad under a load.
constexpr double kLongestSag = 0.5;
// A good cycle takes this share of its length off a fault's age, so that a flicker adds up.
constexpr double kFaultDecay = 0.1;
static_assert(std::atomic<double>::is_always_lock_free);

const Options& checked(const Options& options) {
  std::vector<std::string> names = options.joints;
  std::sort(names.begin(), names.end());
  if (names.empty() || std::adjacent_find(names.begin(), names.end()) != names.end()) {
    throw std::invalid_argument("joints must name each joint once");
  }
  for (const auto& [name, value] : {std::pair{"the period", options.period},
                                    {"command_timeout", options.command_timeout},
                                    {"heartbeat_timeout", options.heartbeat_timeout},
                                    {"state_timeout", options.state_timeout},
                                    {"blend_time", options.blend_time},
                                    {"deceleration", options.deceleration}}) {
    if (value < 1e-6 || !is_usable(value)) {
      throw std::invalid_argument(std::string(name) + " must be from 1e-6 to 1e9");
    }
  }
  return options;
}

Status inactive_status(std::size_t count) {
  Status status;
  status.torques.resize(count);
  status.positions.resize(count);
  return status;
}

/// a + weight * b
LawOutput plus(const LawOutput& a, double weight, const LawOutput& b) {
  return {a.feedforward + weight * b.feedforward, a.feedback + weight * b.feedback,
          a.kp + weight * b.kp, a.kd + weight * b.kd};
}

}  // namespace

ControlLoop::ControlLoop(const Options& options)
    : options_(checked(options)),
      count_(options.joints.size()),
      efforts_(std::vector<double>(count_)),
      statuses_(inactive_status(count_)),
      status_(inactive_status(count_)),
      readings_(count_),
      reference_(count_),
      brake_(count_),
      compliance_(count_),
      engagements_(count_),
      target_(count_),
      probe_(count_),
      probed_law_(count_),
      law_(count_),
      new_law_(count_),
      offsets_(count_),
      commands_(count_) {}

std::uint32_t ControlLoop::offer_program(std::string_view text, double now) {
  Program program = Program::parse(text);
  const std::lock_guard lock(offering_);
  require_fit(program);
  is_changing_meaning_ = changes_meaning(program);
  if (is_changing_meaning_ && now < locked_until_) {
    is_changing_meaning_ = false;
    throw ProgramError(program.has_gravity() == accepted_.has_gravity()
                           ? "commands.scale cannot change while the controller is active"
                           : "gravity cannot join or leave `terms` while the controller is active");
  }
  programs_.post(program);
  is_changing_meaning_ = false;
  accepted_ = std::move(program);
  return accepted_.checksum();
}

/// Whether the same effort would do something else to the arm than under the last program.
bool ControlLoop::changes_meaning(const Program& program) const {
  const std::vector<JointLimits>& old = accepted_.joints();
  if (old.empty()) return false;
  return program.has_gravity() != accepted_.has_gravity() ||
         !std::equal(old.begin(), old.end(), program.joints().begin(),
                     [](const auto& a, const auto& b) { return a.scale == b.scale; });
}

void ControlLoop::require_fit(Program& program) {
  const std::vector<JointLimits>& offered = program.joints();
  if (!std::equal(offered.begin(), offered.end(), options_.joints.begin(), options_.joints.end(),
                  [](const auto& joint, const auto& name) { return joint.name == name; })) {
    std::string names;
    for (const JointLimits& joint : offered) names += " " + joint.name;
    throw ProgramError("its joints differ from the controller's `joints`:" + names);
  }
  statuses_.take();
  const Status& status = statuses_.current();
  if (status.mode == Mode::kInactive) return;
  Motion pose(count_);
  for (std::size_t i = 0; i < count_; ++i) {
    pose[i].position = status.positions[i];
    if (offered[i].effort < std::abs(status.torques[i])) {
      throw ProgramError("the effort limit of '" + offered[i].name + "' is below its command");
    }
  }
  std::vector<LawOutput> outputs(count_);
  if (!program.evaluate(pose, pose, false, outputs)) {
    throw ProgramError("its torque at the arm's pose is not finite");
  }
}

bool ControlLoop::offer_command(const std::vector<double>& efforts) {
  const auto is_finite = [](double effort) { return std::isfinite(effort); };
  if (efforts.size() != count_ || !std::all_of(efforts.begin(), efforts.end(), is_finite)) {
    return false;
  }
  const std::lock_guard lock(offering_);
  efforts_.post(efforts);
  return true;
}

bool ControlLoop::offer_heartbeat(std::string_view text) {
  const std::optional<Heartbeat> heartbeat = Heartbeat::parse(text);
  if (!heartbeat) return false;
  const std::lock_guard lock(offering_);
  heartbeats_.post(*heartbeat);
  return true;
}

Status ControlLoop::status() {
  const std::lock_guard lock(offering_);
  statuses_.take();
  return statuses_.current();
}

const char* ControlLoop::start(bool is_chained, const Motion& measured, double now) {
  const bool is_restart = stopped_at_ && now - *stopped_at_ < kLongestRestart;
  const double locked_until = locked_until_.exchange(kNever);
  const char* refusal = !is_restart && is_changing_meaning_
                            ? "a program with another scale or gravity is arriving: try again"
                            : take_over(is_chained, measured, is_restart);
  if (refusal != nullptr) locked_until_ = locked_until;
  return refusal;
}

const char* ControlLoop::take_over(bool is_chained, const Motion& measured, bool is_restart) {
  if (!is_restart) programs_.take();
  if (joints().empty()) return "there is no program: start the node, or set `program`";
  if (!std::all_of(measured.begin(), measured.end(), is_measured)) {
    return "a joint's position or velocity is not finite";
  }
  status_.is_chained = is_chained;
  readings_.reset(measured);
  is_first_cycle_ = !is_restart;
  halt_ = Halt::kNone;
  reference_.reset();
  efforts_.take();
  command_age_ = kNever;
  fault_age_ = 0.0;
  if (is_restart) {
    // Going on from the last target keeps the part of the load that the PD term carries.
    begin_braking(target_);
  } else {
    // What a node said while nobody listened may be long out of date.
    heartbeats_.take();
    heartbeats_.current() = {};
    status_.node = NodeLink::kNeverHeard;
    status_.stopped_session = 0;
    offset_weight_ = 0.0;
    for (std::size_t i = 0; i < count_; ++i) target_[i] = {state()[i].position, 0.0, 0.0};
    if (!programs_.current().evaluate(target_, target_, false, law_)) {
      return "the program's torque is not finite at this pose";
    }
    // Whatever held the arm until now supplied this much, so starting here is no jump.
    for (std::size_t i = 0; i < count_; ++i) {
      status_.torques[i] = std::clamp(law_[i].feedforward, -joints()[i].effort, joints()[i].effort);
    }
    begin_braking(target_);
  }
  status_.mode = Mode::kHolding;
  status_.cause = Cause::kNone;
  guard(0.0);
  statuses_.post(status_);
  return nullptr;
}

bool ControlLoop::update(double elapsed, const Motion& measured, const Motion& reference) {
  if (status_.mode == Mode::kInactive) return false;
  elapsed = elapsed > 0.0 && is_usable(elapsed) ? elapsed : 0.0;
  const double step = std::min(elapsed, options_.period);
  offset_weight_ = std::max(offset_weight_ - step / options_.blend_time, 0.0);
  gap_weight_ = std::max(gap_weight_ - step / options_.blend_time, 0.0);
  brake_.advance(elapsed);
  listen(elapsed);
  readings_.take(measured, elapsed);
  if (std::exchange(is_first_cycle_, false)) {
    for (std::size_t i = 0; i < count_; ++i) target_[i].velocity = readings_.steady()[i].velocity;
    begin_braking(target_);
  }
  if (status_.is_chained) reference_.take(reference, elapsed);

  give_way();
  choose_mode();
  aim();
  if (evaluate(step)) {
    programs_.current().remember(step);
  } else if (status_.mode == Mode::kComplying) {
    leave_compliance({Cause::kBadTorque});  // The last torque stays for this one cycle.
  } else {
    enter_fault({Cause::kBadTorque});
    aim();
    // The last finite feedforward and gains still hold the arm.
    for (std::size_t i = 0; i < count_; ++i) {
      law_[i].feedback = law_[i].kp * (target_[i].position - state()[i].position) +
                         law_[i].kd * (target_[i].velocity - state()[i].velocity);
    }
  }
  guard(step);

  const bool is_fault = status_.mode == Mode::kFault;
  fault_age_ += is_fault ? elapsed : -kFaultDecay * elapsed;
  fault_age_ = std::clamp(fault_age_, 0.0, 2.0 * options_.state_timeout);
  statuses_.post(status_);
  // Without a fallback, giving up would leave the hardware with a frozen torque.
  return !(is_fault && fault_age_ > options_.state_timeout && has_fallback_);
}

void ControlLoop::stop(double now) {
  if (status_.mode == Mode::kInactive) return;
  stopped_at_ = now;
  locked_until_ = now + 2.0 * kLongestRestart;
  rest();
  status_.mode = Mode::kInactive;
  status_.cause = Cause::kNone;
  status_.is_at_limit = false;
  statuses_.post(status_);
}

void ControlLoop::listen(double elapsed) {
  command_age_ = efforts_.take() ? 0.0 : command_age_ + elapsed;
  if (heartbeats_.take()) {
    heartbeat_age_ = 0.0;
    status_.node = NodeLink::kAlive;
    const Heartbeat& heartbeat = heartbeats_.current();
    if (heartbeat.session != status_.stopped_session) status_.stopped_session = 0;
    // The node must learn that the compliance it still asks for is over.
    if (heartbeat.request == Request::kComply && status_.mode != Mode::kComplying &&
        heartbeat.session == compliance_.session()) {
      status_.stopped_session = heartbeat.session;
    }
  } else if (status_.node == NodeLink::kAlive) {
    heartbeat_age_ += elapsed;
    if (heartbeat_age_ > options_.heartbeat_timeout) status_.node = NodeLink::kLost;
  }
}

bool ControlLoop::is_driven() const {
  return status_.mode == Mode::kFollowing || status_.mode == Mode::kCommanded;
}

/// A held joint that was dragged away, or is found elsewhere, is held there and does not spring
/// back. The others keep their targets, and so the load that their PD terms carry.
void ControlLoop::give_way() {
  if (is_driven() || status_.mode == Mode::kFloating || status_.mode == Mode::kComplying) return;
  for (std::size_t i = 0; i < count_; ++i) {
    const JointLimits& joint = joints()[i];
    const double error = joint.difference(state()[i].position, brake_.target(i).position);
    // Up to its effort limit, a joint that sags may be carrying a load that the model lacks.
    const bool is_spent =
        std::abs(error) > kLongestSag || std::abs(error) * law_[i].kp > joint.effort;
    const bool is_dragged = is_spent && std::abs(error) > joint.tracking_error;
    if (readings_.is_lost(i) || !(is_dragged || readings_.leap(i) > joint.start_tolerance))
      continue;
    brake_.shift(i, error);
    if (is_dragged) {
      status_.cause = Cause::kTrackingError;
      status_.joint = i;
    }
  }
}

/// A joint that something has stopped short is held there, so that it does not press on.
void ControlLoop::let_up() {
  for (std::size_t i = 0; i < count_; ++i) {
    const double error = joints()[i].difference(state()[i].position, brake_.target(i).position);
    const double back = -brake_.travel(i);
    brake_.shift(i, std::clamp(error, std::min(back, 0.0), std::max(back, 0.0)));
  }
}

void ControlLoop::choose_mode() {
  if (const auto joint = readings_.first_faulty()) {
    enter_fault({Cause::kBadState, *joint});
  } else if (status_.node == NodeLink::kAlive && heartbeats_.current().request == Request::kFloat) {
    status_.mode = Mode::kFloating;
    status_.cause = Cause::kCollision;
  } else if (status_.mode == Mode::kFloating) {
    hold({status_.cause, status_.joint});
  } else if (status_.mode == Mode::kFault) {
    status_.mode = Mode::kBraking;
  } else if (status_.mode == Mode::kComplying || is_asked_to_comply()) {
    comply();
  } else if (!is_driven()) {
    choose_while_held();
  } else if (const auto fault = reason_to_stop()) {
    hold(*fault);
  } else if (status_.is_chained && reference_.halt() != Halt::kNone) {
    // Given to the PD term through the rate limit, this step would throw the arm back.
    hold({Cause::kNone});
    halt_ = reference_.halt();
  }
}

/// A session is taken up once. Whatever ends it, the arm is not let go of again unasked.
bool ControlLoop::is_asked_to_comply() const {
  const Heartbeat& heartbeat = heartbeats_.current();
  const bool is_over =
      status_.mode != Mode::kComplying && heartbeat.session == compliance_.session();
  return status_.node == NodeLink::kAlive && !is_over &&
         heartbeat.asks_for(programs_.current().compliant());
}

void ControlLoop::comply() {
  const Heartbeat& heartbeat = heartbeats_.current();
  if (!is_asked_to_comply()) {
    const bool is_hit = heartbeat.request == Request::kStop;
    const Cause cause = is_hit ? Cause::kCollision : Cause::kNone;
    leave_compliance({status_.node == NodeLink::kAlive ? cause : Cause::kNodeLost});
    return;
  }
  if (heartbeat.session != compliance_.session()) compliance_.begin(state(), heartbeat.session);
  status_.mode = Mode::kComplying;
  status_.cause = Cause::kNone;
  if (const auto fault = speed_fault()) leave_compliance(*fault);
}

void ControlLoop::leave_compliance(Fault fault) {
  hold(fault);
  await_new_goal();
}

/// The preceding controller still holds an old pose, or is on its way to one that was given up.
void ControlLoop::await_new_goal() {
  if (status_.is_chained) halt_ = Halt::kCancel;
}

void ControlLoop::choose_while_held() {
  const bool is_at_rest = brake_.is_at_rest();
  // A goal that follows a halt starts from the arm's motion, so it need not wait for the brake.
  const bool is_new_goal = halt_ != Halt::kNone && reference_.is_departing_or_still() &&
                           (is_at_rest ? !reference_.is_still() : reference_.has_speed());
  if (is_new_goal) halt_ = Halt::kNone;
  if (heartbeats_.current().request == Request::kStop) {
    await_new_goal();
    if (status_.cause == Cause::kNone) status_.cause = Cause::kCollision;
  }
  // After a cancel the reference stays where the arm was, and going there would be a rebound.
  const bool is_ready = is_at_rest && halt_ != Halt::kCancel;
  if (is_at_rest && status_.mode == Mode::kBraking && status_.cause == Cause::kCollision) let_up();
  status_.mode = is_at_rest ? Mode::kHolding : Mode::kBraking;
  if ((is_ready || is_new_goal) && can_engage()) {
    engage();
  } else if (is_ready && status_.cause == Cause::kNone && status_.is_chained &&
             reference_.is_valid()) {
    const Fault reason = reason_to_stop().value_or(Fault{Cause::kReferenceAway});
    status_.cause = reason.cause;
    status_.joint = reason.joint;
  }
}

/// A fault that comes and goes must not move the targets: no PD term would be left to hold the arm.
void ControlLoop::enter_fault(Fault fault) {
  const bool was_following = status_.mode == Mode::kFollowing;
  if (is_driven() || status_.mode == Mode::kFloating) hold(fault);
  if (status_.mode == Mode::kComplying) leave_compliance(fault);
  if (was_following && fault.cause == Cause::kBadState) begin_braking(target_);
  status_.mode = Mode::kFault;
  status_.cause = fault.cause;
  status_.joint = fault.joint;
}

void ControlLoop::aim() {
  status_.is_at_limit = false;
  for (std::size_t i = 0; i < count_; ++i) {
    target_[i] = target_of(i);
    status_.is_at_limit = status_.is_at_limit || is_past_limit(i);
  }
}

std::optional<ControlLoop::Fault> ControlLoop::reason_to_stop() const {
  const bool is_node_alive = status_.node == NodeLink::kAlive;
  const Request request = heartbeats_.current().request;
  // A collision that was never reset outlasts the node.
  if (request == Request::kStop) return Fault{Cause::kCollision};
  if (const auto fault = speed_fault()) return fault;
  // Until the program with that law has come, the arm is held.
  if (is_node_alive && request == Request::kComply) return Fault{Cause::kNone};
  if (!status_.is_chained) {
    if (is_node_alive && request == Request::kIdle) return Fault{Cause::kNone};
    if (command_age_ > options_.command_timeout) return Fault{Cause::kCommandTimeout};
    return std::nullopt;
  }
  if (!is_node_alive && (options_.hold_without_node || request == Request::kFloat)) {
    return Fault{Cause::kNodeLost};
  }
  if (!reference_.is_valid()) return Fault{Cause::kBadReference};
  return tracking_fault();
}

std::optional<ControlLoop::Fault> ControlLoop::speed_fault() const {
  for (std::size_t i = 0; i < count_; ++i) {
    if (std::abs(state()[i].velocity) > joints()[i].speed) return Fault{Cause::kSpeed, i};
  }
  return std::nullopt;
}

std::optional<ControlLoop::Fault> ControlLoop::tracking_fault() const {
  for (std::size_t i = 0; i < count_; ++i) {
    const double error = target_of(i).position - state()[i].position;
    if (std::abs(error) > joints()[i].tracking_error) return Fault{Cause::kTrackingError, i};
  }
  return std::nullopt;
}

bool ControlLoop::can_engage() const {
  if (reason_to_stop()) return false;
  if (!status_.is_chained) return status_.stopped_session == 0;
  // A trajectory runs on after a fault, and must not snatch the arm as it passes by.
  if (!reference_.is_departing_or_still()) return false;
  for (std::size_t i = 0; i < count_; ++i) {
    const double gap = joints()[i].difference(reference_.motion()[i].position, state()[i].position);
    // Beyond the tracking guard it would trip again, and each trip lets a loaded arm sag.
    const double tolerance = std::min(joints()[i].start_tolerance, joints()[i].tracking_error);
    if (std::abs(gap) > tolerance) return false;
  }
  return true;
}

void ControlLoop::engage() {
  for (std::size_t i = 0; status_.is_chained && i < count_; ++i) {
    const JointLimits& joint = joints()[i];
    const double held = brake_.target(i).position;
    Engagement& engagement = engagements_[i];
    // A joint that is found past a limit may stay there.
    engagement.lower = std::min(joint.lower, state()[i].position);
    engagement.upper = std::max(joint.upper, state()[i].position);
    const double wanted = reference_.motion()[i].position;
    engagement.gap = joint.difference(held, std::clamp(wanted, engagement.lower, engagement.upper));
  }
  gap_weight_ = 1.0;
  halt_ = Halt::kNone;
  status_.mode = status_.is_chained ? Mode::kFollowing : Mode::kCommanded;
  status_.cause = Cause::kNone;
}

void ControlLoop::hold(Fault fault) {
  // The node's reference runs on, so its commands count again only once it is enabled anew.
  const bool is_node_aware = fault.cause == Cause::kNone || fault.cause == Cause::kCollision;
  if (status_.mode == Mode::kCommanded && !is_node_aware) {
    status_.stopped_session = heartbeats_.current().session;
  }
  if (is_driven() && fault.cause != Cause::kNone) ++status_.stops;
  begin_braking(readings_.steady());
  status_.mode = Mode::kBraking;
  status_.cause = fault.cause;
  status_.joint = fault.joint;
}

/// Plan a stop that the guards will let through. If they cut some joints' torques and not others',
/// the light joints would be thrown off the line.
void ControlLoop::begin_braking(const Motion& from) {
  double pulse = 0.0;
  for (std::size_t i = 0; i < count_; ++i) {
    // A wrong velocity reading must not send the target far away.
    const double velocity = std::clamp(from[i].velocity, -joints()[i].speed, joints()[i].speed);
    probe_[i] = {from[i].position, velocity, 0.0};
    pulse = std::max(pulse, std::abs(velocity) / options_.deceleration);
  }
  Program& program = programs_.current();
  bool is_known = pulse > 0.0 && program.evaluate(probe_, probe_, false, probed_law_);
  if (is_known) {
    for (JointMotion& joint : probe_) joint.acceleration = -joint.velocity / pulse;
    is_known = program.evaluate(probe_, probe_, false, new_law_);
  }
  double ramp = 0.0;
  double stretch = 1.0;
  for (std::size_t i = 0; is_known && i < count_; ++i) {
    const JointLimits& joint = joints()[i];
    const double coasting = probed_law_[i].feedforward;
    const double extra = new_law_[i].feedforward - coasting;
    const double spare = joint.effort - (extra > 0.0 ? coasting : -coasting);
    stretch = std::max(stretch, std::abs(extra) / std::max(spare, kLeastSpare * joint.effort));
    // An arm that was still speeding up has farther to turn its torque.
    const double change = std::abs(new_law_[i].feedforward - status_.torques[i]);
    ramp = std::max(ramp, std::max(std::abs(extra), change) / joint.effort_rate);
  }
  // The ramp's slope is what counts, so a ramp that outlasts the pulse is traded for a longer
  // pulse.
  const double area = std::min(ramp * pulse, kLongestStop * kLongestStop);
  pulse = std::min(std::max(pulse * stretch, std::sqrt(area)), kLongestStop);
  brake_.begin(probe_, pulse, pulse > 0.0 ? area / pulse : 0.0);
}

bool ControlLoop::is_past_limit(std::size_t joint) const {
  const double wanted = reference_.motion()[joint].position;
  return status_.mode == Mode::kFollowing &&
         (wanted < engagements_[joint].lower || wanted > engagements_[joint].upper);
}

JointMotion ControlLoop::target_of(std::size_t joint) const {
  const JointMotion& state = readings_.motion()[joint];
  // A lost joint seems to rest on its target, so it gets its feedforward and no PD term.
  if (status_.mode == Mode::kFloating || readings_.is_lost(joint))
    return {state.position, 0.0, 0.0};
  if (status_.mode == Mode::kCommanded || status_.mode == Mode::kComplying) {
    return {state.position, state.velocity, 0.0};
  }
  JointMotion target = brake_.target(joint);
  if (status_.mode == Mode::kFollowing) {
    const Engagement& engagement = engagements_[joint];
    target = reference_.motion()[joint];
    if (is_past_limit(joint)) {
      target = {std::clamp(target.position, engagement.lower, engagement.upper), 0.0, 0.0};
    }
    target.position += gap_weight_ * engagement.gap;
  }
  if (joints()[joint].is_continuous) {
    target.position = state.position + joints()[joint].difference(target.position, state.position);
  }
  return target;
}

/// Update `law_`, unless the result is not finite. A new program starts from the old one's output.
bool ControlLoop::evaluate(double step) {
  bool is_finite = run_law(step);
  for (std::size_t i = 0; is_finite && i < count_; ++i) {
    law_[i] = plus(new_law_[i], offset_weight_, offsets_[i]);
  }
  if (programs_.take()) {
    if (status_.mode == Mode::kComplying) {
      comply();  // The new program may lack the law.
      aim();
    }
    is_finite = run_law(0.0);
    for (std::size_t i = 0; is_finite && i < count_; ++i) {
      offsets_[i] = plus(law_[i], -1.0, new_law_[i]);
    }
    offset_weight_ = is_finite ? 1.0 : 0.0;
  }
  return is_finite;
}

bool ControlLoop::run_law(double step) {
  Program& program = programs_.current();
  if (status_.mode != Mode::kComplying) {
    return program.evaluate(state(), target_, status_.mode == Mode::kFloating, new_law_);
  }
  return compliance_.evaluate(program, heartbeats_.current(), state(), step, options_.period,
                              new_law_);
}

/// Move each torque toward what the mode calls for, as far as `step` seconds allow.
void ControlLoop::guard(double step) {
  const bool is_commanded = status_.mode == Mode::kCommanded;
  const bool is_off = status_.mode == Mode::kFault && programs_.current().is_zero_safe();
  bool is_saturated = false;
  for (std::size_t i = 0; i < count_; ++i) {
    const JointLimits& joint = joints()[i];
    const LawOutput& law = law_[i];
    double wanted = law.feedforward + (options_.drive_closes_loop ? 0.0 : law.feedback);
    if (is_commanded) wanted = efforts_.current()[i] / joint.scale;
    if (is_off) wanted = 0.0;
    is_saturated = is_saturated || std::abs(wanted) > joint.effort;

    status_.positions[i] = state()[i].position;
    double& torque = status_.torques[i];
    const double reach = joint.effort_rate * step;
    torque = std::clamp(wanted, torque - reach, torque + reach);
    torque = std::clamp(torque, -joint.effort, joint.effort);
    commands_[i] = {joint.scale * torque, target_[i].position, target_[i].velocity,
                    is_commanded ? 0.0 : std::max(law.kp, 0.0),
                    is_commanded ? 0.0 : std::max(law.kd, 0.0)};
  }
  if (is_saturated) ++status_.saturated_cycles;
}

/// Step to the safe output. `target_` and the torques stay, for a restart to go on from.
void ControlLoop::rest() {
  Program& program = programs_.current();
  program.forget();  // The safe output stays for ever, so it must hold no friction.
  for (std::size_t i = 0; i < count_; ++i) probe_[i] = {state()[i].position, 0.0, 0.0};
  const bool is_finite = program.evaluate(probe_, probe_, false, new_law_);
  for (std::size_t i = 0; i < count_; ++i) {
    const JointLimits& joint = joints()[i];
    const LawOutput& law = is_finite ? new_law_[i] : law_[i];
    const double torque = program.is_zero_safe() ? 0.0 : law.feedforward;
    commands_[i] = {joint.scale * std::clamp(torque, -joint.effort, joint.effort),
                    state()[i].position, 0.0, std::max(law.kp, 0.0), std::max(law.kd, 0.0)};
  }
}

}  // namespace robodyn_controller
