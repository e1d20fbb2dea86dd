// torture PROGRAM OTHER_PROGRAM CYCLES: run the real-time side on wild inputs, while another thread
// offers programs, commands and heartbeats. Every command must pass the guards, and the real-time
// side must neither allocate nor free. It prints the modes that were reached.

#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <new>
#include <random>
#include <set>
#include <thread>

#include "test/support.hpp"

namespace {

using namespace robodyn_controller;

thread_local long heap_calls = 0;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kWild{
    std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity, 1e300, -1e9, 50.0, 0.7, 0.0};
constexpr std::array kHeartbeats{"command 1", "command 2",   "command 3",   "float 3", "idle 3",
                                 "stop 3",    "law guide 4", "law guide 5", "?"};

/// The other thread keeps step with the cycles, so that a busy machine reaches the same modes.
struct Progress {
  std::atomic<int> cycle{0};
  std::atomic<int> served{0};
  std::atomic<bool> is_over{false};
};

void offer_all(ControlLoop& loop, const std::array<std::string, 2>& texts, std::size_t joints,
               Progress& progress) {
  std::minstd_rand random(joints);
  const char* heartbeat = kHeartbeats[0];
  for (; !progress.is_over; std::this_thread::yield()) {
    const int round = progress.served;
    if (round > progress.cycle / 16) continue;
    if (round % 40 == 0) loop.offer_program(texts.at(random() % 2));
    if (round % 20 == 0) heartbeat = kHeartbeats.at(random() % kHeartbeats.size());
    if (round % 200 < 150) {
      loop.offer_heartbeat(heartbeat);
      loop.offer_command(std::vector<double>(joints, kWild.at(3 + random() % 5)));
    }
    loop.status();
    ++progress.served;
  }
}

void check_guards(const std::vector<JointLimits>& joints, const std::vector<JointCommand>& before,
                  const std::vector<JointCommand>& after, double period) {
  for (std::size_t i = 0; i < joints.size(); ++i) {
    const JointCommand& command = after[i];
    const double scale = std::abs(joints[i].scale);
    check(std::abs(command.effort) <= scale * joints[i].effort, "beyond the effort limit");
    check(std::abs(command.effort - before[i].effort) <=
              scale * joints[i].effort_rate * period * (1.0 + 1e-9),
          "beyond the rate limit");
    check(std::isfinite(command.position + command.velocity + command.kp + command.kd),
          "a command is not finite");
  }
}

void cycle_all(ControlLoop& loop, const Program& program, int cycles, Progress& progress,
               std::set<std::string>& modes) {
  const std::size_t count = program.joints().size();
  std::minstd_rand random(count);
  const auto wild = [&] { return kWild.at(random() % kWild.size()); };
  Motion measured(count);
  Motion reference(count);
  std::vector<JointCommand> before(count);
  for (int cycle = 0; cycle < cycles; progress.cycle = ++cycle) {
    while (progress.served < cycle / 16 - 1) std::this_thread::yield();
    const long calls = heap_calls;
    if (cycle % 100 == 0) {
      std::fill(measured.begin(), measured.end(), JointMotion{0.01});
      std::fill(reference.begin(), reference.end(), JointMotion{});
    }
    if (cycle % 1000 == 0) {
      loop.stop(cycle);
      const double now = cycle + (random() % 2 == 0 ? 0.0 : 1.0);
      check(loop.start(cycle % 2000 == 0, measured, now) == nullptr, "it did not start");
    }
    if (random() % 300 == 0) {
      JointMotion& joint = (random() % 2 == 0 ? measured : reference)[random() % count];
      *std::array{&joint.position, &joint.velocity, &joint.acceleration}.at(random() % 3) = wild();
    }
    before = loop.commands();
    loop.update(random() % 500 == 0 ? wild() : 0.001, measured, reference);
    check(heap_calls == calls, "the real-time side used the heap");
    check_guards(program.joints(), before, loop.commands(), Options{}.period);
    modes.insert(name_of(loop.status().mode));
  }
}

}  // namespace

void* operator new(std::size_t size) {
  ++heap_calls;
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  ++heap_calls;
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
  operator delete(memory);
}

int main(int count, char** arguments) try {
  check(count == 4, "usage: torture PROGRAM OTHER_PROGRAM CYCLES");
  const std::array texts{read_text(arguments[1]), read_text(arguments[2])};
  const Program program = Program::parse(texts[0]);
  ControlLoop loop(options_for(program));
  loop.offer_program(texts[0]);
  check(heap_calls > 0, "allocations are not being counted");

  Progress progress;
  std::set<std::string> modes;
  std::thread other([&] { offer_all(loop, texts, program.joints().size(), progress); });
  try {
    cycle_all(loop, program, std::stoi(arguments[3]), progress, modes);
  } catch (const std::logic_error& error) {
    std::cerr << "cycle " << progress.cycle << ": " << error.what() << '\n';
    modes.clear();
  }
  progress.is_over = true;
  other.join();
  for (const std::string& mode : modes) std::cout << mode << '\n';
  return modes.empty() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
