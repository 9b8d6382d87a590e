// Collective operations that leave every rank with the same dense matrix, or the same lists.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <vector>

#include "plugins/lib/linalg/dense/block.hpp"
#include "trivet/communicator.hpp"

namespace trivet::linalg {

// Gives every rank the first one's results of dense algebra. Other processors round in other ways, and could
// choose other vectors for a repeated value.
void broadcast_from_first(const Communicator& ranks, std::initializer_list<DenseMatrix*> matrices,
                          std::span<double> numbers = {});

// Completes a matrix with rows of `width` cells, of which this rank has filled the rows `mine`.
void complete_rows(const Communicator& ranks, std::span<const std::int32_t> mine, std::span<double> cells,
                   Index width);

// Copies each list_of(i) from the rank owners[i] to the others, where it already has its length. A list with
// a negative owner stays as it is.
template <class ListOf>
void complete_lists(const Communicator& ranks, std::span<const std::int32_t> owners, const ListOf& list_of) {
  std::vector<std::ranges::range_value_t<decltype(list_of(0))>> cells;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] == ranks.rank()) std::ranges::copy(list_of(i), std::back_inserter(cells));
  }
  cells = ranks.all_gather(std::move(cells));
  auto next = cells.begin();
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    for (std::size_t i = 0; i < owners.size(); ++i) {
      if (owners[i] == rank) next = std::ranges::copy_n(next, std::ssize(list_of(i)), list_of(i).begin()).in;
    }
  }
}

}  // namespace trivet::linalg
