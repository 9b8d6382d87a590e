#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "plugins/lib/base/random.hpp"
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

using Json = nlohmann::json;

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

  // The text from which page.html is built: all of the page that depends on the run.
  [[nodiscard]] std::string page_data(const std::string& arguments) const {
    trivet(arguments + " --report page.html");
    const std::string page = read("page.html");
    const std::size_t begin = page.find('{', page.find("id=\"data\""));
    return page.substr(begin, page.find("</script>", begin) - begin);
  }

  [[nodiscard]] Json plot(const std::string& arguments, const std::string& kind) const {
    const Json run = Json::parse(page_data(arguments));
    for (const Json& plot : run["steps"].back()["plots"]) {
      if (plot["kind"] == kind) return plot;
    }
    throw std::runtime_error("there is no " + kind);
  }
};

class DrawnReport : public Report {
 protected:
  void SetUp() override {
    if (shell("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not installed";
  }

  [[nodiscard]] std::string drawn(const std::string& arguments) const {
    trivet(arguments + " --report page.html");
    const std::string page =
        shell(
            "chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
            "--user-data-dir=profile --virtual-time-budget=60000 --dump-dom page.html")
            .out;
    std::string shown = page.substr(0, page.find("</main>"));
    EXPECT_TRUE(holds(shown, "<main data-state=\"drawn\">"));
    return shown;
  }
};

TEST_F(DrawnReport, ShowsResultsBeforeTimesAndUsersTextAsText) {
  write_table(60);
  write("job.toml", kJob);
  const std::string shown = drawn("run job.toml");
  EXPECT_GT(shown.find("<h2>Times</h2>"), shown.rfind("<figcaption>"));
  EXPECT_TRUE(holds(shown, "<h2>Times</h2>"));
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

TEST_F(DrawnReport, TakesNamesThatJavaScriptReserves) {
  write("table.csv",
        "constructor,__proto__,class\n1,2,constructor\n2,1,constructor\n8,9,__proto__\n9,8,toString\n");
  write("job.toml", std::string(kJob).insert(
                        std::string(kJob).rfind(']'),
                        R"({name = "echo", algorithm = "probe", points = "table", labels = "table.class"},
         {name = "same", algorithm = "score", predicted = "echo.labels", truth = "table.class"})"));
  const std::string shown = drawn("run job.toml");
  for (const char* text :
       {">constructor</text>", ">__proto__</text>", ">toString</text>", "<figcaption>same.confusion"})
    EXPECT_TRUE(holds(shown, text));
}

TEST_F(DrawnReport, GivesEachClusterAColourAndNoneGrey) {
  std::string text = "x,y\n";
  for (int row = 0; row < 25; ++row) text += fmt::format("{},{}\n", row * row, row % 3);
  write("t.csv", text);
  const std::string shown = drawn("single-linkage --points t.csv --min-clusters 25");
  std::set<std::string> colours;
  for (std::size_t end = 0; (end = shown.find(R"(" opacity="0.7")", end + 1)) != std::string::npos;) {
    const std::size_t begin = shown.rfind('"', end - 1) + 1;
    colours.insert(shown.substr(begin, end - begin));
  }
  EXPECT_EQ(colours.size(), 25U);
  EXPECT_FALSE(colours.contains("#c5cad1"));
}

// A dropped row, two groups of 20 and 12 rows at steps of 1 and 2, and two far rows.
std::string two_groups_and_noise() {
  std::string text = "x,y\nNA,0\n-900,0\n2000,0\n";
  for (int i = 0; i < 20; ++i) text += fmt::format("{},0\n", i);
  for (int i = 0; i < 12; ++i) text += fmt::format("{},0\n", 119 + 2 * i);
  return text;
}

TEST_F(DrawnReport, ShowsNoiseInGreyAndEachClusterInOneColour) {
  write("t.csv", two_groups_and_noise());
  const std::string shown = drawn("hdbscan --points t.csv --missing drop --min-samples 1");
  const std::size_t tree = shown.find("<figcaption>hdbscan.condensed");
  ASSERT_NE(tree, std::string::npos);
  for (const char* part : {">noise</text>", R"(fill="#c5cad1" opacity)", R"(fill="#f58518" opacity)"})
    EXPECT_TRUE(holds(shown.substr(0, tree), part));
  for (const char* part : {R"(fill="#4c78a8")", R"(fill="#f58518")"})
    EXPECT_TRUE(holds(shown.substr(tree), part));
  EXPECT_FALSE(holds(shown, "hdbscan.tree"));
  EXPECT_FALSE(holds(shown, "NaN"));
}

TEST_F(Report, DrawsACondensedTreeAsWideAsItsRows) {
  write("t.csv", two_groups_and_noise());
  const Json segments =
      plot("hdbscan --points t.csv --missing drop --min-samples 1", "condensed")["segments"];
  ASSERT_EQ(segments.size(), 3U);
  EXPECT_EQ(segments[0]["rows"].front(), 34);
  EXPECT_EQ(segments[0]["rows"].back(), 32);
  EXPECT_EQ(segments[0]["chosen"], false);
  for (const Json& group : {segments[1], segments[2]}) {
    const bool first = group["label"] == "0";
    EXPECT_EQ(group["chosen"], true);
    EXPECT_EQ(group["rows"].front(), first ? 20 : 12);
    EXPECT_DOUBLE_EQ(group["from"], 100);
    EXPECT_DOUBLE_EQ(group["to"], first ? 1 : 2);
  }
  const Json whole =
      plot("hdbscan --points t.csv --missing drop --min-cluster-size 15 --allow-single-cluster", "condensed");
  EXPECT_EQ(whole["segments"].at(0)["chosen"], true);
}

TEST_F(Report, ShowsASmallClusterAmongMuchNoise) {
  std::string text = "x\n";
  for (int row = 0; row < 20'000; ++row) text += fmt::format("{}\n", row < 10 ? 0 : row);
  write("t.csv", text);
  const Json labels = plot("dbscan --points t.csv --radius 1", "scatter")["label"];
  EXPECT_EQ(labels.size(), 4000U);
  EXPECT_EQ(std::count(labels.begin(), labels.end(), "0"), 10);
}

TEST_F(Report, AndTheSummaryShowFrequenciesOnlyBesideAMass) {
  write("k.csv", "8,0,0\n0,32,0\n0,0,72\n");
  write("m.csv", "mass\n2\n2\n2\n");
  const std::string modes = "eigen --matrix k.csv --mass m.csv --k 2";
  const Json table = plot(modes, "table");
  const Json& header = table["header"];
  EXPECT_EQ(table["rows"][1].at(std::find(header.begin(), header.end(), "frequencies") - header.begin()),
            "0.6366197724");
  for (const char* part : {"frequencies", "errors", "0.6366197724"}) EXPECT_TRUE(holds(trivet(modes), part));
  EXPECT_FALSE(holds(trivet("eigen --matrix k.csv") + page_data("eigen --matrix k.csv"), "frequencies"));
}

TEST_F(Report, MarksTheCutOfADendrogram) {
  write("t.csv", "x\n0\n1\n4\n11\n");
  EXPECT_EQ(plot("single-linkage --points t.csv --min-clusters 2", "dendrogram")["threshold"], 5);
  EXPECT_FALSE(plot("single-linkage --points t.csv", "dendrogram").contains("threshold"));
}

TEST_F(DrawnReport, KeepsAZeroEigenvalueOffALogAxis) {
  write("m.mtx",
        "%%MatrixMarket matrix coordinate real symmetric\n4 4 4\n1 1 1e-17\n2 2 0.5\n3 3 2\n4 4 9\n");
  EXPECT_TRUE(holds(drawn("eigen --matrix m.mtx --k 3"), "Y-axis titled 'value' for a linear scale"));
}

TEST_F(DrawnReport, KeepsAMapOfThePacificInOnePiece) {
  write("t.csv", "lat,lon\n-17,177\n-14,-172\n");
  const std::string shown = drawn("kmedoids --points t.csv --metric haversine --k 2");
  for (const char* tick : {">178</text>", ">-174</text>"}) EXPECT_TRUE(holds(shown, tick));
  EXPECT_FALSE(holds(shown, ">100</text>"));
}

constexpr const char* kPeople =
    "ssn,email,town,pay,x,y\n7770001,one@mail,Avon,9990001,1,2\n7770002,two@mail,Avon,9990002,2,1\n"
    "7770003,six@mail,Bath,9990003,8,9\n7770004,ten@mail,Bath,9990004,9,8\n";

void expect_none_of(const std::string& data, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) EXPECT_FALSE(holds(data, part)) << part << " is in " << data;
}

TEST_F(Report, NeverHoldsAnExcludedColumn) {
  write("t.csv", kPeople);
  for (const char* flags :
       {"--exclude ssn,email,pay", "--exclude 0,EMAIL,3 --id ssn", "--columns x,y --id town"}) {
    const std::string data = page_data(std::string("kmedoids --points t.csv --k 2 ") + flags);
    expect_none_of(data, {"ssn", "email", "pay", "\"777000", "@mail", "\"999000"});
    EXPECT_TRUE(holds(data, "Bath"));
  }
}

TEST_F(Report, NeverHoldsWhatStepsMakeOfAnExcludedColumn) {
  write("t.csv", kPeople);
  write("job.toml", R"(
inputs.t = {path = "t.csv", exclude = ["ssn", "email", "pay"]}
inputs.again.path = "t.csv"
steps = [
  {name = "a", algorithm = "probe", points = "t", labels = "t.email"},
  {algorithm = "score", predicted = "a.labels", truth = "t.town"},
  {name = "b", algorithm = "probe", points = "t.pay"},
  {algorithm = "kmedoids", points = "b.points", k = 2},
  {name = "c", algorithm = "probe", points = "again"},
])");
  const std::string data = page_data("run job.toml");
  expect_none_of(data, {"ssn", "email", "pay", "7770001", "@mail", "9990001"});
  EXPECT_TRUE(holds(data, "a.parity on t"));
  EXPECT_TRUE(holds(data, "draws on an excluded column"));
}

TEST_F(Report, PutsNorthUpOnAMap) {
  for (const char* table :
       {"lat,lon\n48,2\n52,13\n", "Longitude,Latitude\n2,48\n13,52\n", "48.0,2.0\n52.0,13.0\n"}) {
    write("t.csv", table);
    const Json map = plot("kmedoids --points t.csv --metric haversine --k 2", "scatter");
    EXPECT_EQ(map["axes"], Json::array({"longitude", "latitude"}));
    EXPECT_EQ(map["x"][0], 2) << table;
    EXPECT_EQ(map["y"][0], 48) << table;
  }
}

// Four tight groups join in pairs. Far from them, a hundred lone pairs each merge just below the limit.
TEST_F(Report, ShowsTheLargestBranchesOfATreeThatStopsShort) {
  std::string text = "x\n";
  for (const int start : {0, 22, 100, 123}) {
    for (int i = 0; i < 20; ++i) text += fmt::format("{}\n", start + i);
  }
  for (int pair = 10; pair < 110; ++pair) text += fmt::format("{}\n{}\n", 100 * pair, 100 * pair + 5);
  write("t.csv", text);
  const Json tree = plot("single-linkage --points t.csv --max-distance 5", "dendrogram");
  std::set<double> heights;
  for (const Json& merge : tree["merges"]) {
    if (merge["children"][0]["size"] == 20 && merge["children"][1]["size"] == 20)
      heights.insert(merge["height"].get<double>());
  }
  EXPECT_EQ(heights, (std::set<double>{3, 4}));
  EXPECT_TRUE(holds(tree["caption"], "102 clusters stay apart"));
}

TEST_F(Report, NamesNoMetricForGivenDistancesAndRoundsLongFractions) {
  write("d.csv", "0,3,7\n3,0,5\n7,5,0\n");
  expect_none_of(
      page_data("kmedoids --distances d.csv --k 2") + trivet("kmedoids --distances d.csv --k 2 --json"),
      {"metric"});
  write("t.csv", "id,x,y\n12345678901234567890,0.12345678901234566,1.50\n");
  EXPECT_TRUE(holds(page_data("kmedoids --points t.csv --k 1"), "metric"));
  EXPECT_EQ(plot("kmedoids --points t.csv --k 1", "table")["rows"][0].dump(),
            R"([0,1,0,"12345678901234567890","0.1234568","1.50"])");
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
  trivet("hdbscan --points table.csv --min-cluster-size 2 --report page.html");
  EXPECT_LT(read("page.html").size(), 1e6);
}

TEST_F(Report, IsRefusedBeforeTheWorkIfItCannotBeWritten) {
  write_table(4);
  expect_failure("probe --points table.csv --act hang --report table.csv", 2, {"--report", ".html"});
  expect_failure("probe --points table.csv --act hang --report table.csv/page.html", 2, {"--report"});
}

}  // namespace
}  // namespace trivet::tests
