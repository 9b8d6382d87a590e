// The halo exchange of a distributed sparse product. The rows of other ranks that a rank reads are its
// ghosts, and it keeps copies of them behind its own rows.
#pragma once

#include <initializer_list>

#include "plugins/lib/linalg/distribution/row_distribution.hpp"

namespace trivet::linalg {

// Rows of one rank that go to others, or the reverse.
struct RowsByRank {
  std::vector<std::int32_t> rows;  // rank after rank
  std::vector<Index> counts;       // for each rank
};

class Halo {
 public:
  // Every rank calls it with the numbers of its ghosts, ascending.
  Halo(RankRanges ranges, std::vector<std::int32_t> ghosts);

  [[nodiscard]] const RankRanges& ranges() const { return ranges_; }
  [[nodiscard]] const Communicator& ranks() const { return ranges_.ranks(); }
  [[nodiscard]] Index own_rows() const { return ranges_.mine().size(); }
  [[nodiscard]] Index ghost_rows() const { return std::ssize(ghosts_.rows); }
  // The ghosts, by their numbers.
  [[nodiscard]] const RowsByRank& ghosts() const { return ghosts_; }
  // The own rows that are ghosts of others, by their places.
  [[nodiscard]] const RowsByRank& border() const { return border_; }
  // Of an own row, or of a ghost behind those.
  [[nodiscard]] Index number(Index place) const {
    return place < own_rows() ? ranges_.mine().begin + place : ghosts_.rows[place - own_rows()];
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

  RankRanges ranges_;
  RowsByRank ghosts_;
  RowsByRank border_;
};

// Turns the numbers of rows in all the lists into places: the own rows, then the ghosts that the lists need.
Halo localise(const Device& device, RankRanges ranges, std::initializer_list<std::span<std::int32_t>> lists);

}  // namespace trivet::linalg
