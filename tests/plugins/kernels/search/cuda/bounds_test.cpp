// Attacks the GPU's bounds on the host, where each is tightest: a pair's own gap is the limit, and the pair
// must still pass.
#include "plugins/kernels/search/cuda/bounds.hpp"

#include <numeric>

#include "plugins/kernels/random.hpp"
#include "tests/plugins/kernels/search/index_checks.hpp"

namespace trivet::tests {
namespace {

namespace gpu = kernels::cuda;
using kernels::Norm;
using Floats = std::vector<float>;

constexpr Index kRows = 24;

// A cloud as the tile search sees it.
struct Working {
  Working(const Cloud& cloud, const std::string& metric)
      : points(points_of(cloud, metric)), sketcher(points) {
    for (Index row = 0; row < cloud.rows(); ++row) {
      kernels::Sketch sketch;
      from_centre.push_back(sketcher.sketch(points, row, sketch));
      std::ranges::copy(sketch, sketches.emplace_back().begin());
      Floats& coordinates = rows.emplace_back();
      for (Index c = 0; c < cloud.columns; ++c) {
        coordinates.push_back(
            gpu::working_coordinate(cloud[row][c], sketcher.map().centre[c], sketcher.rule().scale));
      }
    }
  }

  // Counts the pairs for which passes(query, site, radius) fails, with their limit at `share` of their gap.
  template <class Passes>
  [[nodiscard]] Index discarded(double share, const Passes& passes) const {
    Index count = 0;
    for (Index q = 0; q < points.rows(); ++q) {
      for (Index r = 0; r < points.rows(); ++r) {
        count += !passes(q, r, sketcher.rule().reach(share * points.gap(q, r), from_centre[q]));
      }
    }
    return count;
  }

  kernels::Points points;
  kernels::Sketcher sketcher;
  std::vector<double> from_centre;
  std::vector<gpu::TilePosition> sketches;
  std::vector<Floats> rows;
};

struct Rounded {
  Rounded(const Floats& row, const Floats& centre, float scale, int slab_count) {
    for (int s = 0; s < slab_count; ++s) {
      const auto y = [&](int column) {
        const std::size_t c = s * gpu::kSlabColumns + column;
        return c < row.size() ? (row[c] - centre[c]) * scale : 0;
      };
      slabs.push_back(gpu::round_slab(y, squares));
    }
  }

