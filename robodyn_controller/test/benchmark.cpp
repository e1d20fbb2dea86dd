// benchmark PROGRAM CYCLES: time each update of a chained controller that follows a sine.
// It prints the median, the 99.9th percentile and the maximum, in microseconds.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

#include "test/support.hpp"

int main(int count, char** arguments) try {
  using namespace robodyn_controller;
  check(count == 3, "usage: benchmark PROGRAM CYCLES");
  const std::string text = read_text(arguments[1]);
  const Options options = options_for(Program::parse(text));
  ControlLoop loop(options);
  loop.offer_program(text);
  Motion motion(options.joints.size(), {0.5});
  check(loop.start(true, motion, 0.0) == nullptr, "it did not start");

  std::vector<double> times(std::stoul(arguments[2]));
  double time = 0.0;
  for (double& taken : times) {
    double rate = 1.0;
    for (JointMotion& joint : motion) {
      rate += 0.2;
      const double swing = 0.5 * std::cos(rate * time);
      joint = {swing, -0.5 * rate * std::sin(rate * time), -rate * rate * swing};
    }
    time += options.period;
    const auto before = std::chrono::steady_clock::now();
    loop.update(options.period, motion, motion);
    const auto after = std::chrono::steady_clock::now();
    taken = std::chrono::duration<double, std::micro>(after - before).count();
  }
  check(loop.status().mode == Mode::kFollowing, "it did not follow");
  std::sort(times.begin(), times.end());
  std::cout << times.at(times.size() / 2) << ' ' << times.at(times.size() * 999 / 1000) << ' '
            << times.back() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
