#include "plugins/lib/distance/given_distances.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

// Two whole blocks and a part, which is no whole number of vectors.
constexpr Index kRows = 141;

struct Layout {
  trivet_kind kind;
  Index down;
  Index across;
};
// By rows, by columns, with space between the cells; and condensed, without and with it.
constexpr std::array<Layout, 5> kLayouts{{{TRIVET_SQUARE, kRows, 1},
                                          {TRIVET_SQUARE, 1, kRows},
                                          {TRIVET_SQUARE, 2 * kRows, 2},
                                          {TRIVET_CONDENSED, 1, 1},
                                          {TRIVET_CONDENSED, 2, 1}}};

// In a square, the lower triangle is larger by a share that passes for rounding.
template <class T>
class Matrix {
 public:
  explicit Matrix(Layout layout) : layout_(layout), cells_(2 * kRows * kRows) {
    for (Index a = 0; a < kRows; ++a) {
      for (Index b = a + 1; b < kRows; ++b) {
        at(b, a) = static_cast<T>(expected(a, b) + 1);
        at(a, b) = static_cast<T>(expected(a, b));
      }
    }
  }
  static double expected(Index a, Index b) {
    return a == b ? 0 : static_cast<double>(1'000'000 + kRows * std::min(a, b) + std::max(a, b));
  }
  T& at(Index a, Index b) {
    return cells_[layout_.kind == TRIVET_SQUARE ? a * layout_.down + b * layout_.across
                                                : Distances::position(kRows, a, b) * layout_.down];
  }
  [[nodiscard]] Distances distances() const {
    trivet_value value = Array(cells_.data(), kRows, kRows).raw();
    value.kind = layout_.kind;
    value.row_stride = layout_.down;
    value.column_stride = layout_.across;
    return Distances(value);
  }
  [[nodiscard]] kernels::DistanceSurvey survey() const {
    return kernels::survey_distances(distances(), Device(device("serial")), "distances");
  }

 private:
  Layout layout_;
  std::vector<T> cells_;
};

template <class Check>
void on_each_matrix(const Check& check) {
  on_each_simd_target([&] {
    for (const Layout layout : kLayouts) {
      check(Matrix<float>(layout));
      check(Matrix<double>(layout));
      check(Matrix<Index>(layout));
    }
  });
}

std::vector<std::int32_t> counting(std::int32_t first, Index count) {
  std::vector<std::int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

void expect_upper_triangle(const Distances& distances) {
  const std::array lists{counting(0, 64),
                         counting(64, 64),
                         counting(128, 13),
                         counting(70, 3),
                         std::vector<std::int32_t>{5, 140, 6},
                         std::vector<std::int32_t>{90, 80, 93}};
  std::vector<double> out(std::size_t{64} * 64);
  for (const auto& down : lists) {
    for (const auto& across : lists) {
      kernels::read_distances(distances, down, across, out.data());
      for (std::size_t cell = 0; cell < down.size() * across.size(); ++cell) {
        const std::size_t i = cell / across.size();
        const std::size_t j = cell % across.size();
        ASSERT_EQ(out[64 * i + j], Matrix<double>::expected(down[i], across[j]));
      }
    }
  }
}

TEST(GivenDistances, AreReadFromTheUpperTriangleInEveryLayout) {
  on_each_matrix([](const auto& matrix) { expect_upper_triangle(matrix.distances()); });
}

TEST(GivenDistances, TellTheirWidestAndTheirZeros) {
  on_each_matrix([](auto matrix) {
    std::vector<char> touching(kRows);
    for (const auto& [a, b] : {std::pair{3, 4}, std::pair{70, 140}}) {
      matrix.at(a, b) = matrix.at(b, a) = 0;
      touching[a] = 1;
    }
    const kernels::DistanceSurvey survey = matrix.survey();
    EXPECT_EQ(survey.widest, matrix.expected(kRows - 2, kRows - 1));
    EXPECT_EQ(survey.touches_later, touching);
  });
}

TEST(GivenDistances, NameAFaultWhereverItLies) {
  kernels::Random random(1);
  on_each_simd_target([&] {
    for (const Layout layout : kLayouts) {
      for (const double fault : {-1.0, 1e146, kInfinity, double{NAN}}) {
        Matrix<double> matrix(layout);
        const Index a = random.below(kRows);
        const Index b = (a + 1 + random.below(kRows - 1)) % kRows;
        matrix.at(a, b) = fault;
        const Error error = error_of([&] { static_cast<void>(matrix.survey()); });
        EXPECT_EQ(error.place().row, std::min(a, b));
        EXPECT_EQ(error.place().column, std::max(a, b));
      }
    }
  });
}

// The greater error happens to be 100 units of float32. That must not excuse the other.
TEST(GivenDistances, RefuseAnAsymmetryBesideOneThatLooksLikeRounding) {
  std::array<double, 9> cells{0, 1e-6, 2e-6, 1e-6 + 100 * 0x1p-25, 0, 3e-6, 2e-6, 3e-6, 0};
  trivet_value value = Array(cells.data(), 3, 3).raw();
  value.kind = TRIVET_SQUARE;
  const auto survey = [&] {
    return kernels::survey_distances(Distances(value), Device(device("serial")), "distances");
  };
  EXPECT_EQ(survey().widest, 3e-6);
  cells[7] = 4e-6;
  const Error error = error_of([&] { static_cast<void>(survey()); });
  EXPECT_EQ(error.place().row, 1);
  EXPECT_EQ(error.place().column, 2);
}

}  // namespace
}  // namespace trivet::tests
