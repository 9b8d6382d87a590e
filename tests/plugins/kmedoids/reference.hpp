// PAM and FasterPAM as their definitions read, on a full matrix, with sums in 128-bit integers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace trivet::tests {

struct Cloud {
  std::int64_t columns;
  std::vector<double> cells;
  std::string metric = "euclidean";
  std::vector<double> weights;  // empty: all 1

  [[nodiscard]] std::int64_t rows() const { return std::ssize(cells) / columns; }
};

// By cluster or row, as the plugin gives them.
struct Clusters {
  std::vector<std::int64_t> medoids;
  std::vector<std::int64_t> labels;
  std::vector<double> distances;
  double loss = 0;
  std::int64_t swaps = 0;

  bool operator==(const Clusters&) const = default;
};

class ReferenceMedoids {
 public:
  explicit ReferenceMedoids(const Cloud& cloud);

  // Row after row.
  [[nodiscard]] const std::vector<double>& distances() const { return distances_; }
  [[nodiscard]] Clusters pam(std::int64_t k) const;
  // For 2 <= k <= the number of distinct rows.
  [[nodiscard]] Clusters fasterpam(std::int64_t k, std::uint64_t seed) const;

 private:
  using Medoids = std::vector<std::int64_t>;
  struct Exchange {
    __int128_t loss;
    Medoids medoids;
  };

  [[nodiscard]] std::vector<__int128_t> costs(const Medoids& medoids) const;
  [[nodiscard]] __int128_t loss_with(const std::vector<__int128_t>& costs, std::int64_t row) const;
  [[nodiscard]] __int128_t loss(const Medoids& medoids) const;
  [[nodiscard]] std::vector<std::vector<__int128_t>> costs_without_each(const Medoids& medoids) const;
  [[nodiscard]] Exchange best_removal(const Medoids& medoids,
                                      const std::vector<std::vector<__int128_t>>& without,
                                      std::int64_t candidate) const;
  [[nodiscard]] Clusters clusters(const Medoids& medoids, std::int64_t swaps) const;

  std::int64_t n_;
  std::vector<double> reduced_;
  std::vector<double> distances_;
  int unit_exponent_;
  std::vector<__int128_t> costs_;  // [medoid * n + row], in units of 2^unit_exponent_
};

}  // namespace trivet::tests
