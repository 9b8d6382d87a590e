// The rows of other ranks that a rank reads: its ghosts. It keeps copies of them behind its own rows.
#pragma once

#include <initializer_list>

#include "plugins/lib/linalg/distribution/row_distribution.hpp"

namespace trivet::eigen {

// Rows of one rank that go to others, or the reverse.
struct Mail {
  std::vector<std::int32_t> rows;  // rank after rank
  std::vector<Index> counts;       // for each rank
};

class Halo {
 public:
  // Every rank calls it with the numbers of its ghosts, ascending.
  Halo(Shares shares, std::vector<std::int32_t> ghosts);

  [[nodiscard]] const Shares& shares() const { return shares_; }
  [[nodiscard]] const Communicator& ranks() const { return shares_.ranks(); }
  [[nodiscard]] Index own_rows() const { return shares_.mine().size(); }
  [[nodiscard]] Index ghost_rows() const { return std::ssize(ghosts_.rows); }
  // The ghosts, by their numbers.
  [[nodiscard]] const Mail& ghosts() const { return ghosts_; }
  // The own rows that are ghosts of others, by their places.
  [[nodiscard]] const Mail& border() const { return border_; }
  // Of an own row, or of a ghost behind those.
  [[nodiscard]] Index number(Index place) const {
    return place < own_rows() ? shares_.mine().begin + place : ghosts_.rows[place - own_rows()];
  }

  // Sends the rows of the border, each `width` cells long, and takes the ghosts.
  template <Bytes T>
  void exchange(const T* border, T* ghosts, Index width) const {
    exchange_bytes(border, ghosts, width * Index{sizeof(T)});
  }

  // Fills the ghosts behind the own rows of `cells`.
  template <Bytes T>
  void fetch(T* cells, Index width = 1) const {
    RawVector<T> border(border_.rows.size() * width);
    T* next = border.data();
    for (const Index row : border_.rows) next = std::copy_n(cells + row * width, width, next);
    exchange(border.data(), cells + own_rows() * width, width);
  }

 private:
  void exchange_bytes(const void* border, void* ghosts, Index row_bytes) const;

  Shares shares_;
  Mail ghosts_;
  Mail border_;
};

// Turns the numbers of rows in all the lists into places: the own rows, then the ghosts that the lists need.
Halo localise(const Device& device, Shares shares, std::initializer_list<std::span<std::int32_t>> lists);

}  // namespace trivet::eigen
