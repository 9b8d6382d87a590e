// A vertex separator of a graph, and its refinement by local moves (Fiduccia and Mattheyses 1982).
#pragma once

#include <array>

#include "plugins/lib/linalg/ordering/graph.hpp"

namespace trivet::linalg {

// 0, 1 or kSeparator. No edge joins side 0 to side 1.
using Side = std::uint8_t;
inline constexpr Side kSeparator = 2;

struct Cut {
  std::vector<Side> sides;
  std::array<Index, 3> weights{};  // of each side

  // Lower is better: the separator's weight, raised a little for uneven sides.
  [[nodiscard]] double cost() const;
};

// Improves a cut by Fiduccia-Mattheyses passes, which let no side grow beyond `heaviest_side`.
Cut refined(const Graph& graph, std::vector<Side> sides, Index heaviest_side);

}  // namespace trivet::linalg
