// Attacks the GPU's bounds on the host, where each is tightest: a pair's own distance is the limit, and the
// pair must still pass.
#include "plugins/lib/search/cuda/tiles/bounds.hpp"

#include "tests/plugins/lib/search/index_checks.hpp"

namespace trivet::tests {
namespace {

namespace gpu = kernels::cuda;
using kernels::Norm;
using Floats = std::vector<float>;

constexpr Index kRows = 24;
constexpr Index kSites = 6;  // in the narrow filter's frame

struct Frame {
  std::vector<double> centre;
  double scale;

  [[nodiscard]] Floats of(const double* row) const {
    Floats y;
    for (std::size_t c = 0; c < centre.size(); ++c) y.push_back(gpu::in_frame(row[c], centre[c], scale));
    return y;
  }
};

// A cloud as the tile search sees it.
struct Sketched {
  Sketched(const Cloud& source, const std::string& metric)
      : cloud(source),
        points(points_of(cloud, metric)),
        sketcher(points),
        frame{sketcher.map().centre, sketcher.rule().scale} {
    for (std::int32_t row = 0; row < cloud.rows(); ++row) {
      kernels::SketchedRow entry{.row = row};
      sketcher.sketch(points, {&entry, 1}, &from_centre.emplace_back());
      std::ranges::copy(entry.at, sketches.emplace_back().begin());
    }
  }

  // Counts the pairs for which passes(query, site, limit) fails, with the limit at `share` of their distance.
  template <class Passes>
  [[nodiscard]] Index discarded(double share, const Passes& passes) const {
    Index count = 0;
    for (Index q = 0; q < points.rows(); ++q) {
      for (Index r = 0; r < points.rows(); ++r) count += !passes(q, r, share * points.reduced_distance(q, r));
    }
    return count;
  }

