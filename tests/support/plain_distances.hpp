// Every distance between some rows, as the docs define it, and with none of the product's code.
#pragma once

#include <string>
#include <vector>

namespace trivet::tests {

// A pair is ordered by its key, and reported by its distance. They differ for cosine and haversine.
struct PairTable {
  std::size_t rows = 0;
  std::vector<double> keys;       // rows x rows
  std::vector<double> distances;  // likewise
};

PairTable all_pairs(const std::vector<double>& cells, std::size_t columns, const std::string& metric);

}  // namespace trivet::tests
