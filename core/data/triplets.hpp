// Makes a matrix of bare triplets: a row, a column and a value for each entry, with nothing that gives the
// matrix's size, its symmetry or its first index. Those follow from the entries and from the other matrices
// of a step, or else the user is asked. Abaqus writes five columns, where a node and a degree of freedom
// stand for each index.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/data/csr.hpp"
#include "core/data/table.hpp"

namespace trivet::files {

inline constexpr Index kTripletColumns = 3;
inline constexpr Index kFreedomColumns = 5;
// Counting from 0, this is the last row of the largest matrix. Abaqus gives its own nodes negative numbers.
inline constexpr Index kLargestIndex = std::numeric_limits<std::int32_t>::max() - 1;

// A degree of freedom of a finite-element model.
struct Freedom {
  std::int32_t node = 0;
  std::int32_t dof = 0;

  auto operator<=>(const Freedom&) const = default;
};

// Gives freedoms codes as they come. Entries that are listed together name the same few, so it remembers only
// the recent ones, and a freedom may get several codes.
class FreedomCoder {
 public:
  std::int32_t code(Freedom freedom) {
    const std::uint32_t slot = static_cast<std::uint32_t>(freedom.node) * kUsualDofs + freedom.dof;
    std::int32_t& recent = recent_[slot % recent_.size()];
    if (freedoms_.empty() || freedoms_[recent] != freedom) {
      recent = static_cast<std::int32_t>(freedoms_.size());
      freedoms_.push_back(freedom);
    }
    return recent;
  }

  // The freedom of each code.
  std::vector<Freedom> finish() && { return std::move(freedoms_); }

 private:
  static constexpr std::uint32_t kUsualDofs = 6;

  std::array<std::int32_t, 4096> recent_{};
  std::vector<Freedom> freedoms_;
};

struct Triplets {
  std::vector<Run> runs;  // each index is the listed one less 1, so it may be -1; or it is a code
  std::vector<std::vector<Freedom>>
      freedoms;  // of five columns: for each run, those that its codes stand for
};

// How the rows of a table's matrix stand to the indices of the triplets.
struct Numbering {
  int first_index = 1;
  bool told = false;              // `first_index` was stated, or a 0 shows it
  bool settled = false;           // by `settle_numbering`
  std::vector<Freedom> freedoms;  // of five columns: one for each row, ascending
};

// The matrix is square, and ends with the last row that is listed. Repeated entries are added.
Table table_of_triplets(const std::string& name, Triplets triplets, const ReadOptions& options,
                        const Control& control);

// Makes a step's matrices, of which some or all were triplets, agree in size and numbering with the first. A
// lumped mass, for one, lists only the rows that have mass. Throws `BadInput` where that would be a guess.
void settle_numbering(std::span<Table> matrices);

}  // namespace trivet::files
