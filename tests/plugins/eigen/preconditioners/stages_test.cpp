// The colouring that the GPU's SSOR sweeps by.
#include "plugins/eigen/preconditioners/ssor/stages.hpp"

#include "plugins/lib/linalg/sparse/structure.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::eigen {
namespace {

using tests::view;

// Every entry of `triangle` is the matrix's, and leads to a stage before its row's, or after it.
void check_triangle(const StagedMatrix& staged, const Csr& triangle, const Csr& matrix, bool before) {
  EXPECT_EQ(2 * triangle.entries() + matrix.rows, matrix.entries());
  for (const Range stage : staged.stages) {
    for (Index row = stage.begin; row < stage.end; ++row) {
      for (Index at = triangle.offsets[row]; at < triangle.offsets[row + 1]; ++at) {
        const Index column = triangle.columns[at];
        ASSERT_TRUE(before ? column < stage.begin : column >= stage.end);
        ASSERT_EQ(triangle.values[at],
                  entry(matrix, staged.rows[row].original, staged.rows[column].original));
      }
    }
  }
}

TEST(SsorStages, RowsOfOneStageDoNotWaitForEachOther) {
  const tests::BareCall bare{"openmp"};
  const Call call = bare.get();
  // Nodes of 40 unknowns need more colours than the wavefronts have.
  for (const auto& matrix : {tests::poisson(14), tests::random_stiffness(12, 40, 1)}) {
    for (const Index parts : {1, 5}) {
      const StagedMatrix staged = in_stages(call.device(), bordered_form(call, view(matrix), {}, parts));
      EXPECT_EQ(staged.stages.back().end, matrix.rows);
      check_triangle(staged, staged.lower.view(), view(matrix), true);
      check_triangle(staged, staged.upper.view(), view(matrix), false);
    }
  }
  EXPECT_EQ(in_stages(call.device(), bordered_form(call, view(tests::poisson(14)), {}, 1)).stages.size(), 32);
}

}  // namespace
}  // namespace trivet::eigen
