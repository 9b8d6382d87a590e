// The processes that share a run, and how they agree that one of them has failed.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "trivet/communicator.hpp"

namespace trivet::core {

// Every exchange begins with a roll call, which a rank that has failed answers in its place. So no rank waits
// for one that has left, and all end with the same error.
class Ranks {
 public:
  // A single process.
  Ranks();
  explicit Ranks(std::shared_ptr<const trivet_communicator> transport);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  // Its calls throw Stopped once a rank has failed.
  [[nodiscard]] Communicator communicator() const { return Communicator(guarded_); }
  [[nodiscard]] int count() const { return guarded_.ranks; }
  // The leader alone prints and writes.
  [[nodiscard]] bool leads() const { return guarded_.rank == 0; }

  // Every rank calls these three, and gets the same answer: drivers may size their exchanges by it.
  // This rank's part of the memory of its machine, and of the cores that it shares with other ranks.
  [[nodiscard]] Index share_of_memory() const;
  [[nodiscard]] int share_of_cores() const;
  // Returns once `work` has ended well on every rank. Else throws, on all, the error of the lowest that
  // failed. `while_waiting` is told this rank's own error before it waits for the others.
  void together(const std::function<void()>& work, const std::function<void(const Error&)>& while_waiting);

 private:
  // False once any rank has failed.
  bool roll_call(const Error* mine = nullptr);
  template <auto kExchange, class... Arguments>
  static trivet_status guarded(void* self, Arguments... arguments);

  std::shared_ptr<const trivet_communicator> transport_;
  trivet_communicator guarded_;
  std::optional<Error> verdict_;
};

}  // namespace trivet::core
