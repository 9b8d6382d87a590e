// The ranks that share a call. A single process has a communicator of one rank.
#pragma once

#include <numeric>
#include <span>
#include <type_traits>
#include <vector>

#include "trivet/device.hpp"

namespace trivet {

template <class T>
concept Bytes = std::is_trivially_copyable_v<T>;

class Communicator {
 public:
  explicit Communicator(const trivet_communicator& communicator) : abi_(&communicator) {}

  [[nodiscard]] int rank() const { return abi_->rank; }
  [[nodiscard]] int ranks() const { return abi_->ranks; }
  [[nodiscard]] const trivet_communicator& raw() const { return *abi_; }

  // A rank's even, contiguous share of `count` items. It may be empty.
  [[nodiscard]] Range share(Index count, int of) const {
    return {count * of / ranks(), count * (of + 1) / ranks()};
  }
  [[nodiscard]] Range share(Index count) const { return share(count, rank()); }

  template <Bytes T>
  void broadcast(std::span<T> items, int root = 0) const {
    check(abi_->broadcast(abi_->self, items.data(), static_cast<Index>(items.size_bytes()), root));
  }

  // Every rank's items, joined in rank order.
  template <Bytes T>
  [[nodiscard]] std::vector<T> all_gather(std::vector<T> mine) const {
    if (ranks() == 1) return mine;
    const std::vector<Index> sizes = gather_one(static_cast<Index>(mine.size() * sizeof(T)));
    std::vector<T> all(std::reduce(sizes.begin(), sizes.end()) / sizeof(T));
    check(abi_->all_gather(abi_->self, mine.data(), all.data(), sizes.data()));
    return all;
  }

  // Completes `rows`, each `width` items long, of which every rank has filled its share().
  template <Bytes T>
  void complete(std::span<T> rows, Index width = 1) const {
    if (ranks() == 1 || rows.empty()) return;
    const Index count = std::ssize(rows) / width;
    std::vector<Index> sizes(ranks());
    for (int r = 0; r < ranks(); ++r) sizes[r] = share(count, r).size() * width * Index{sizeof(T)};
    const std::vector<T> mine(rows.begin() + share(count).begin * width,
                              rows.begin() + share(count).end * width);
    check(abi_->all_gather(abi_->self, mine.data(), rows.data(), sizes.data()));
  }

  // Sends counts[r] of the items, in order, to each rank r, and returns what the ranks sent here.
  template <Bytes T>
  [[nodiscard]] std::vector<T> all_to_all(std::span<const T> items, std::span<const Index> counts) const {
    std::vector<Index> sent(ranks());
    std::vector<Index> received(ranks());
    for (int r = 0; r < ranks(); ++r) sent[r] = counts[r] * Index{sizeof(T)};
    const std::vector<Index> words(ranks(), sizeof(Index));
    check(abi_->all_to_all(abi_->self, sent.data(), words.data(), received.data(), words.data()));
    std::vector<T> result(std::reduce(received.begin(), received.end()) / sizeof(T));
    check(abi_->all_to_all(abi_->self, items.data(), sent.data(), result.data(), received.data()));
    return result;
  }

  // Replaces each item by its sum over the ranks, added in rank order, so that all get the same bits.
  template <Bytes T>
  void sum(std::span<T> items) const {
    if (ranks() == 1) return;
    const std::vector<T> all = all_gather(std::vector<T>(items.begin(), items.end()));
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = all[i];
      for (int r = 1; r < ranks(); ++r) items[i] += all[r * items.size() + i];
    }
  }

 private:
  [[nodiscard]] std::vector<Index> gather_one(Index mine) const {
    std::vector<Index> all(ranks());
    const std::vector<Index> words(ranks(), sizeof(Index));
    check(abi_->all_gather(abi_->self, &mine, all.data(), words.data()));
    return all;
  }

  // The rank that failed gives the message; the others only stop.
  static void check(trivet_status status) {
    if (status != TRIVET_OK) throw Stopped();
  }

  const trivet_communicator* abi_;
};

}  // namespace trivet
