// The ranks that share a call. A single process has a communicator of one rank.
#pragma once

#include <algorithm>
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

  // Completes `items`, which hold counts[r] items of each rank r in turn, and of which every rank has filled
  // its own.
  template <Bytes T>
  void complete_parts(std::span<T> items, std::span<const Index> counts) const {
    if (ranks() == 1) return;
    const T* mine = items.data() + std::reduce(counts.begin(), counts.begin() + rank());
    check(abi_->all_gather(abi_->self, mine, items.data(), bytes_of<T>(counts).data()));
  }

  // Completes `rows`, each `width` items long, of which every rank has filled its share().
  template <Bytes T>
  void complete(std::span<T> rows, Index width = 1) const {
    if (ranks() > 1 && !rows.empty()) complete_parts(rows, shares(std::ssize(rows) / width, width));
  }

  // One item of every rank, in rank order.
  template <Bytes T>
  [[nodiscard]] std::vector<T> one_of_each(const T& mine) const {
    std::vector<T> all(ranks(), mine);
    complete<T>(all);
    return all;
  }

  // Every rank's items, joined in rank order.
  template <Bytes T>
  [[nodiscard]] std::vector<T> all_gather(std::vector<T> mine) const {
    if (ranks() == 1) return mine;
    const std::vector<Index> counts = one_of_each<Index>(std::ssize(mine));
    std::vector<T> all(std::reduce(counts.begin(), counts.end()));
    check(abi_->all_gather(abi_->self, mine.data(), all.data(), bytes_of<T>(counts).data()));
    return all;
  }

  // Sends sent_counts[r] of the items, in order, to each rank r, and takes received_counts[r] from it.
  template <Bytes T>
  void exchange(std::span<const T> sent, std::span<const Index> sent_counts, std::span<T> received,
                std::span<const Index> received_counts) const {
    check(abi_->all_to_all(abi_->self, sent.data(), bytes_of<T>(sent_counts).data(), received.data(),
                           bytes_of<T>(received_counts).data()));
  }

  // Tells each rank r to expect counts[r], and returns what each has told this one.
  template <Bytes Count = Index>
  [[nodiscard]] std::vector<Count> announce(std::span<const Index> counts) const {
    const std::vector<Index> ones(ranks(), 1);
    std::vector<Count> expected(ranks());
    exchange<Count>(counts, ones, expected, ones);
    return expected;
  }

  // Sends counts[r] of the items, in order, to each rank r, and returns what the ranks sent here.
  template <Bytes T>
  [[nodiscard]] std::vector<T> all_to_all(std::span<const T> items, std::span<const Index> counts) const {
    const std::vector<Index> expected = announce(counts);
    std::vector<T> received(std::reduce(expected.begin(), expected.end()));
    exchange<T>(items, counts, received, expected);
    return received;
  }

  // Replaces each item by its sum over the ranks, added in rank order, so that all get the same bits.
  template <Bytes T>
  void sum(std::span<T> items) const {
    if (ranks() == 1) return;
    // Up to this many, every rank adds them all, which saves an exchange. Beyond it each adds its share.
    constexpr Index kFew = 1024;
    const Index count = std::ssize(items);
    const Range mine = count <= kFew ? Range{0, count} : share(count);
    std::vector<T> terms(ranks() * mine.size());
    const std::vector<Index> counts(ranks(), mine.size());
    if (count <= kFew) {
      check(abi_->all_gather(abi_->self, items.data(), terms.data(), bytes_of<T>(counts).data()));
    } else {
      exchange<T>(items, shares(count, 1), terms, counts);
    }
    std::copy_n(terms.begin(), mine.size(), items.begin() + mine.begin);
    for (int r = 1; r < ranks(); ++r) {
      for (Index i = 0; i < mine.size(); ++i) items[mine.begin + i] += terms[r * mine.size() + i];
    }
    if (count > kFew) complete(items);
  }

 private:
  template <Lazy = 0>
  [[nodiscard]] std::vector<Index> shares(Index rows, Index width) const {
    std::vector<Index> counts(ranks());
    for (int r = 0; r < ranks(); ++r) counts[r] = share(rows, r).size() * width;
    return counts;
  }

  template <class T>
  [[nodiscard]] static std::vector<Index> bytes_of(std::span<const Index> counts) {
    std::vector<Index> sizes(counts.begin(), counts.end());
    for (Index& size : sizes) size *= Index{sizeof(T)};
    return sizes;
  }

  // The rank that failed gives the message; the others only stop.
  static void check(trivet_status status) {
    if (status != TRIVET_OK) throw Stopped();
  }

  const trivet_communicator* abi_;
};

}  // namespace trivet