  std::vector<gpu::Slab> slabs;
  float squares = 0;
};

// The worst tensor core that least_score() allows for: it rounds every term down, to 24 bits of the largest.
double lowest_sum(double total, const Rounded& a, const Rounded& b) {
  constexpr int kStep = 16;
  for (std::size_t first = 0; first < a.slabs.size() * gpu::kSlabColumns; first += kStep) {
    std::vector<double> terms{total};
    double largest = std::abs(total);
    for (std::size_t c = first; c < first + kStep; ++c) {
      const auto cell = [&](const Rounded& row) {
        return __half2float(row.slabs[c / gpu::kSlabColumns][c % gpu::kSlabColumns]);
      };
      largest = std::max(largest, std::abs(terms.emplace_back(double{cell(a)} * cell(b))));
    }
    if (largest == 0 || std::isinf(largest)) continue;
    const double unit = std::scalbn(1.0, std::ilogb(largest) - 23);
    total = -unit;
    for (const double term : terms) total += std::floor(term / unit) * unit;
  }
  return total;
}

// The frame is laid over the first few rows only, so most queries lie outside it.
Index discarded_by_narrow_filter(const Working& working, double share) {
  constexpr Index kSites = 6;
  const Floats& centre = working.rows[0];
  const int slabs = (std::ssize(centre) + gpu::kNormColumns - 1) / gpu::kSlabColumns + 1;
  float extent = 0;
  for (Index r = 0; r < kSites; ++r) {
    for (std::size_t c = 0; c < centre.size(); ++c)
      extent = std::max(extent, std::abs(working.rows[r][c] - centre[c]));
  }
  const float scale = gpu::frame_scale(extent);
  return working.discarded(share, [&](Index q, Index r, float radius) {
    if (r >= kSites) return true;
    Rounded query(working.rows[q], centre, scale, slabs);
    Rounded site(working.rows[r], centre, scale, slabs);
    gpu::append_ones(query.slabs.back());
    gpu::append_norm(site.slabs.back(), site.squares);
    return lowest_sum(-gpu::least_score(radius * scale, query.squares, slabs), query, site) > 0;
  });
}

Index discarded_by_wide_filter(const Working& working, double share) {
  const Floats origin(working.points.columns());
  const int slabs = (std::ssize(origin) - 1) / gpu::kSlabColumns + 1;
  std::vector<Rounded> rounded;
  for (const Floats& row : working.rows) rounded.emplace_back(row, origin, 1, slabs);
  return working.discarded(share, [&](Index q, Index r, float radius) {
    return lowest_sum(-0.5F * rounded[r].squares, rounded[q], rounded[r]) >=
           gpu::least_score(radius, rounded[q].squares, slabs);
  });
}

Index discarded_by_float_filter(const Working& working, double share) {
  const auto columns = static_cast<int>(working.points.columns());
  return working.discarded(share, [&](Index q, Index r, float radius) {
    float total = 0;
    for (int c = 0; c < columns; ++c) {
      total = gpu::accumulate_float(working.points.norm(), total, working.rows[q][c] - working.rows[r][c]);
    }
    return total <= gpu::greatest_total(radius, columns);
  });
}

Index discarded_by_boxes(const Working& working, double share) {
  return working.discarded(share, [&](Index q, Index r, float radius) {
    return gpu::box_reaches(working.points.norm(), working.sketches[q],
                            {working.sketches[r], working.sketches[r]}, radius);
  });
}

TEST(GpuBounds, KeepEveryPairAtItsOwnGap) {
  for (const std::string& kind : cloud_kinds()) {
    for (const Index columns : {5, 29, 61, 130}) {
      SCOPED_TRACE(kind + ", " + std::to_string(columns) + " columns");
      const Cloud cloud = make_cloud(kind, kRows, columns, columns);
      for (const std::string metric : {"euclidean", "manhattan", "chebyshev"}) {
        const Working working(cloud, metric);
        EXPECT_EQ(discarded_by_boxes(working, 1), 0) << metric;
        EXPECT_EQ(metric == "euclidean" ? discarded_by_wide_filter(working, 1)
                                        : discarded_by_float_filter(working, 1),
                  0)
            << metric;
        if (metric == "euclidean" && columns <= 61) {
          EXPECT_EQ(discarded_by_narrow_filter(working, 1), 0);
        }
      }
    }
  }
}

TEST(GpuBounds, DiscardPairsOnePercentBeyondTheLimit) {
  constexpr Index kPairs = kRows * (kRows - 1);
  const Cloud cloud = make_cloud("noise", kRows, 12, 1);
  EXPECT_EQ(discarded_by_boxes({cloud, "euclidean"}, 0.99), kPairs);
  EXPECT_EQ(discarded_by_wide_filter({cloud, "euclidean"}, 0.99), kPairs);
  EXPECT_EQ(discarded_by_narrow_filter({cloud, "euclidean"}, 0.99), 6 * (kRows - 1));
  EXPECT_EQ(discarded_by_float_filter({cloud, "manhattan"}, 0.99), kPairs);
  EXPECT_EQ(discarded_by_float_filter({cloud, "chebyshev"}, 0.99), kPairs);
}

// In every column, the two values lie just short of ties that round away from each other.
TEST(GpuBounds, KeepPairsThatRoundingDrivesApart) {
  for (const int slabs : {1, 2, 40}) {
    for (const int exponent : {-26, -20, -14, 0, 13}) {
      for (const int steps : {0, 1, 30, 900}) {
        const float step = std::ldexp(1.0F, std::max(exponent - 10, -24));
        const float base = exponent < -24 ? 0 : std::ldexp(1.0F, exponent);
        const int columns = slabs * gpu::kSlabColumns;
        const Floats low(columns, base + 0.499F * step);
        const Floats high(columns, base + (0.501F + static_cast<float>(2 * steps)) * step);
        const Rounded a(low, Floats(columns), 1, slabs);
        const Rounded b(high, Floats(columns), 1, slabs);
        const float radius = (high[0] - low[0]) * std::sqrt(static_cast<float>(columns));
        EXPECT_GT(lowest_sum(-0.5F * b.squares, a, b), gpu::least_score(radius, a.squares, slabs));
        EXPECT_GT(lowest_sum(-0.5F * a.squares, b, a), gpu::least_score(radius, b.squares, slabs));
      }
    }
  }
}

// Each addition rounds up by almost half a unit.
TEST(GpuBounds, KeepManhattanSumsThatRoundUp) {
  constexpr int kColumns = 5000;
  constexpr float kSmall = 0x1.01p-24F;
  float total = 1;
  for (int c = 1; c < kColumns; ++c) total = gpu::accumulate_float(Norm::kL1, total, kSmall);
  EXPECT_LE(total, gpu::greatest_total(1 + (kColumns - 1) * kSmall, kColumns));
}

TEST(GpuBounds, PutATreesBoxNoFartherThanItsPoints) {
  for (const std::string& kind : cloud_kinds()) {
    const Cloud cloud = make_cloud(kind, 300, 3, 5);
    const auto at = [&](Index row) {
      return gpu::Position<double, 4>{{cloud[row][0], cloud[row][1], cloud[row][2], 0}};
    };
    for (const std::string metric : {"euclidean", "manhattan", "chebyshev"}) {
      const Norm norm = kernels::norm_of(kernels::metric_named(metric));
      for (Index row = 2; row < cloud.rows(); ++row) {
        const double gap = plain_distance(metric, cloud[row - 2], cloud[row], 3);
        auto box = gpu::Box<double, 4>::empty();
        box.join({at(row), at(row)});
        ASSERT_EQ(gpu::least_gap(norm, at(row - 2), box), gap) << kind;
        box.join({at(row - 1), at(row - 1)});
        ASSERT_LE(gpu::least_gap(norm, at(row - 2), box), gap) << kind;
      }
    }
  }
}

}  // namespace
}  // namespace trivet::tests
