// Every way to say which pairs are sought: on seeded structures against a dense solve, and on cases whose
// answers are known.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "plugins/eigen/factors.hpp"
#include "plugins/eigen/host/cpu_kernels.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Vector = std::vector<double>;

class EigenSelection : public Solving {
 protected:
  // Runs the job and checks its pairs. Each value must also lie within its stated error of the expected one.
  static Outcome expect_found(const Job& job, const Vector& expected, double floor = 1e-11) {
    Outcome outcome = run("eigen", job);
    expect_true_pairs(job, outcome);
    const Vector values = cells(outcome.outputs.at("values"));
    const Vector errors = cells(outcome.outputs.at("errors"));
    EXPECT_EQ(values.size(), expected.size());
    for (std::size_t j = 0; j < std::min(values.size(), expected.size()); ++j) {
      EXPECT_NEAR(values[j], expected[j], errors[j] + floor * std::max(1.0, std::abs(expected[j])))
          << "value " << j;
      EXPECT_LE(errors[j], 1.01e-6 * std::abs(expected[j]) + 1e-9) << "value " << j;
    }
    return outcome;
  }

  static void expect_counted(const Job& job, const Vector& expected) {
    EXPECT_EQ(number(expect_found(job, expected), "counted"), expected.size());
  }
  static void refused(const Job& job, const std::string& words) {
    expect_error(job, TRIVET_BAD_INPUT, words);
  }
};
TRIVET_ON_EACH_BACKEND(EigenSelection);
TRIVET_ON_RANKS(EigenSelection, "1", "2", "3");

Vector part(const Vector& values, Index first, Index count) {
  return {values.begin() + first, values.begin() + first + count};
}

Vector between(Vector values, double lower, double upper) {
  std::erase_if(values, [&](double value) { return value < lower - 1e-11 || value > upper + 1e-11; });
  return values;
}

Vector nearest(Vector values, double shift, Index count) {
  std::ranges::sort(values, {}, [&](double value) { return std::abs(value - shift); });
  values.resize(count);
  std::ranges::sort(values);
  return values;
}

Value from_triangle(Index rows, Entries entries) {
  for (const auto& [row, column, value] : Entries(entries)) {
    if (row != column) entries.push_back({column, row, value});
  }
  return sparse(rows, entries);
}

enum class Mass { kNone, kVector, kConsistent, kLumpedWithZeros, kOfHalfRank };

// Four equal random arms on a hub, so that most values are triple. A `spread` of the arms' stiffness parts
// each triple into a cluster.
struct Star {
  Index arm_rows = 0;
  Mass mass_kind = Mass::kNone;
  double spread = 0;
  double ground = 0;   // a spring from the hub; without it there is a zero mode
  double lowered = 0;  // A is the stiffness less this times B, and so indefinite
  std::uint64_t seed = 0;

  [[nodiscard]] Index rows() const { return 4 * arm_rows + 1; }

  // Calls add(first row, factor of stiffness, draw) for each arm, with the same draws from 0.5 to 1.5.
  template <class Add>
  void for_arms(const Add& add) const {
    for (int arm = 0; arm < 4; ++arm) {
      std::mt19937_64 random(seed);
      add(1 + arm * arm_rows, 1 + arm * spread,
          [&] { return 0.5 + static_cast<double>(random()) * 0x1p-64; });
    }
  }

  [[nodiscard]] Entries mass() const {
    Entries entries{{0, 0, 1}};
    for_arms([&](Index first, double /*factor*/, const auto& draw) {
      for (Index i = first; i < first + arm_rows; ++i) {
        const double weight = mass_kind == Mass::kNone ? 1 : draw();
        const bool odd = (i - first) % 2 == 1;
        if (mass_kind == Mass::kOfHalfRank) {
          if (odd)
            entries.insert(entries.end(),
                           {{i, i, weight}, {i - 1, i - 1, 1 / weight}, {i, i - 1, 1}, {i - 1, i, 1}});
        } else if (mass_kind != Mass::kLumpedWithZeros || odd) {
          entries.push_back({i, i, weight});
        }
        if (mass_kind == Mass::kConsistent && i > first)
          entries.insert(entries.end(), {{i, i - 1, 0.2}, {i - 1, i, 0.2}});
      }
    });
    return entries;
  }

