// The shifts at which a search has counted. They cut the spectrum into slices, in each of which the values
// found must become as many as were counted.
#pragma once

#include <map>
#include <optional>

#include "plugins/eigen/interior/found_pairs.hpp"

namespace trivet::eigen {

// The values above `lower`, up to `upper`.
struct Window {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

struct Slice : Window {
  std::optional<Index>
      missing;  // unknown if an end is infinite and has no count; negative if rounding has misled
};

class Counts {
 public:
  // In buckling the spectrum begins at 0.
  Counts(const ShiftedPencil& pencil, const FoundPairs& found);

  void add(const Count& count);
  [[nodiscard]] std::vector<Count> all() const;
  [[nodiscard]] Window spectrum() const { return {counts_.begin()->first, counts_.rbegin()->first}; }
  // Those that reach into the window, ascending.
  [[nodiscard]] std::vector<Slice> slices(const Window& window) const;

  // How far from a value a count must be taken, to be sure of which side it lies on.
  [[nodiscard]] double clearance(const FoundPair& pair, double coarseness = 1) const;
  // A value that has been found too near a shift, or none.
  [[nodiscard]] const FoundPair* too_near(double shift, double coarseness = 1) const;
  // Forgets the counts that are too near a value.
  void drop_doubtful();
  // For when counts and values disagree. False if the clearance can grow no more.
  bool widen_clearance();

 private:
  const ShiftedPencil& pencil_;
  const FoundPairs& found_;
  std::map<double, std::optional<Count>> counts_;  // the first and last are the spectrum's ends
  double roundings_;
};

}  // namespace trivet::eigen
