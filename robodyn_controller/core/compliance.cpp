#include "core/compliance.hpp"

#include <algorithm>

namespace robodyn_controller {

void Compliance::begin(const Motion& measured, std::uint64_t session) {
  session_ = session;
  std::fill(memory_.begin(), memory_.end(), 0.0);
  for (std::size_t i = 0; i < positions_.size(); ++i) positions_[i] = measured[i].position;
}

bool Compliance::evaluate(Program& program, const Heartbeat& heartbeat, const Motion& measured,
                          double step, double period, std::vector<LawOutput>& outputs) {
  CompliantLaw& law = program.compliant();
  const std::size_t count = positions_.size();
  for (std::size_t i = 0; i < count; ++i) {
    positions_[i] += program.joints()[i].difference(measured[i].position, positions_[i]);
  }
  double* input = std::copy(positions_.begin(), positions_.end(), law.routine.slots.data());
  for (const JointMotion& joint : measured) *input++ = joint.velocity;
  *input++ = step;
  *input++ = period;
  input = std::copy_n(heartbeat.values.begin(), law.request_size, input);
  std::copy_n(memory_.begin(), law.memory_size, input);
  if (!law.routine.run()) return false;

  // A drive that closes the loop gets no gains, so the whole torque counts as feedforward.
  for (std::size_t i = 0; i < count; ++i) {
    outputs[i] = {law.routine.output(i) + law.routine.output(count + i), 0.0, 0.0, 0.0};
  }
  for (std::size_t i = 0; i < law.memory_size; ++i) memory_[i] = law.routine.output(2 * count + i);
  return true;
}

}  // namespace robodyn_controller