  [[nodiscard]] Entries matrix() const {
    Entries entries{{0, 0, ground}};
    for_arms([&](Index first, double factor, const auto& draw) {
      for (Index i = first; i < first + arm_rows; ++i) {
        link(entries, i == first ? 0 : i - 1, i, factor * draw());
        if (i >= first + 2)
          link(entries, first + static_cast<Index>((draw() - 0.5) * (i - first - 1)), i, factor * draw());
      }
    });
    for (const auto& [row, column, value] : mass()) entries.push_back({row, column, -lowered * value});
    return entries;
  }

  [[nodiscard]] Job job() const {
    Job job(sparse(rows(), matrix()));
    if (mass_kind == Mass::kVector) {
      Vector masses;
      for (const Entry& entry : mass()) masses.push_back(entry.value);
      job.input("mass", column(masses));
    } else if (mass_kind != Mass::kNone) {
      job.input("mass", sparse(rows(), mass()));
    }
    return job;
  }
};

struct Seeded {
  Star star;
  Vector values;
};

// Each kind of mass, on a definite, a free and an indefinite structure. Every third is small enough for a
// dense solve.
const std::vector<Seeded>& seeded_stars() {
  static const std::vector<Seeded> stars = [] {
    std::vector<Seeded> made;
    for (std::uint64_t seed = 0; seed < 15; ++seed) {
      const Star star{.arm_rows = seed % 4 == 3 ? 8 : 34,
                      .mass_kind = static_cast<Mass>(seed % 5),
                      .spread = seed % 2 == 0 ? 0 : 1e-5,
                      .ground = seed % 3 == 1 ? 0.0 : 1.0,
                      .lowered = seed % 3 == 2 ? 1.5 : 0,
                      .seed = seed};
      made.push_back({star, dense_values(star.rows(), star.matrix(), star.mass(), -1 - star.lowered)});
    }
    return made;
  }();
  return stars;
}

TEST_P(EigenSelection, BothEndsAreThoseOfADenseSolve) {
  for (const auto& [star, values] : seeded_stars()) {
    SCOPED_TRACE(star.seed);
    const Index k = 2 + static_cast<Index>(star.seed) % 7;
    expect_found(star.job().set("k", k), part(values, 0, k));
    expect_found(star.job().set("k", k).set("which", "largest"), part(values, std::ssize(values) - k, k));
  }
}

TEST_P(EigenSelection, TheCountConfirmsEveryKindOfRun) {
  for (const auto& [star, values] : seeded_stars()) {
    SCOPED_TRACE(star.seed);
    const Index k = 1 + static_cast<Index>(star.seed) % 6;
    Job job = star.job().set("k", k).set("check_count", true);
    expect_counted(job, part(values, 0, k));
    if (star.seed % 2 == 0) {
      expect_counted(job.set("which", "largest"), part(values, std::ssize(values) - k, k));
    } else {
      expect_counted(job.set("near", 0.77), nearest(values, 0.77, k));
    }
  }
}

TEST_P(EigenSelection, NearAValueOrBetweenTwoTheyAreThoseOfADenseSolve) {
  for (const auto& [star, values] : seeded_stars()) {
    SCOPED_TRACE(star.seed);
    const double on_a_value = values[star.seed % 3 == 1 ? 0 : values.size() / 2];
    for (const double shift : {on_a_value, 0.61, star.seed % 2 == 0 ? -100.0 : 1000.0}) {
      expect_found(star.job().set("k", Index{5}).set("near", shift), nearest(values, shift, 5));
    }
  }
}

TEST_P(EigenSelection, AnIntervalHasThoseOfADenseSolveAndTheirCount) {
  for (const auto& [star, values] : seeded_stars()) {
    SCOPED_TRACE(star.seed);
    const double on_a_value = values[values.size() / 3];
    std::vector<std::array<double, 2>> intervals{{values[0], on_a_value}, {on_a_value, on_a_value}, {-9, -8}};
    if (star.seed % 4 == 3 || star.seed == 4) intervals.push_back({-1e3, 1e3});
    for (const auto& [lower, upper] : intervals) {
      expect_counted(star.job().between(lower, upper), between(values, lower, upper));
    }
  }
}

