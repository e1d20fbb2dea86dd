#include "core/program.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace robodyn_controller {
namespace {

using Operation = Routine::Operation;

constexpr std::uint32_t kVersion = 1;
constexpr std::size_t kAny = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t kMostJoints = 256;
// At a few nanoseconds a step, more would not fit in a control cycle.
constexpr std::size_t kMostSteps = 200'000;
constexpr std::size_t kInputsPerJoint = 5;
constexpr std::size_t kOutputsPerJoint = 4;
constexpr double kTurn = 6.283185307179586;

struct Spelling {
  std::string_view name;
  Operation operation;
  int arity;
};

constexpr std::array<Spelling, 14> kSpellings{{
    {"add", Operation::kAdd, 2},
    {"subtract", Operation::kSubtract, 2},
    {"multiply", Operation::kMultiply, 2},
    {"divide", Operation::kDivide, 2},
    {"negate", Operation::kNegate, 1},
    {"sin", Operation::kSin, 1},
    {"cos", Operation::kCos, 1},
    {"tanh", Operation::kTanh, 1},
    {"sqrt", Operation::kSqrt, 1},
    {"exp", Operation::kExp, 1},
    {"log", Operation::kLog, 1},
    {"reciprocal", Operation::kReciprocal, 2},
    {"minimum", Operation::kMinimum, 2},
    {"select", Operation::kSelect, 3},
}};

/// Takes words from a text. Every method throws ProgramError if the text does not fit.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  void require(bool condition, std::string_view problem) const {
    if (!condition) {
      throw ProgramError("line " + std::to_string(line_) + ": " + std::string(problem));
    }
  }

  std::string_view word() { return take_until(" \n"); }
  std::string_view rest_of_line() { return take_until("\n"); }
  bool is_at(std::string_view keyword) const { return rest_.substr(0, keyword.size()) == keyword; }
  bool is_at_end() const { return rest_.empty(); }

  template <class Number>
  Number number() {
    const std::string_view text = word();
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    require(error == std::errc{} && end == text.data() + text.size(), "a number is expected");
    return value;
  }

  /// A keyword, and then a whole number up to `most`.
  std::size_t entry(std::string_view keyword, std::size_t most) {
    require(word() == keyword, "'" + std::string(keyword) + "' is expected");
    const auto value = number<std::uint32_t>();
    require(value <= most, std::string(keyword) + " is over " + std::to_string(most));
    return value;
  }

  std::uint32_t slot(std::size_t filled) {
    const auto index = number<std::uint32_t>();
    require(index < filled, "a slot is read before it is written");
    return index;
  }

 private:
  std::string_view take_until(std::string_view separators) {
    line_ += ended_line_ ? 1 : 0;
    const std::size_t length = rest_.find_first_of(separators);
    require(length != std::string_view::npos, "the text ends early");
    const std::string_view taken = rest_.substr(0, length);
    ended_line_ = rest_[length] == '\n';
    rest_.remove_prefix(length + 1);
    return taken;
  }

  std::string_view rest_;
  int line_ = 1;
  bool ended_line_ = false;
};

JointLimits read_joint(Reader& reader) {
  JointLimits joint;
  joint.is_continuous = reader.entry("continuous", 1) == 1;
  for (double* value : {&joint.lower, &joint.upper, &joint.effort, &joint.effort_rate, &joint.speed,
                        &joint.tracking_error, &joint.start_tolerance, &joint.scale}) {
    *value = reader.number<double>();
  }
  joint.name = reader.rest_of_line();
  reader.require(joint.lower <= joint.upper, "the position limits are reversed");
  reader.require(joint.effort > 0.0 && std::isfinite(joint.effort * joint.scale),
                 "the effort limit must be positive and finite, and the scale finite");
  reader.require(joint.effort_rate > 0.0 && std::isfinite(joint.effort_rate),
                 "the rate limit must be positive and finite");
  reader.require(joint.speed > 0.0 && joint.tracking_error > 0.0 && joint.start_tolerance >= 0.0,
                 "the limits on speed and error must be positive");
  reader.require(std::isnormal(joint.scale), "the scale must not be zero");
  return joint;
}

Routine::Step read_step(Reader& reader, std::size_t filled) {
  const std::string_view name = reader.word();
  const auto* spelling = std::find_if(kSpellings.begin(), kSpellings.end(),
                                      [&](const Spelling& known) { return known.name == name; });
  reader.require(spelling != kSpellings.end(), "the operation is unknown to this version");
  Routine::Step step{spelling->operation, reader.slot(filled), 0, 0};
  if (spelling->arity > 1) step.second = reader.slot(filled);
  if (spelling->arity > 2) step.third = reader.slot(filled);
  return step;
}

