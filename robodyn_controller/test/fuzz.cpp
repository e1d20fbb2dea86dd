// fuzz PROGRAM ROUNDS SEED: damage a program at random. The reader must refuse each result with a
// ProgramError, or else the controller must run it within that result's own limits.

#include <array>
#include <cmath>
#include <iostream>
#include <random>

#include "test/support.hpp"

namespace {

using namespace robodyn_controller;

constexpr std::array kWords{"",           "0",      "1",      "-1",     "2",      "255",
                            "4294967295", "199999", "1e308",  "-1e308", "1e-320", "1e99",
                            "4294967296", "nan",    "inf",    "-inf",   "0x10",   "+1",
                            "divide",     "sqrt",   "select", "steps",  "\n",     "checksum 1"};

void damage(std::string& text, std::mt19937& random) {
  // Half of the damage goes to the short head, which holds most of the checks.
  const std::size_t reach =
      random() % 2 == 0 ? text.size() : std::min<std::size_t>(text.size(), 300);
  const std::size_t at = random() % (reach + 1);
  const std::size_t word = text.find_last_of(" \n", at) + 1;
  const std::size_t length = text.find_first_of(" \n", word) - word;
  switch (random() % 8) {
    case 0:
      text.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 1:
      text.erase(at, random() % 2 == 0 ? random() % 40 : text.size());
      break;
    case 2:
      text.insert(at, text.substr(random() % (text.size() + 1), random() % 80));
      break;
    case 3:
    case 4:
      text.replace(word, length, std::to_string(random() % 400));
      break;
    default:
      text.replace(word, length, kWords.at(random() % kWords.size()));
  }
}

void run(const std::string& text, const Program& program, std::mt19937& random) {
  ControlLoop loop(options_for(program));
  loop.offer_program(text);
  Motion motion(program.joints().size());
  if (loop.start(true, motion, 0.0) != nullptr) return;
  std::normal_distribution<double> noise(0.0, 0.1);
  for (int cycle = 0; cycle < 4; ++cycle) {
    if (cycle == 2) loop.offer_heartbeat("law guide 1");
    if (cycle < 3) {
      loop.update(0.001, motion, motion);
    } else {
      loop.stop(0.0);
    }
    for (std::size_t i = 0; i < motion.size(); ++i) {
      const JointCommand& command = loop.commands()[i];
      const JointLimits& joint = program.joints()[i];
      check(std::abs(command.effort) <= std::abs(joint.scale) * joint.effort, "beyond the limit");
      check(std::isfinite(command.position + command.velocity + command.kp + command.kd),
            "a command is not finite");
      motion[i] = {noise(random), noise(random), noise(random)};
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  check(count == 4, "usage: fuzz PROGRAM ROUNDS SEED");
  const std::string original = read_text(arguments[1]);
  const std::string body = original.substr(0, original.rfind("checksum "));
  std::mt19937 random(static_cast<unsigned>(std::stoul(arguments[3])));
  int accepted = 0;
  int refused = 0;
  for (int round = std::stoi(arguments[2]); round > 0; --round) {
    // Most rounds get a right checksum, to reach the checks behind it.
    const bool is_signed = round % 8 != 0;
    std::string text = is_signed ? body : original;
    for (auto left = 1 + random() % 3; left > 0; --left) damage(text, random);
    if (is_signed) text += "checksum " + std::to_string(crc32(text)) + "\n";
    try {
      const Program program = Program::parse(text);
      check(is_signed || program.checksum() == crc32(body), "damage went unnoticed");
      run(text, program, random);
      ++accepted;
    } catch (const ProgramError&) {
      ++refused;
    } catch (const std::invalid_argument&) {
      ++refused;  // Two joints got one name.
    }
  }
  std::cout << accepted << ' ' << refused << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