// The geometric stiffness is that of another star, with compression in its soft modes and tension in its
// stiff ones.
TEST_P(EigenSelection, BucklingHasTheLeastPositiveValuesOfADenseSolve) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Star star{
        .arm_rows = seed == 3 ? 4 : 34, .spread = seed == 1 ? 1e-5 : 0, .ground = 1, .seed = seed};
    Star load = star;
    load.lowered = 1 + static_cast<double>(seed);
    load.seed += 9;
    const Value geometric = scaled(sparse(star.rows(), load.matrix()), seed % 2 == 0 ? 1 : -1);
    const Vector values =
        between(dense_values(star.rows(), star.matrix(), entries_of(geometric), 0), 0, kInfinity);
    Job job = star.job().input("mass", geometric).set("problem", "buckling").set("k", Index{5});
    EXPECT_FALSE(expect_found(job, part(values, 0, 5)).outputs.contains("frequencies"));
    expect_counted(job.set("check_count", true), part(values, 0, 5));
    if (seed < 3) continue;
    refused(job.set("k", star.rows()), "only " + std::to_string(values.size()) + " positive values exist");
  }
}

// Each multiplier ties a row to the next, which is the same as merging the two.
TEST_P(EigenSelection, RowsOfLagrangeMultipliersGiveTheValuesOfTheConstrainedStructure) {
  for (const Index arm_rows : {6, 34}) {
    const Star star{.arm_rows = arm_rows, .mass_kind = Mass::kConsistent, .ground = 1, .seed = 5};
    const Index ties = arm_rows / 2;
    Entries bordered = star.matrix();
    for (Index tie = 0; tie < ties; ++tie) {
      const Index row = star.rows() + tie;
      bordered.insert(bordered.end(),
                      {{row, 2 * tie, 1}, {2 * tie, row, 1}, {row, 2 * tie + 1, -1}, {2 * tie + 1, row, -1}});
    }
    const auto merged = [&](Entries entries) {
      for (Entry& entry : entries) {
        for (Index* row : {&entry.row, &entry.column}) *row = *row < 2 * ties ? *row / 2 : *row - ties;
      }
      return entries;
    };
    const Vector values = dense_values(star.rows() - ties, merged(star.matrix()), merged(star.mass()), -1);
    const Job job =
        Job(sparse(star.rows() + ties, bordered)).input("mass", sparse(star.rows() + ties, star.mass()));
    expect_counted(Job(job).set("k", Index{6}).set("check_count", true), part(values, 0, 6));
    expect_found(Job(job).set("k", Index{6}).set("preconditioner", "jacobi"), part(values, 0, 6));
    expect_found(Job(job).set("k", Index{3}).set("which", "largest"),
                 part(values, std::ssize(values) - 3, 3));
    expect_counted(Job(job).between(0.5, 2), between(values, 0.5, 2));
  }
}

TEST_P(EigenSelection, AMethodByNameTakesASingularMassOrAnIndefiniteMatrix) {
  for (const auto& [star, values] : seeded_stars()) {
    if (star.arm_rows < 32 || (star.seed % 5 < 3 && star.lowered == 0)) continue;
    SCOPED_TRACE(star.seed);
    const char* preconditioner =
        std::array{"amg", "cholesky", "ssor", "chebyshev", "jacobi", "none", "amg"}[star.seed / 2 % 7];
    expect_found(star.job().set("k", Index{4}).set("preconditioner", preconditioner), part(values, 0, 4));
    expect_found(star.job().set("method", "cg"), part(values, 0, 1));
  }
}

TEST_P(EigenSelection, AMethodByNameTakesAFrameWithAFewPointMasses) {
  const Star star{.arm_rows = 34, .ground = 1, .seed = 1};
  const Entries masses{{30, 30, 1}, {60, 60, 2}, {99, 99, 3}};
  static const Vector values = dense_values(star.rows(), star.matrix(), masses, 0);
  for (const char* preconditioner : {"cholesky", "amg", "jacobi"}) {
    Job job = star.job().input("mass", sparse(star.rows(), masses)).set("preconditioner", preconditioner);
    for (const Index k : {1, 3}) expect_found(job.set("k", k), part(values, 0, k));
    refused(job.set("k", Index{4}), "only 3 finite values exist");
  }
}

