// The supernodal layout of a triangular factor L: dense panels of columns that have the same rows, and the
// order in which threads and ranks may work on them.
#pragma once

#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::linalg {

// Two tiles of the dense product wide. Wider panels would waste more on their square diagonal blocks.
inline constexpr int kPanelWidth = 96;

// Panels begin at multiples of so many cells: a cache line of floats.
inline constexpr Index kPanelAlignment = 16;

// Successive columns of L with the same rows. It is stored row after row: the square diagonal block, then
// the rows below it.
struct Panel {
  std::int32_t first = 0;  // column
  std::int32_t width = 0;
  std::int32_t height = 0;  // the diagonal block included
  std::int32_t parent = -1;
  bool shared = false;     // it lies above the ranks' subtrees
  std::int32_t owner = 0;  // the rank that holds its cells
  Index rows_at = 0;       // in SupernodalLayout::rows
  Index cells_at = 0;      // in the factor

  [[nodiscard]] Index below() const { return height - width; }
  [[nodiscard]] Index cells() const { return Index{width} * height; }
};

// Rows `begin` up to `end` of panel `source` are columns of a later panel, which it therefore updates.
struct Update {
  std::int32_t source = 0;
  std::int32_t begin = 0;
  std::int32_t end = 0;
};

// Panels that one thread takes in turn: a whole subtree, or a path between two forks above the subtrees.
using Segment = std::vector<std::int32_t>;

// A rank's view: its own subtrees, and all shared panels. Their rows and columns are counted in the order of
// elimination.
struct SupernodalLayout {
  [[nodiscard]] std::span<const std::int32_t> rows_of(const Panel& panel) const {
    return std::span(rows).subspan(panel.rows_at, panel.height);
  }
  [[nodiscard]] std::span<const Update> updates_of(Index panel) const {
    return {updates.data() + update_starts[panel], updates.data() + update_starts[panel + 1]};
  }

  [[nodiscard]] bool holds(const Panel& panel) const { return panel.owner == ranks.rank(); }

  Communicator ranks;
  std::vector<std::int32_t> order;  // the matrix's row at each place
  std::vector<std::int32_t> place;  // of each of the matrix's rows; -1 in another rank's subtree
  std::vector<Panel> panels;        // children before parents
  std::vector<std::int32_t> rows;   // of each panel, ascending
  Index cells = 0;
  std::vector<Update> updates;  // from the panels that this rank holds
  std::vector<Index> update_starts;
  // The segments of one stage are independent, and need only earlier stages. Stage 0 has the subtrees.
  std::vector<std::vector<Segment>> stages;
  // The shared panels, which follow. Those of one level are independent, and ascend by their owners.
  std::vector<std::vector<std::int32_t>> shared_levels;
};

SupernodalLayout supernodal_layout(const SymbolicFactor& plan, int workers);

// The panels of the stages above the subtrees, in groups that are independent.
std::vector<std::vector<std::int32_t>> top_levels(const SupernodalLayout& layout);

}  // namespace trivet::linalg
