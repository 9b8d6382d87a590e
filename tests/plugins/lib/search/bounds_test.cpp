// Attacks each bound where it is tightest: a pair's own distance is the limit, and the pair must still pass.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "plugins/lib/search/tiles/tile_tree.hpp"
#include "plugins/lib/sketch/kd_order.hpp"
#include "plugins/lib/sketch/principal_axes.hpp"
#include "tests/plugins/lib/search/index_checks.hpp"

namespace trivet::tests {
namespace {

using namespace trivet::kernels;

std::vector<std::int32_t> first_rows(Index count) {
  std::vector<std::int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// One strip of sites in one frame.
class Strip {
 public:
  Strip(const Cloud& cloud, const std::string& metric, bool in_halves = false)
      : points_(points_of(cloud, metric)),
        scoring_(in_halves               ? Scoring::kHalfDot
                 : metric == "euclidean" ? Scoring::kByteDot
                                         : scoring_for(points_)),
        record_(Frame::record_size(points_)),
        frame_(points_, scoring_, record_.data()),
        words_(words_of(scoring_, cloud.columns)),
        strip_((words_ + 1) * kStripSites) {
    frame_.lay_over(points_, first_rows(kStripSites));
    PaddedRows padded(kStripSites, cloud.columns);
    padded.load(points_, first_rows(kStripSites));
    std::vector<std::int32_t> site(words_ + 5);
    for (Index lane = 0; lane < kStripSites; ++lane) {
      site[0] = frame_.add_site(padded[lane], &site[1]);
      for (Index word = 0; word <= words_; ++word) strip_[word * kStripSites + lane] = site[word];
    }
  }

  [[nodiscard]] bool passes(const double* query, std::int32_t site, double reduced) const {
    sift(query, reduced, false);
    return std::count(hits_->places.begin(), hits_->places.begin() + hits_->count, site) == 1;
  }

  [[nodiscard]] bool is_sure(const double* query, std::int32_t site, double reduced) const {
    sift(query, reduced, true);
    return hits_->marked == 1 && (hits_->marks[0].places[0] >> site & 1) != 0;
  }

 private:
  void sift(const double* query, double reduced, bool marks) const {
    std::vector<double> padded(PaddedRows::padded(points_.columns()));
    std::copy_n(query, points_.columns(), padded.begin());
    std::vector<std::int32_t> words(words_ + 4);
    const RoundedQuery rounded = frame_.round_query(padded.data(), words.data());
    TileQuery asked{words.data(), rounded.shift, frame_.score_limit(rounded, reduced)};
    if (marks) asked.sure = frame_.sure_score(rounded, reduced);
    filter_tile({scoring_, strip_.data(), words_, kStripSites}, &asked, first_rows(1), kStripSites, *hits_);
  }

  Points points_;
  Scoring scoring_;
  std::vector<double> record_;
  Frame frame_;
  Index words_;
  Buffer<std::int32_t> strip_;
  std::unique_ptr<Hits> hits_ = std::make_unique<Hits>();
};

void expect_all_pass(const Cloud& sites, const Cloud& queries, const std::string& metric,
                     bool in_halves = false) {
  on_each_simd_target([&] {
    const Strip strip(sites, metric, in_halves);
    for (Index query = 0; query < queries.rows(); ++query) {
      for (std::int32_t site = 0; site < kStripSites; ++site) {
        const double reduced = plain_distance(metric, queries[query], sites[site], sites.columns);
        ASSERT_FALSE(strip.is_sure(queries[query], site, std::nextafter(reduced, 0.0)));
        ASSERT_TRUE(strip.passes(queries[query], site, reduced))
            << metric << ", " << sites.columns << " columns, query " << query << ", site " << site;
      }
    }
  });
}

TEST(ScoreBound, HoldsOnHardClouds) {
  for (const std::string& kind : cloud_kinds()) {
    SCOPED_TRACE(kind);
    for (const Index columns : {5, 25, 66}) {
      Cloud queries = make_cloud(kind, 8, columns, 2);
      for (Index c = 0; c < 2 * columns; ++c) queries.cells[c] *= c < columns ? -5 : 1.5;
      for (const std::string& metric : kNorms)
        expect_all_pass(make_cloud(kind, kStripSites, columns, 1), queries, metric);
    }
  }
}

TEST(ScoreBound, HoldsInHalves) {
  constexpr Index kColumns = 2049;
  for (const std::string kind : {"noise", "ties", "offset", "uneven", "line", "huge", "tiny"}) {
    SCOPED_TRACE(kind);
    Cloud queries = make_cloud(kind, 2, kColumns, 2);
    for (Index c = 0; c < kColumns; ++c) queries.cells[c] *= -5;
    expect_all_pass(make_cloud(kind, kStripSites, kColumns, 1), queries, "euclidean", true);
  }
}

// Two sites fix the grid at whole numbers. The others lie on its diagonal, just short of halfway between grid
// points, as do the queries, so that both rounding errors are greatest, and lengthen or shorten the distance.
TEST(ScoreBound, HoldsWhereBothErrorsPointOutward) {
  for (const Index columns : {5, 25, 400}) {
    const auto diagonal = [columns](const std::vector<double>& places) {
      Cloud cloud{columns};
      for (const double place : places) cloud.cells.insert(cloud.cells.end(), columns, place);
      return cloud;
    };
    const Cloud sites = diagonal({0, 255, 0.499, 1.501, 60.499, 60.501, 127.499, 127.501, 128.499, 128.501,
                                  129.499, 200.501, 253.499, 254.501, 7.5, 8.5});
    const Cloud queries = diagonal({0.501, 61.501, 126.499, 127.001, 128.999, 130.501, 252.499, 263.9, 271,
                                    -140.999, 640.001, 1e4 + 0.5, -1e9, 1e100});
    for (const std::string& metric : kNorms) expect_all_pass(sites, queries, metric);
  }
}

TEST(ScoreBound, ScoresOfTheWidestRowsDoNotOverflow) {
  for (const Index columns : {kMostByteDotColumns, Index{70000}}) {
    Cloud corners{columns};
    for (Index row = 0; row < kStripSites; ++row)
      corners.cells.insert(corners.cells.end(), columns, row % 2 == 0 ? -1 : 1);
    const Strip strip(corners, "euclidean", columns > kMostByteDotColumns);
    EXPECT_TRUE(strip.passes(corners[0], 0, 0));
    EXPECT_TRUE(strip.passes(corners[1], 1, 0));
    EXPECT_TRUE(strip.passes(corners[1], 0, 2 * std::sqrt(columns)));
    EXPECT_TRUE(strip.passes(corners[0], 1, 2 * std::sqrt(columns)));
    EXPECT_FALSE(strip.passes(corners[1], 0, std::sqrt(columns)));
    EXPECT_FALSE(strip.passes(corners[0], 1, std::sqrt(columns)));
  }
}

TEST(Scoring, TakesHalvesOnlyWhereBytesCannotTellRowsApart) {
  EXPECT_EQ(scoring_for(points_of(make_cloud("noise", 300, 3000, 1), "euclidean")), Scoring::kHalfDot);
  EXPECT_EQ(scoring_for(points_of(make_cloud("noise", 300, 100, 1), "euclidean")), Scoring::kByteDot);
  Cloud waves{3000};
  Random random(1);
  for (Index row = 0; row < 2000; ++row) {
    const double height = random.uniform();
    const double phase = 6 * random.uniform();
    for (Index c = 0; c < waves.columns; ++c)
      waves.cells.push_back(height * (c % 2 == 0 ? phase : 6 - phase));
  }
  EXPECT_EQ(scoring_for(points_of(waves, "euclidean")), Scoring::kByteDot);
}

TEST(ScoreBound, DecidesWhatIsAFifthTooFarOrNear) {
  const Cloud sites = make_cloud("noise", kStripSites, 25, 1);
  for (const std::string& metric : kNorms) {
    on_each_simd_target([&] {
      const Strip strip(sites, metric);
      for (std::int32_t site = 1; site < kStripSites; ++site) {
        const double reduced = plain_distance(metric, sites[0], sites[site], 25);
        EXPECT_FALSE(strip.passes(sites[0], site, reduced / 1.2)) << metric;
        EXPECT_TRUE(strip.is_sure(sites[0], site, reduced * 1.2)) << metric;
      }
    });
  }
}

bool reaches(const Sketcher& sketcher, const Points& points, Index query, Index row, double reduced) {
  static PacketSketches packet;
  std::array<SketchedRow, 2> sketched{
      {{.row = static_cast<std::int32_t>(query)}, {.row = static_cast<std::int32_t>(row)}}};
  std::array<double, 2> from_centre{};
  sketcher.sketch(points, sketched, from_centre.data());
  packet.width = sketcher.width();
  packet.reach[0] = sketcher.rule().reach(reduced, from_centre[0]);
  for (int a = 0; a < kSketchWidth; ++a) packet.at[a][0] = sketched[0].at[a];
  QuerySet queries{1};
  keep_reaching(points.norm(), packet, {}, {sketched[1].at, sketched[1].at}, 0, queries);
  return queries[0] == 1;
}

// Each odd row is the row before it, moved by a share from 1 down to a few bits: along a column, where a
// sketch is exact, or towards the centre.
TEST(SketchBound, HoldsForRowsThatBarelyDiffer) {
  for (const std::string& kind : cloud_kinds()) {
    for (const Index columns : {5, 15, 16, 90}) {
      Cloud cloud = make_cloud(kind, 208, columns, 3);
      for (Index row = 1; row < cloud.rows(); row += 2) {
        for (Index c = 0; c < columns; ++c) {
          const bool moves = row % 4 == 1 || c == row % columns;
          cloud.cells[row * columns + c] =
              cloud[row - 1][c] * (moves ? 1 - std::scalbn(0.5, static_cast<int>(-row / 4)) : 1);
        }
      }
      for (const std::string& metric : kNorms) {
        const Points points = points_of(cloud, metric);
        const Sketcher sketcher(points);
        on_each_simd_target([&] {
          for (Index row = 1; row < cloud.rows(); ++row) {
            ASSERT_TRUE(reaches(sketcher, points, row, row - 1,
                                plain_distance(metric, cloud[row], cloud[row - 1], columns)))
                << kind << ", " << metric << ", " << columns << " columns, row " << row;
          }
        });
      }
    }
  }
}

TEST(SketchBound, IsTightAlongALine) {
  const Cloud line = make_cloud("line", 200, 40, 0);
  for (const std::string& metric : kNorms) {
    const Points points = points_of(line, metric);
    EXPECT_FALSE(
        reaches(Sketcher(points), points, 20, 30, 0.99 * plain_distance(metric, line[20], line[30], 40)))
        << metric;
  }
}

TEST(PrincipalAxes, AreOrthonormalForAnySample) {
  constexpr Index kColumns = 30;
  constexpr Index kCount = 14;
  for (const std::string& kind : cloud_kinds()) {
    for (const Index rows : {1, 3, 500}) {
      const Cloud cloud = make_cloud(kind, rows, kColumns, 5);
      const std::vector<double> axes = principal_axes(CentredSample(points_of(cloud, "euclidean")), kCount);
      for (Index pair = 0; pair < kCount * kCount; ++pair) {
        double dot = 0;
        for (Index c = 0; c < kColumns; ++c)
          dot += axes[c * kCount + pair / kCount] * axes[c * kCount + pair % kCount];
        ASSERT_NEAR(dot, pair / kCount == pair % kCount ? 1 : 0, kColumns * 0x1p-50) << kind;
      }
    }
  }
}

TEST(KdOrder, CutsAShuffledLineIntoItsStretches) {
  const Cloud line = make_cloud("line", 40000, 20, 0);
  std::vector<std::int32_t> rows = first_rows(line.rows());
  Random random(6);
  for (Index i = 1; i < line.rows(); ++i) std::swap(rows[i], rows[random.below(i + 1)]);
  std::vector<std::int32_t> order =
      kd_order(Device(device("openmp")), points_of(line, "euclidean"), rows, 50);
  for (auto tile = order.begin(); tile != order.end(); tile += 50) {
    ASSERT_EQ(*std::max_element(tile, tile + 50) - *std::min_element(tile, tile + 50), 49);
  }
  std::ranges::sort(order);
  EXPECT_EQ(order, first_rows(line.rows()));
}

}  // namespace
}  // namespace trivet::tests