// A cantilever of two elements, whose rotations have no mass.
TEST_P(EigenSelection, ALumpedMassGivesAsManyValuesAsItHasMasses) {
  const Value beam = from_triangle(4, {{0, 0, 192},
                                       {1, 1, 16},
                                       {2, 0, -96},
                                       {2, 1, -24},
                                       {2, 2, 96},
                                       {3, 0, 24},
                                       {3, 1, 4},
                                       {3, 2, -24},
                                       {3, 3, 8}});
  for (const Value& mass : {sparse(4, {{0, 0, 0.5}, {2, 2, 0.25}}), column(Vector{0.5, 0, 0.25, 0}),
                            column(Vector{0.5, -1e-19, 0.25, 0})}) {
    const Outcome outcome = expect_found(Job(beam, 2).input("mass", mass), {9.96180349, 264.3239108}, 1e-9);
    EXPECT_THAT(cells(outcome.outputs.at("frequencies")), Pointwise(DoubleNear(1e-6), {0.502330, 2.587547}));
    refused(Job(beam, 3).input("mass", mass), "k is 3, but only 2 finite values exist");
  }
}

TEST_P(EigenSelection, WhetherAMassIsAcceptedNeverDependsOnK) {
  const Value chain = from_triangle(3, {{0, 0, 2}, {1, 0, -1}, {1, 1, 2}, {2, 1, -1}, {2, 2, 1}});
  for (const Value& mass :
       {sparse(3, {{0, 0, 1}, {2, 2, 1}}), from_triangle(3, {{0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {2, 2, 1}})}) {
    const Vector values = dense_values(3, entries_of(chain), entries_of(mass), 0);
    for (const Index k : {1, 2}) expect_found(Job(chain, k).input("mass", mass), part(values, 0, k));
  }
  const Value negative = from_triangle(3, {{0, 0, 1}, {1, 0, 0.8}, {1, 1, 1}, {2, 1, 0.8}, {2, 2, 1}});
  for (const Index k : {1, 2, 3}) {
    refused(Job(chain, k).input("mass", negative),
            "mass is not positive semidefinite: it has a negative eigenvalue");
    refused(Job(chain, k).input("mass", column(Vector{1, -1e-3, 1})),
            "entry (2, 2), counting from 1, is -0.001");
  }
}

TEST_P(EigenSelection, AnExportsRoundingIsForgiven) {
  const Value loose = from_triangle(3, {{0, 0, 1e6}, {1, 0, -1e6}, {1, 1, 1e6}, {2, 2, -3e-10}});
  const Outcome outcome = expect_found(Job(loose, 3), {-3e-10, 0, 2e6}, 1e-9);
  EXPECT_THAT(outcome.notes, Contains(HasSubstr("2 of the 3 values are zero modes")));
  EXPECT_EQ(outcome.outputs.at("frequencies")(0), 0);

  // Six digits make a singular mass indefinite, and a penalty holds the hub.
  const Star star{.arm_rows = 34, .mass_kind = Mass::kOfHalfRank, .ground = 1e30, .seed = 2};
  Entries printed = star.mass();
  for (Entry& entry : printed) entry.value = std::round(entry.value * 1e5) / 1e5;
  Entries uneven = star.matrix();
  for (Entry& entry : uneven) entry.value *= entry.row < entry.column ? 1 + 1e-9 : 1;
  const Vector values = dense_values(star.rows(), star.matrix(), star.mass(), 0);
  const Job job = Job(sparse(star.rows(), uneven)).input("mass", sparse(star.rows(), printed));
  expect_values(run("eigen", Job(job).set("k", Index{9})), values, 1e-4);
  const Outcome band = run("eigen", Job(job).between(0, (values[7] + values[8]) / 2));
  expect_values(band, values, 1e-4);
  EXPECT_EQ(number(band, "counted"), 8);
}

TEST_P(EigenSelection, ZeroModesAreToldFromSmallValuesByTheDigitsOfTheSource) {
  for (const char* format : {"{:.6g}", "{:.8g}", "{:.12g}"}) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      // Signs that alternate hide that it is a Laplacian.
      const Star star{.arm_rows = 34, .seed = seed};
      Entries printed = entries_of(sparse(star.rows(), star.matrix()));
      for (auto& [row, column, value] : printed) {
        value = std::stod(fmt::format(fmt::runtime(format), (row + column) % 2 == 0 ? value : -value));
      }
      const Outcome outcome = run("eigen", Job(sparse(star.rows(), printed), 1 + seed % 2));
      EXPECT_THAT(outcome.notes, Contains(HasSubstr("is a zero mode"))) << format << seed;
      EXPECT_LT(outcome.outputs.at("frequencies")(0), 1e-3);
    }
  }
  // The two edge states of a chain of alternating bonds are split by 1e-7, and its entries are exact.
  Entries bonds;
  for (Index i = 1; i < 60; ++i) bonds.push_back({i, i - 1, i % 2 == 1 ? 0.6 : 1});
  EXPECT_THAT(run("eigen", Job(from_triangle(60, bonds), 4).set("near", 0.0)).notes,
              ::testing::Not(Contains(HasSubstr("zero mode"))));
}

