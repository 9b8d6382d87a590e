// A start changes no value, whatever it holds, and a good one saves steps.
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

class EigenStart : public Solving {};
TRIVET_ON_EACH_BACKEND(EigenStart);
TRIVET_ON_RANKS(EigenStart, "2");

// The Laplacian of a grid, whose pairs are known in closed form. Equal sides repeat its values, and a
// `stretch` of the second direction's weights parts the repeats.
struct Grid {
  Index across = 0;
  Index down = 0;
  bool periodic = false;
  double stretch = 1;

  [[nodiscard]] Index rows() const { return across * down; }

  [[nodiscard]] Value laplacian() const {
    Entries entries;
    const auto link_on = [&](Index row, Index at, Index side, Index step, double weight) {
      if (at + 1 < side || periodic) link(entries, row, row + ((at + 1) % side - at) * step, weight);
      if (!periodic && (at == 0 || at + 1 == side)) entries.push_back({row, row, weight});
    };
    for (Index row = 0; row < rows(); ++row) {
      link_on(row, row % across, across, 1, 1);
      link_on(row, row / across, down, across, stretch);
    }
    return sparse(rows(), entries);
  }

  [[nodiscard]] double angle(Index mode, Index side) const {
    return std::numbers::pi * (periodic ? 2.0 * mode / side : (mode + 1.0) / (side + 1));
  }
  [[nodiscard]] double value(Index mode) const {
    return 2 - 2 * std::cos(angle(mode % across, across)) +
           stretch * (2 - 2 * std::cos(angle(mode / across, down)));
  }
  [[nodiscard]] double cell(Index mode, Index row) const {
    const auto wave = [&](double turn, Index at) {
      return periodic ? std::cos(turn * at) + std::sin(turn * at) : std::sin(turn * (at + 1));
    };
    return wave(angle(mode % across, across), row % across) * wave(angle(mode / across, down), row / across);
  }

  [[nodiscard]] std::vector<Index> ascending_modes() const {
    std::vector<Index> modes(rows());
    std::iota(modes.begin(), modes.end(), 0);
    std::stable_sort(modes.begin(), modes.end(), [&](Index a, Index b) { return value(a) < value(b); });
    return modes;
  }
  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> found;
    for (const Index mode : ascending_modes()) found.push_back(value(mode));
    return found;
  }
  // The vectors at those places in the ascending order.
  [[nodiscard]] Value vectors(const std::vector<Index>& places, double noise = 0) const {
    const std::vector<Index> modes = ascending_modes();
    std::mt19937_64 random(places.front());
    std::vector<double> cells;
    for (Index row = 0; row < rows(); ++row) {
      for (const Index place : places)
        cells.push_back(cell(modes[place], row) + noise * (random() * 0x1p-63 - 1));
    }
    return matrix(std::ssize(places), cells);
  }
};

TEST_P(EigenStart, ExactHigherVectorsOfAPeriodicGridHideNothing) {
  const Grid grid{16, 16, true};
  expect_values(solve(Job(grid.laplacian(), 5).input("start", grid.vectors({5, 6, 7, 8, 9}))),
                {0, 0.152241, 0.152241, 0.152241, 0.152241}, 1e-6, 1e-14);
}

// Each start is a run of the lowest vectors with a few left out: fewer than k, k, or more, exact or with
// noise.
TEST_P(EigenStart, NoStartChangesAValue) {
  std::mt19937_64 random(1);
  const auto below = [&](Index count) { return static_cast<Index>(random() % count); };
  for (const std::string method : {"lobpcg", "cg", "descent"}) {
    for (const std::string preconditioner : {"auto", "ssor", "jacobi", "amg", "cholesky", "none"}) {
      const int trials = GetParam() != "serial" ? 1 : (method == "lobpcg" ? 24 : 4);
      for (int trial = 0; trial < trials; ++trial) {
        SCOPED_TRACE(method + " with " + preconditioner + ", trial " + std::to_string(trial));
        // One vector at a time cannot part values that are close, but further apart than the tolerance.
        const double stretch = 1 + std::array{0.0, 1e-9, 0.05, 1e-4}[below(method == "lobpcg" ? 4 : 3)];
        const Grid grid{12, 12, below(2) == 0, stretch};
        const Index k = 1 + below(6);
        std::vector<Index> places;
        const Index first_missing = below(k);
        const Index missing = 1 + below(5);
        for (Index j = 0, count = 1 + below(k + 3); j < count; ++j)
          places.push_back(j < first_missing ? j : j + missing);
        const Value start = grid.vectors(places, std::array{0.0, 0.0, 1e-9, 1e-5, 1e-2}[below(5)]);
        const Job job = Job(grid.laplacian(), k)
                            .input("start", start)
                            .set("method", method)
                            .set("preconditioner", preconditioner);
        expect_values(solve(job), grid.values(), 1e-8, 1e-14);
      }
    }
  }
}

TEST_P(EigenStart, AGoodStartSavesSteps) {
  const Grid grid = backend() == kEmulator ? Grid{15, 11} : Grid{30, 23};
  for (const char* method : {"lobpcg", "cg"}) {
    Job job =
        Job(grid.laplacian(), 4).set("method", method).set("preconditioner", "jacobi").set("tolerance", 1e-9);
    const double without = number(solve(job), "iterations");
    EXPECT_LT(number(solve(job.input("start", grid.vectors({0, 1, 2, 3}))), "iterations"), 0.7 * without)
        << method;
  }
}

TEST_P(EigenStart, RepeatedZeroAndHugeColumnsDoNoHarm) {
  std::vector<double> cells;
  for (int row = 0; row < 216; ++row) cells.insert(cells.end(), {1e200, 0, 1});
  for (const char* method : {"lobpcg", "cg"}) {
    solve(Job(poisson(6), 2)
              .input("start", matrix(3, cells))
              .set("method", method)
              .set("preconditioner", "jacobi"));
  }
}

}  // namespace
}  // namespace trivet::tests
