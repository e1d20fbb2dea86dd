#pragma once

#include <array>
#include <atomic>

namespace robodyn_controller {

/// Hands the latest value from one thread to another. Neither ever waits (a triple buffer).
///
/// Only the writer assigns to a slot, so only the writer can allocate or free.
template <class Value>
class Mailbox {
 public:
  explicit Mailbox(const Value& initial = {}) : slots_{initial, initial, initial} {}

  /// For the writer: replace whatever has not been taken yet.
  void post(const Value& value) {
    slots_[writing_] = value;
    writing_ = waiting_.exchange(writing_ | kUnread) & kIndex;
  }

  /// For the reader: whether `take` would find a new value.
  bool has_news() const { return (waiting_.load() & kUnread) != 0; }

  /// For the reader: make the latest value `current`, and return whether there was a new one.
  bool take() {
    if (!has_news()) return false;
    reading_ = waiting_.exchange(reading_) & kIndex;
    return true;
  }

  /// For the reader: the value last taken. It is the reader's own until the next `take`.
  Value& current() { return slots_[reading_]; }
  const Value& current() const { return slots_[reading_]; }

 private:
  static constexpr unsigned kIndex = 3;
  static constexpr unsigned kUnread = 4;
  static_assert(std::atomic<unsigned>::is_always_lock_free);

  std::array<Value, 3> slots_;
  unsigned writing_ = 0;
  std::atomic<unsigned> waiting_{1};
  unsigned reading_ = 2;
};

}  // namespace robodyn_controller