TEST_P(EigenSelection, ACubeHasEachValueAsOftenAsItIsRepeated) {
  const Vector values = poisson_values(7);
  expect_counted(Job(poisson(7)).between(values[1], values[9]), part(values, 1, 9));
  expect_found(Job(poisson(7), 6).set("near", values[11]), part(values, 11, 6));
  expect_counted(Job(poisson(7)).between(6, 6), between(values, 6, 6));
  const Outcome cut = expect_found(Job(poisson(7), 2).set("check_count", true), part(values, 0, 2));
  EXPECT_THAT(cut.notes, Contains(HasSubstr("the count finds 2 more")));
}

// Yee's scheme for curl curl E in a square with conducting walls. The gradient at each inner node is a zero
// mode.
Value square_cavity(Index side) {
  const auto across = [&](Index x, Index y) { return y % side == 0 ? -1 : (y - 1) * side + x; };
  const auto upward = [&](Index x, Index y) { return x % side == 0 ? -1 : (side - 1 + x - 1) * side + y; };
  Entries entries;
  for (Index cell = 0; cell < side * side; ++cell) {
    const Index x = cell % side;
    const Index y = cell / side;
    const std::array edges{across(x, y), upward(x + 1, y), across(x, y + 1), upward(x, y)};
    for (int pair = 0; pair < 16; ++pair) {
      const int i = pair / 4;
      const int j = pair % 4;
      if (edges[i] >= 0 && edges[j] >= 0)
        entries.push_back({edges[i], edges[j], i / 2 == j / 2 ? 1.0 : -1.0});
    }
  }
  return sparse(2 * side * (side - 1), entries);
}

TEST_P(EigenSelection, AnIntervalPassesOverACavitysZeroModes) {
  const auto wave = [](int mode) { return 2 - 2 * std::cos(mode * std::numbers::pi / 12); };
  expect_counted(Job(square_cavity(12)).between(0.01, 0.3),
                 {wave(1), wave(1), 2 * wave(1), wave(2), wave(2)});
  EXPECT_THAT(expect_found(Job(square_cavity(12), 6), Vector(6, 0)).notes,
              Contains(HasSubstr("All 6 values found are zero modes")));
}

TEST_P(EigenSelection, TheCavityOfThePublicCasesHasItsModesAbove343ZeroModes) {
  if (GetParam() != "openmp") GTEST_SKIP() << "the built cavity serves the others";
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const auto read = [](const std::string& name) {
    return files::read_table(shared_data("../cases/" + name), {}, {}).cells;
  };
  const Job job = Job(read("maxwell_K.mtx.gz")).input("mass", read("maxwell_M.mtx.gz"));
  const Outcome modes = run("eigen", Job(job).between(1, 40));
  const auto half_wave = [](double side) { return std::pow(std::numbers::pi / side, 2); };
  expect_values(modes, {half_wave(1) + half_wave(0.8), half_wave(1) + half_wave(0.6)}, 0.01);
  EXPECT_EQ(number(modes, "counted"), 2);
  EXPECT_THAT(run("eigen", Job(job).set("k", Index{6})).notes,
              Contains(HasSubstr("All 6 values found are zero modes")));
}

