// The core behind C functions, for test/support/controller.py. A null result means success.

#include <cstring>
#include <sstream>

#include "core/control_loop.hpp"

namespace {

using namespace robodyn_controller;

struct Handle {
  explicit Handle(const Options& given) : options(given), loop(given) {}
  Options options;
  ControlLoop loop;
};

/// Keep a text until the next call.
const char* lend(const std::string& text) {
  static std::string kept;
  kept = text;
  return kept.c_str();
}

template <class Work>
const char* attempt(Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    return lend(error.what());
  }
  return nullptr;
}

Motion motion(const double* rows, std::size_t count) {
  Motion result(count);
  for (std::size_t i = 0; i < count; ++i)
    result[i] = {rows[3 * i], rows[3 * i + 1], rows[3 * i + 2]};
  return result;
}

}  // namespace

extern "C" {

const char* evaluate(const char* text, const double* measured, const double* target,
                     bool is_floating, LawOutput* outputs) {
  return attempt([&] {
    Program program = Program::parse(text);
    const std::size_t count = program.joints().size();
    std::vector<LawOutput> law(count);
    program.evaluate(motion(measured, count), motion(target, count), is_floating, law);
    std::memcpy(outputs, law.data(), count * sizeof(LawOutput));
  });
}

const char* create(const char* joints, const double* values, Handle** handle) {
  return attempt([&] {
    Options options{{},        values[0] > 0.0, values[1] > 0.0, values[2], values[3],
                    values[4], values[5],       values[6],       values[7]};
    std::istringstream lines(joints);
    for (std::string name; std::getline(lines, name);) options.joints.push_back(name);
    *handle = new Handle(options);
  });
}

void default_options(double* values) {
  const Options options;
  for (const double value :
       {0.0, 0.0, options.period, options.command_timeout, options.heartbeat_timeout,
        options.state_timeout, options.blend_time, options.deceleration}) {
    *values++ = value;
  }
}

void destroy(Handle* handle) {
  delete handle;
}

const char* offer_program(Handle* handle, const char* text, double now) {
  return attempt([&] { handle->loop.offer_program(text, now); });
}

void offer_fallback(Handle* handle, bool exists) {
  handle->loop.offer_fallback(exists);
}

bool offer_command(Handle* handle, const double* efforts, std::size_t count) {
  return handle->loop.offer_command({efforts, efforts + count});
}

bool offer_heartbeat(Handle* handle, const char* text) {
  return handle->loop.offer_heartbeat(text);
}

const char* start(Handle* handle, bool is_chained, const double* measured, double now) {
  return handle->loop.start(is_chained, motion(measured, handle->options.joints.size()), now);
}

bool update(Handle* handle, double elapsed, const double* measured, const double* reference) {
  const std::size_t count = handle->options.joints.size();
  return handle->loop.update(elapsed, motion(measured, count), motion(reference, count));
}

void stop(Handle* handle, double now) {
  handle->loop.stop(now);
}

void commands(Handle* handle, JointCommand* rows) {
  const std::vector<JointCommand>& current = handle->loop.commands();
  std::memcpy(rows, current.data(), current.size() * sizeof(JointCommand));
}

/// The level, the stopped session, the saturated cycles and the description, with spaces.
const char* status(Handle* handle) {
  const Status current = handle->loop.status();
  std::ostringstream text;
  text << static_cast<int>(level_of(current)) << ' ' << current.stopped_session << ' '
       << current.saturated_cycles << ' ' << describe(current, handle->options.joints);
  return lend(text.str());
}
}
