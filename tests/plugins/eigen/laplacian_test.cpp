// Graph Laplacians as users make them: rounded, or with so wide a range of weights that zero modes abound.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

class EigenLaplacians : public Solving {};
TRIVET_ON_EACH_BACKEND(EigenLaplacians);
TRIVET_ON_RANKS(EigenLaplacians, "3");

constexpr std::array kMethods{"lobpcg", "cg", "descent"};

// D - W for the weights exp(-sharpness d^2) between points in a square. With `loops`, each point's weight of
// 1 to itself goes into D and is taken off again, as in the usual diag(W.sum(1)) - W.
Entries gaussian_laplacian(Index points, double side, double sharpness, std::uint64_t seed,
                           bool loops = false) {
  std::mt19937_64 random(seed);
  std::vector<double> places(2 * points);
  for (double& place : places) place = side * static_cast<double>(random()) * 0x1p-64;
  Entries entries;
  for (Index i = 0; i < points; ++i) {
    double degree = loops ? 1 : 0;
    for (Index j = 0; j < points; ++j) {
      const double weight = std::exp(-sharpness * (std::pow(places[2 * i] - places[2 * j], 2) +
                                                   std::pow(places[2 * i + 1] - places[2 * j + 1], 2)));
      if (j == i || weight < 1e-100) continue;
      entries.push_back({i, j, -weight});
      degree += weight;
    }
    entries.push_back({i, i, loops ? degree - 1 : degree});
  }
  return entries;
}

// Scaled by rows and then by columns, as SciPy does it, so the triangles round apart.
Entries normalised_in_float32(Entries entries) {
  std::vector<float> roots;
  for (const Entry& entry : entries) {
    if (entry.row == entry.column) roots.push_back(std::sqrt(static_cast<float>(entry.value)));
  }
  for (auto& [row, column, value] : entries)
    value = row == column ? 1 : static_cast<float>(value) / roots[row] / roots[column];
  return entries;
}

TEST_P(EigenLaplacians, ScipysFloat32TriangleIsSolved) {
  const Entries entries{
      {0, 0, 1}, {0, 1, -0.6837635040283203},  {0, 2, -0.6154574751853943}, {1, 0, -0.6837635040283203},
      {1, 1, 1}, {1, 2, -0.15430334210395813}, {2, 0, -0.6154574155807495}, {2, 1, -0.15430334210395813},
      {2, 2, 1}};
  expect_values(run("eigen", Job(sparse(3, entries), 2)), {0, 1.153402}, 1e-6, 1e-7);
}

TEST_P(EigenLaplacians, RoundingAtTheSourcesPrecisionIsForgiven) {
  for (const Index rows : {40, 160}) {
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
      const Entries exact = gaussian_laplacian(rows, 3, 4, seed);
      const Entries normalised = normalised_in_float32(exact);
      EXPECT_NEAR(number(run("eigen", Job(sparse(rows, normalised), 3).set("method", kMethods[seed - 1])),
                         "smallest"),
                  0, 1e-7);
      for (const char* format : {"{:.6g}", "{:.6f}"}) {
        Entries printed = exact;
        for (Entry& entry : printed) entry.value = std::stod(fmt::format(fmt::runtime(format), entry.value));
        const Outcome outcome = solve(Job(sparse(rows, printed), 3).set("method", kMethods[seed - 1]));
        EXPECT_NEAR(number(outcome, "smallest"), 0, 1e-5);
      }
    }
  }
}

TEST_P(EigenLaplacians, MoreThanRoundingIsStillRefused) {
  const auto with = [](Entry change) {
    Entries entries = entries_of(cycle_laplacian(50));
    entries.push_back(change);
    return Job(sparse(50, entries), 2);
  };
  expect_error(with({3, 4, 1e-4}), TRIVET_BAD_INPUT, "not symmetric: entry (4, 5)");
  expect_error(with({3, 30, -1e-8}), TRIVET_BAD_INPUT, "not symmetric: entry (4, 31)");
  EXPECT_LT(number(solve(with({3, 3, -0.01})), "smallest"), -1e-4);
}

TEST_P(EigenLaplacians, DozensOfNumericalZeroModesTakeNoStep) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Value laplacian = sparse(150, gaussian_laplacian(150, 15, 50, seed, seed % 2 == 0));
    for (const char* method : kMethods) {
      const Outcome outcome = solve(Job(laplacian, 6 * seed)
                                        .set("max_iterations", Index{1})
                                        .set("method", method)
                                        .set("preconditioner", "none"));
      expect_values(outcome, std::vector(24, 0.0), 0, 1e-15);
      EXPECT_EQ(number(outcome, "iterations"), 0);
    }
  }
}

// Their values run through all decades from the rounding level up.
TEST_P(EigenLaplacians, PairsBeyondTheNumericalZeroModesAreFound) {
  for (std::uint64_t seed = 1; seed <= (GetParam() == "serial" ? 4 : 1); ++seed) {
    const Value laplacian = sparse(200, gaussian_laplacian(200, 8, 50, seed, seed % 2 == 0));
    for (const char* method : kMethods) {
      SCOPED_TRACE(method + std::to_string(seed));
      const Outcome outcome =
          solve(Job(laplacian, 16).set("method", method).set("max_iterations", Index{2000}));
      EXPECT_NEAR(number(outcome, "smallest"), 0, 1e-15);
      EXPECT_GT(cells(outcome.outputs.at("values")).back(), 1e-14);
    }
  }
}

// The weak links are above the zero level, but their modes are not.
TEST_P(EigenLaplacians, ZeroModesMayOutnumberTheVectors) {
  for (const double weak_link : {1e-16, 1e-15, 1e-14}) {
    if (backend() == kEmulator && weak_link != 1e-15) continue;
    Entries entries;
    for (Index i = 1; i < 400; ++i) link(entries, i - 1, i, i % 20 == 0 ? weak_link : 1);
    for (const char* method : kMethods) {
      SCOPED_TRACE(method);
      const Job job = Job(sparse(400, entries), 6).set("method", method).set("max_iterations", Index{300});
      expect_values(solve(job), std::vector(6, 0.0), 0, 1e-14);
    }
  }
}

// A path of n rows has the values 4 sin^2(j pi / 2n), however heavy the other components are.
TEST_P(EigenLaplacians, AHeavyComponentDoesNotRoundALightOne) {
  for (const Index rows : {40, 200}) {
    Entries entries;
    for (Index i = 1; i < rows; ++i) link(entries, i - 1, i);
    link(entries, rows, rows + 1, 0x1p70);
    const auto value = [&](int j) { return 4 * std::pow(std::sin(j * std::numbers::pi / (2.0 * rows)), 2); };
    for (const char* method : kMethods) {
      const Outcome outcome = run("eigen", Job(sparse(rows + 2, entries), 4).set("method", method));
      expect_values(outcome, {0, 0, value(1), value(2)}, 1e-6, 1e-9);
    }
  }
}

}  // namespace
}  // namespace trivet::tests
