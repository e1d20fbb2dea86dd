#pragma once

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "core/control_loop.hpp"

namespace robodyn_controller {

inline std::string read_text(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// The default options, for the joints of a program.
inline Options options_for(const Program& program) {
  Options options;
  for (const JointLimits& joint : program.joints()) options.joints.push_back(joint.name);
  return options;
}

inline void check(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

}  // namespace robodyn_controller