  const Cloud& cloud;
  kernels::Points points;
  kernels::Sketcher sketcher;
  Frame frame;
  std::vector<double> from_centre;
  std::vector<gpu::TilePosition> sketches;
};

struct Rounded {
  Rounded(Floats y, int slab_count) {
    y.resize(std::size_t{gpu::kSlabColumns} * slab_count);
    for (int s = 0; s < slab_count; ++s) {
      slabs.push_back(gpu::round_slab([&](int c) { return y[s * gpu::kSlabColumns + c]; }, squares));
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

template <int kSlabs>
bool passes_narrow_filter(const Frame& frame, const double* query_row, const double* site_row, double limit) {
  Rounded query({}, kSlabs);
  const gpu::FramedQuery framed = gpu::round_in_frame<kSlabs>(
      frame.scale,
      [&](int slab, double scale, auto& y) {
        Floats all = Frame{frame.centre, scale}.of(query_row);
        all.resize(std::size_t{kSlabs} * gpu::kSlabColumns);
        std::copy_n(&all[slab * y.size()], y.size(), y.begin());
      },
      [&](int slab, const gpu::Slab& halves) { query.slabs[slab] = halves; });
  Rounded site(frame.of(site_row), kSlabs);
  gpu::append_norm(site.slabs.back(), site.squares);
  return lowest_sum(-framed.least(gpu::frame_radius(limit, frame.scale), kSlabs), query, site) > 0;
}

// The frame is laid over the first few rows only, so most queries lie outside it.
Index discarded_by_narrow_filter(const Sketched& given, double share) {
  const Cloud& cloud = given.cloud;
  const auto passes = cloud.columns + gpu::kNormColumns <= gpu::kSlabColumns ? passes_narrow_filter<1>
                                                                             : passes_narrow_filter<2>;
  double extent = 0;
  for (Index r = 0; r < kSites; ++r)
    extent = std::max(extent, plain_distance("chebyshev", cloud[0], cloud[r], cloud.columns));
  const Frame frame{{cloud[0], cloud[0] + cloud.columns}, gpu::frame_scale(extent)};
  return given.discarded(share, [&](Index q, Index r, double limit) {
    return r >= kSites || passes(frame, cloud[q], cloud[r], limit);
  });
}

Index discarded_by_wide_filter(const Sketched& given, double share) {
  const auto slabs = static_cast<int>((given.cloud.columns - 1) / gpu::kSlabColumns + 1);
  std::vector<Rounded> rounded;
  for (Index row = 0; row < given.cloud.rows(); ++row)
    rounded.emplace_back(given.frame.of(given.cloud[row]), slabs);
  return given.discarded(share, [&](Index q, Index r, double limit) {
    return lowest_sum(-0.5F * rounded[r].squares, rounded[q], rounded[r]) >=
           gpu::least_score(gpu::frame_radius(limit, given.frame.scale), rounded[q].squares, slabs);
  });
}

// The first three rows are the anchors, and `radius` is that of their balls.
Index discarded_from_anchors(const Sketched& given, double radius, double share) {
  const Cloud& cloud = given.cloud;
  const auto slabs = static_cast<int>((cloud.columns - 1) / gpu::kSlabColumns + 1);
  const double scale = gpu::frame_scale(radius);
  const auto square = [&](Index i, Index j) {
    return std::pow(scale * plain_distance("euclidean", cloud[i], cloud[j], cloud.columns), 2);
  };
  std::vector<Index> anchors;
  std::vector<Rounded> rounded;
  for (Index row = 0; row < cloud.rows(); ++row) {
    const Index own = std::min({0, 1, 2}, [&](Index a, Index b) { return square(row, a) < square(row, b); });
    anchors.push_back(own);
    rounded.emplace_back(Frame{{cloud[own], cloud[own] + cloud.columns}, scale}.of(cloud[row]), slabs);
  }
  return given.discarded(share, [&](Index q, Index r, double limit) {
    const float start = gpu::site_term(square(r, anchors[q]), square(r, anchors[r])) +
                        gpu::query_term(square(q, anchors[r]), square(anchors[q], anchors[r]));
    return lowest_sum(start, rounded[q], rounded[r]) >=
           gpu::least_anchored_score(gpu::frame_radius(limit, scale), rounded[q].squares, slabs);
  });
}

Index discarded_by_float_filter(const Sketched& given, double share) {
  const auto columns = static_cast<int>(given.cloud.columns);
  return given.discarded(share, [&](Index q, Index r, double limit) {
    const Floats query = given.frame.of(given.cloud[q]);
    const Floats site = given.frame.of(given.cloud[r]);
    float total = 0;
    for (int c = 0; c < columns; ++c)
      total = gpu::accumulate_float(given.points.norm(), total, query[c] - site[c]);
    return total <= gpu::greatest_total(gpu::frame_radius(limit, given.frame.scale),
                                        gpu::frame_radius(given.from_centre[q], given.frame.scale), columns);
  });
}

Index discarded_by_boxes(const Sketched& given, double share) {
  return given.discarded(share, [&](Index q, Index r, double limit) {
    return gpu::box_reaches(given.points.norm(), given.sketches[q], {given.sketches[r], given.sketches[r]},
                            given.sketcher.rule().reach(limit, given.from_centre[q]));
  });
}

TEST(GpuBounds, KeepEveryPairAtItsOwnDistance) {
  for (const std::string& kind : cloud_kinds()) {
    for (const Index columns : {5, 29, 61, 130}) {
      SCOPED_TRACE(kind + ", " + std::to_string(columns) + " columns");
      const Cloud cloud = make_cloud(kind, kRows, columns, columns);
      for (const std::string metric : {"euclidean", "manhattan", "chebyshev"}) {
        const Sketched given(cloud, metric);
        EXPECT_EQ(discarded_by_boxes(given, 1), 0) << metric;
        EXPECT_EQ(
            metric == "euclidean" ? discarded_by_wide_filter(given, 1) : discarded_by_float_filter(given, 1),
            0)
            << metric;
        if (metric == "euclidean" && columns <= 61) {
          EXPECT_EQ(discarded_by_narrow_filter(given, 1), 0);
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
  EXPECT_EQ(discarded_by_narrow_filter({cloud, "euclidean"}, 0.99), kSites * (kRows - 1));
  EXPECT_EQ(discarded_by_float_filter({cloud, "manhattan"}, 0.99), kPairs);
  EXPECT_EQ(discarded_by_float_filter({cloud, "chebyshev"}, 0.99), kPairs);
}

// The smaller the balls, the more rows are clamped.
TEST(GpuBounds, KeepEveryPairFromAnchorsWithBallsOfAnySize) {
  for (const std::string& kind : cloud_kinds()) {
    const Cloud cloud = make_cloud(kind, kRows, 70, 1);
    const double usual = plain_distance("euclidean", cloud[1], cloud[11], cloud.columns);
    for (const double size : {1e-30, 1e-4, 1e-3, 1e-2, 8.0, 1e9})
      EXPECT_EQ(discarded_from_anchors({cloud, "euclidean"}, size * usual, 1), 0) << kind << ", " << size;
  }
  const Cloud noise = make_cloud("noise", kRows, 70, 1);
  EXPECT_EQ(discarded_from_anchors({noise, "euclidean"}, 8, 0.99), kRows * (kRows - 1));
}

// Both offsets from the anchor lose almost half a unit in every column, and so their product does twice.
TEST(GpuBounds, KeepEqualRowsWhoseOffsetsRoundDown) {
  for (const int slabs : {2, 40}) {
    const Floats offset(slabs * gpu::kSlabColumns, 1 + 0.499F * 0x1p-10F);
    const double square = static_cast<double>(offset.size()) * offset[0] * offset[0];
    const Rounded row(offset, slabs);
    EXPECT_GT(lowest_sum(gpu::site_term(square, square) + gpu::query_term(square, 0), row, row),
              gpu::least_anchored_score(0, row.squares, slabs));
  }
}

// The rows beyond the frame's sites are moved away, each column by up to `distance`.
Cloud with_far_queries(Index columns, double distance, std::uint64_t seed) {
  Cloud cloud = make_cloud("noise", kRows, columns, seed);
  const Cloud ways = make_cloud("noise", kRows, columns, seed + 1);
  for (Index i = kSites * columns; i < kRows * columns; ++i) cloud.cells[i] += distance * ways.cells[i];
  return cloud;
}

TEST(GpuBounds, KeepPairsWithAQueryAtAnyDistanceFromTheFrame) {
  for (const Index columns : {5, 29, 61}) {
    for (int exponent = 0; exponent < 36; ++exponent) {
      const Cloud cloud = with_far_queries(columns, std::ldexp(1.0, exponent), exponent);
      ASSERT_EQ(discarded_by_narrow_filter({cloud, "euclidean"}, 1), 0) << columns << ", " << exponent;
    }
  }
}

// Else every pair across two far clusters would be rechecked. The sites' own spread is 0.5 a column.
TEST(GpuBounds, TellAFramesSitesApartFromFarAway) {
  for (const double distance : {1e2, 1e3, 1e4}) {
    const Cloud cloud = with_far_queries(25, distance, 3);
    const Sketched given(cloud, "euclidean");
    const double share = 1 - 0.15 / given.points.reduced_distance(0, kRows - 1);
    EXPECT_GE(discarded_by_narrow_filter(given, share), kSites * (kRows - kSites)) << distance;
  }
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
        const Rounded a(low, slabs);
        const Rounded b(high, slabs);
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
  EXPECT_LE(total, gpu::greatest_total(1 + (kColumns - 1) * kSmall, 0, kColumns));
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
        const double reduced = plain_distance(metric, cloud[row - 2], cloud[row], 3);
        auto box = gpu::Box<double, 4>::empty();
        box.join({at(row), at(row)});
        ASSERT_EQ(gpu::least_distance(norm, at(row - 2), box), reduced) << kind;
        box.join({at(row - 1), at(row - 1)});
        ASSERT_LE(gpu::least_distance(norm, at(row - 2), box), reduced) << kind;
      }
    }
  }
}

}  // namespace
}  // namespace trivet::tests