Routine read_routine(Reader& reader, std::size_t inputs, std::size_t outputs) {
  Routine routine;
  routine.slots.resize(inputs);
  for (std::size_t left = reader.entry("constants", kMostSteps); left > 0; --left) {
    routine.slots.push_back(reader.number<double>());
    reader.require(std::isfinite(routine.slots.back()), "a constant is not finite");
  }
  for (std::size_t left = reader.entry("steps", kMostSteps); left > 0; --left) {
    routine.steps.push_back(read_step(reader, routine.slots.size()));
    routine.slots.push_back(0.0);
  }
  reader.require(reader.entry("outputs", kAny) == outputs, "the outputs do not fit the joints");
  routine.output_slots.resize(outputs);
  for (std::uint32_t& slot : routine.output_slots) slot = reader.slot(routine.slots.size());
  return routine;
}

CompliantLaw read_compliant_law(Reader& reader, std::size_t count) {
  CompliantLaw law;
  reader.word();
  law.name = reader.word();
  law.request_size = reader.entry("request", CompliantLaw::kMostRequest);
  law.memory_size = reader.entry("memory", CompliantLaw::kMostMemory);
  // q and v, the cycle's length and the period; then the feedforward and the feedback.
  const std::size_t inputs = 2 * count + 2 + law.request_size + law.memory_size;
  law.routine = read_routine(reader, inputs, 2 * count + law.memory_size);
  return law;
}

}  // namespace

double JointLimits::difference(double to, double from) const {
  return is_continuous ? std::remainder(to - from, kTurn) : to - from;
}

std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) != 0 ? 0xEDB88320U : 0U);
  }
  return ~sum;
}

Program Program::parse(std::string_view text) {
  Program program;
  Reader reader(text);
  reader.require(text.size() <= kMostBytes, "the text is too long");
  reader.require(reader.entry("robodyn_program", kAny) == kVersion,
                 "another version wrote this: export it again");
  program.has_gravity_ = reader.entry("has_gravity", 1) == 1;
  program.is_zero_safe_ = reader.entry("safe_output_is_zero", 1) == 1;

  program.joints_.resize(reader.entry("joints", kMostJoints));
  const std::size_t count = program.joints_.size();
  reader.require(count > 0, "there is no joint");
  for (JointLimits& joint : program.joints_) joint = read_joint(reader);

  std::size_t inputs = kInputsPerJoint * count + 1;
  if (reader.is_at("memory ")) {
    program.memory_size_ = reader.entry("memory", kMostSteps);
    inputs += 1 + program.memory_size_;
  }
  program.tracking_ = read_routine(reader, inputs, kOutputsPerJoint * count + program.memory_size_);
  if (reader.is_at("law ")) program.compliant_ = read_compliant_law(reader, count);

  program.checksum_ = crc32(text.substr(0, text.rfind("checksum ")));
  reader.require(reader.entry("checksum", kAny) == program.checksum_,
                 "the checksum is wrong, so the text was edited or damaged");
  reader.require(reader.is_at_end(), "text follows the checksum");

  const Motion zero(count);
  std::vector<LawOutput> outputs(count);
  if (!program.evaluate(zero, zero, false, outputs)) {
    throw ProgramError("its torque at the zero pose is not finite");
  }
  return program;
}

bool Program::evaluate(const Motion& measured, const Motion& target, bool is_floating,
                       std::vector<LawOutput>& outputs) {
  const std::size_t count = joints_.size();
  double* const slots = tracking_.slots.data();
  for (std::size_t i = 0; i < count; ++i) {
    slots[i] = measured[i].position;
    slots[count + i] = measured[i].velocity;
    slots[2 * count + i] = target[i].position;
    slots[3 * count + i] = target[i].velocity;
    slots[4 * count + i] = target[i].acceleration;
  }
  slots[kInputsPerJoint * count] = is_floating ? 1.0 : 0.0;

  const bool is_finite = tracking_.run();
  for (std::size_t i = 0; i < count; ++i) {
    const auto output = [&](std::size_t row) { return tracking_.output(row * count + i); };
    outputs[i] = {output(0), output(1), output(2), output(3)};
  }
  return is_finite;
}

void Program::remember(double step) {
  if (memory_size_ == 0) return;
  const std::size_t step_slot = kInputsPerJoint * joints_.size() + 1;
  const std::size_t first_output = tracking_.output_slots.size() - memory_size_;
  tracking_.slots[step_slot] = step;
  for (std::size_t i = 0; i < memory_size_; ++i) {
    tracking_.slots[step_slot + 1 + i] = tracking_.output(first_output + i);
  }
}

void Program::forget() {
  if (memory_size_ == 0) return;
  std::fill_n(tracking_.slots.data() + kInputsPerJoint * joints_.size() + 1, 1 + memory_size_, 0.0);
}

}  // namespace robodyn_controller
