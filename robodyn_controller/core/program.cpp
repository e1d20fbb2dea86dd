#include "core/program.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace robodyn_controller {
namespace {

using Operation = Program::Operation;

constexpr std::uint32_t kVersion = 1;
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

Program::Step read_step(Reader& reader, std::size_t filled) {
  const std::string_view name = reader.word();
  const auto* spelling = std::find_if(kSpellings.begin(), kSpellings.end(),
                                      [&](const Spelling& known) { return known.name == name; });
  reader.require(spelling != kSpellings.end(), "the operation is unknown to this version");
  Program::Step step{spelling->operation, reader.slot(filled), 0, 0};
  if (spelling->arity > 1) step.second = reader.slot(filled);
  if (spelling->arity > 2) step.third = reader.slot(filled);
  return step;
}

double apply(const Program::Step& step, const double* slots) {
  const double x = slots[step.first];
  const double y = slots[step.second];
  switch (step.operation) {
    case Operation::kAdd:
      return x + y;
    case Operation::kSubtract:
      return x - y;
    case Operation::kMultiply:
      return x * y;
    case Operation::kDivide:
      return x / y;
    case Operation::kNegate:
      return -x;
    case Operation::kSin:
      return std::sin(x);
    case Operation::kCos:
      return std::cos(x);
    case Operation::kTanh:
      return std::tanh(x);
    case Operation::kSqrt:
      return std::sqrt(x);
    case Operation::kExp:
      return std::exp(x);
    case Operation::kLog:
      return std::log(x);
    case Operation::kReciprocal:
      return std::abs(x) > std::abs(y) ? 1.0 / x : std::numeric_limits<double>::quiet_NaN();
    case Operation::kMinimum:
      return y < x ? y : x;
    case Operation::kSelect:
      return x > 0.0 ? y : slots[step.third];
  }
  return std::numeric_limits<double>::quiet_NaN();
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
  constexpr std::size_t kAny = std::numeric_limits<std::uint32_t>::max();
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

  program.slots_.resize(kInputsPerJoint * count + 1);
  if (reader.is_at("memory ")) {
    program.memory_size_ = reader.entry("memory", kMostSteps);
    program.slots_.resize(program.slots_.size() + 1 + program.memory_size_);
  }
  for (std::size_t left = reader.entry("constants", kMostSteps); left > 0; --left) {
    program.slots_.push_back(reader.number<double>());
    reader.require(std::isfinite(program.slots_.back()), "a constant is not finite");
  }
  for (std::size_t left = reader.entry("steps", kMostSteps); left > 0; --left) {
    program.steps_.push_back(read_step(reader, program.slots_.size()));
    program.slots_.push_back(0.0);
  }
  program.output_slots_.resize(kOutputsPerJoint * count + program.memory_size_);
  reader.require(reader.entry("outputs", kAny) == program.output_slots_.size(),
                 "the outputs do not fit the joints");
  for (std::uint32_t& slot : program.output_slots_) slot = reader.slot(program.slots_.size());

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
  double* const slots = slots_.data();
  for (std::size_t i = 0; i < count; ++i) {
    slots[i] = measured[i].position;
    slots[count + i] = measured[i].velocity;
    slots[2 * count + i] = target[i].position;
    slots[3 * count + i] = target[i].velocity;
    slots[4 * count + i] = target[i].acceleration;
  }
  slots[kInputsPerJoint * count] = is_floating ? 1.0 : 0.0;

  double* result = slots + (slots_.size() - steps_.size());
  for (const Step& step : steps_) *result++ = apply(step, slots);

  for (std::size_t i = 0; i < count; ++i) {
    const auto output = [&](std::size_t row) { return slots[output_slots_[row * count + i]]; };
    outputs[i] = {output(0), output(1), output(2), output(3)};
  }
  // The margin keeps sums of these results finite too.
  return std::all_of(output_slots_.begin(), output_slots_.end(),
                     [&](std::uint32_t slot) { return std::abs(slots[slot]) < 1e100; });
}

void Program::remember(double step) {
  if (memory_size_ == 0) return;
  const std::size_t step_slot = kInputsPerJoint * joints_.size() + 1;
  const std::size_t first_output = output_slots_.size() - memory_size_;
  slots_[step_slot] = step;
  for (std::size_t i = 0; i < memory_size_; ++i) {
    slots_[step_slot + 1 + i] = slots_[output_slots_[first_output + i]];
  }
}

void Program::forget() {
  if (memory_size_ == 0) return;
  std::fill_n(slots_.data() + kInputsPerJoint * joints_.size() + 1, 1 + memory_size_, 0.0);
}

}  // namespace robodyn_controller
