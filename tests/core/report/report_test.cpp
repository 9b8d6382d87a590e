#include <fmt/core.h>

#include "plugins/lib/base/random.hpp"
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

constexpr const char* kJob = R"(
inputs.table.path = "table.csv"
steps = [
  {algorithm = "kmedoids", points = "table", k = [2, 3]},
  {algorithm = "score", predicted = "kmedoids.labels", truth = "table.class"},
  {name = "linkage", algorithm = "single-linkage", points = "table", min_clusters = 3},
  {algorithm = "probe", points = "table"},
]
)";

class Report : public Command {
 protected:
  void write_table(int rows) const {
    kernels::Random random(6);
    std::string text = "<script>,b,c,class\n";
    for (int row = 0; row < rows; ++row) {
      text += fmt::format("{},{},{},{}\n", random.uniform(), random.uniform(), random.uniform(),
                          row % 2 == 0 ? "</script><img src=x>" : "plain");
    }
    write("table.csv", text);
  }
};

TEST_F(Report, IsDrawnInABrowserWithUsersTextAsText) {
  if (shell("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not installed";
  write_table(60);
  write("job.toml", kJob);
  trivet("run job.toml --report page.html");
  const std::string page =
      shell(
          "chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
          "--user-data-dir=profile --virtual-time-budget=60000 --dump-dom page.html")
          .out;
  const std::string shown = page.substr(0, page.find("</main>"));
  ASSERT_TRUE(holds(shown, "<main data-state=\"drawn\">"));
  // The last three come from a plugin that the report knows only by its declaration.
  for (const char* title :
       {"kmedoids.labels on table", "Cluster sizes", "kmedoids.centers", "kmedoids.sweep", "score.confusion",
        "linkage.tree", "probe.parity on table", "probe.centers", "probe.drift"}) {
    EXPECT_TRUE(holds(shown, std::string("<figcaption>") + title));
  }
  EXPECT_TRUE(holds(shown, "principal axis 1"));
  EXPECT_TRUE(holds(shown, "<th>&lt;script&gt;</th>"));
  EXPECT_TRUE(holds(shown, "&lt;/script&gt;&lt;img src=x&gt;</text>"));
}

TEST_F(Report, DoesNotGrowWithTheRows) {
  std::vector<double> sizes;
  for (const int rows : {10'000, 100'000}) {
    write_table(rows);
    trivet("single-linkage --points table.csv --min-clusters 5000 --report page.html");
    sizes.push_back(static_cast<double>(read("page.html").size()));
  }
  EXPECT_LT(sizes[0], 1e6);
  EXPECT_LT(sizes[1], 1.02 * sizes[0]);
}

TEST_F(Report, IsRefusedBeforeTheWorkIfItCannotBeWritten) {
  write_table(4);
  expect_failure("probe --points table.csv --act hang --report table.csv", 2, {"--report", ".html"});
  expect_failure("probe --points table.csv --act hang --report table.csv/page.html", 2, {"--report"});
}

}  // namespace
}  // namespace trivet::tests