// Cubic beam elements with E I = 1, pinned at both ends of a length of 1, under a load of 1.
TEST_P(EigenSelection, AColumnBucklesAtEulersLoads) {
  constexpr Index kElements = 70;
  constexpr double kH = 1.0 / kElements;
  using Element = std::array<double, 16>;
  const auto assembled = [](const Element& element, double factor) {
    // The first and the last deflection are held.
    const auto place = [](Index at) {
      return at == 0 || at == 2 * kElements ? -1 : std::min(at, 2 * kElements) - 1;
    };
    Entries entries;
    for (Index cell = 0; cell < 16 * kElements; ++cell) {
      const Index i = cell % 16 / 4;
      const Index j = cell % 4;
      const Entry entry{place(cell / 16 * 2 + i), place(cell / 16 * 2 + j),
                        factor * element[cell % 16] * std::pow(kH, i % 2 + j % 2)};
      if (entry.row >= 0 && entry.column >= 0) entries.push_back(entry);
    }
    return sparse(2 * kElements, entries);
  };
  const Value stiffness =
      assembled({12, 6, -12, 6, 6, 4, -6, 2, -12, -6, 12, -6, 6, 2, -6, 4}, std::pow(kH, -3));
  const Value geometric =
      assembled({36, 3, -36, 3, 3, 4, -3, -1, -36, -3, 36, -3, 3, -1, -3, 4}, 1 / (30 * kH));
  const double euler = std::numbers::pi * std::numbers::pi;
  Job job = Job(stiffness, 3).input("mass", geometric).set("problem", "buckling");
  expect_found(job, {euler, 4 * euler, 9 * euler}, 1e-6);
  refused(job.input("mass", scaled(geometric, -1)), "this load never buckles the structure");
}

TEST_P(EigenSelection, ACommonNullVectorIsRefused) {
  refused(Job(diagonal_matrix({1, 0, 2}), 1).input("mass", column(Vector{1, 0, 1})),
          "common null vector: row 2");
  for (const Index rows : {5, 200}) {
    const Job job = Job(cycle_laplacian(rows)).input("mass", scaled(cycle_laplacian(rows), 2));
    refused(job, "common null vector");
    refused(Job(job).between(0.1, 1), "common null vector");
  }
  // A hinge: two rows without mass, of which only one combination is tied to the rest.
  Entries entries = entries_of(poisson(6));
  const std::array<Entry, 3> tie{{{5, 0, 1}, {216, 0, 0.7}, {217, 0, -0.3}}};
  for (const Entry& one : tie) {
    for (const Entry& other : tie) entries.push_back({one.row, other.row, one.value * other.value});
  }
  Vector masses(218, 1);
  masses[216] = masses[217] = 0;
  for (const char* preconditioner : {"auto", "cholesky", "amg", "jacobi"}) {
    refused(Job(sparse(218, entries), 2).input("mass", column(masses)).set("preconditioner", preconditioner),
            "common null vector");
  }
}

TEST_P(EigenSelection, SenselessCombinationsAreRefusedWithTheirCause) {
  const Job job(poisson(3));
  refused(Job(job).between(1, 2).set("k", Index{3}), "Leave k out");
  refused(Job(job).between(1, 2).set("near", 1.0), "near and interval each say which values to find");
  refused(Job(job).set("which", "largest").set("near", 1.0), "which = largest and near");
  refused(Job(job).between(2, 1), "the lower one first");
  refused(Job(job).set("interval", 1.0), "interval takes two numbers");
  refused(Job(job).set("near", kInfinity), "near must be a finite number");
  refused(Job(job).set("near", 1.0).set("method", "cg"),
          "the method cg serves only the ends of the spectrum");
  refused(Job(job).between(1, 2).set("preconditioner", "amg"), "the preconditioner amg serves only the ends");
  refused(Job(job).set("problem", "buckling"), "buckling needs as its mass the geometric stiffness");
  refused(Job(job).input("mass", column(Vector{1, 2})), "the mass has 2 rows, and the matrix 27");
  refused(Job(job).input("mass", column(Vector(27, 0))), "the mass is zero");
  refused(Job(scaled(poisson(3), -1)).input("mass", poisson(3)).set("problem", "buckling"),
          "positive definite");
}

TEST(EigenCount, SeesAValueThatIterationHasMissed) {
  const BareCall bare("serial");
  const auto kernels = eigen::cpu_kernels(bare.get().device());
  const eigen::Context context{bare.get(), bare.get().device(), *kernels, {}, linalg::lone_rank()};
  const Value cube = poisson(6);
  const auto agrees = [&](const std::vector<int>& places) {
    std::vector<eigen::Eigenpairs> solved(1);
    for (const int place : places) solved[0].ritz_values.push_back({poisson_values(6)[place], 1e-9, 1});
    return eigen::count_agrees(context, {.matrix = view(cube), .target = {4, 1e-6}}, solved);
  };
  EXPECT_TRUE(agrees({0, 1, 2, 3}));
  EXPECT_FALSE(agrees({0, 1, 2, 4}));
  EXPECT_FALSE(agrees({1, 2, 3, 4}));
}

}  // namespace
}  // namespace trivet::tests
