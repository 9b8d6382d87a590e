// What a plugin is given of the user's files, and how its outputs come back.
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Data : public Command {
 protected:
  void SetUp() override {
    write("t.csv",
          "Customer ID,name,x,y,w,kind\n"
          "007,Ann,1.50,10,1,a\n"
          "008,Bob,NA,20,2,b\n"
          "009,=Cy,3,30,3,\n"
          "010,Di,4,40,,a\n");
  }

  // The probe's output of that name, as CSV.
  std::string saved(const std::string& output, const std::string& flags) const {
    trivet("probe " + flags + " --save " + output + "=saved.csv");
    return read("saved.csv");
  }
};

TEST_F(Data, PointsAreTheNumberColumnsLessIdsAndThoseNamedOnTheirOwn) {
  const std::string summary =
      trivet("probe --points t.csv --weights t.csv:w --missing drop --save points=p.csv");
  EXPECT_EQ(read("p.csv"), "x,y\n1.5,10\nNA,NA\n3,30\nNA,NA\n");
  for (const char* line :
       {"points: x, y\n", "left out (an id): Customer ID\n", "left out (text): name, kind\n",
        "left out (named by a step): w\n", "gaps in x 1\n", "gaps in w 1\n"})
    EXPECT_TRUE(holds(summary, line));
}

TEST_F(Data, OptionsChooseColumnsByNameOrNumber) {
  EXPECT_EQ(saved("points", "--points t.csv --columns y,0"), "y,Customer ID\n10,7\n20,8\n30,9\n40,10\n");
  EXPECT_EQ(saved("points", "--points t.csv --exclude X --exclude 4"), "y\n10\n20\n30\n40\n");
  EXPECT_EQ(saved("points", "--points t.csv --id x --categorical w"), "y\n10\n20\n30\n40\n");
  expect_failure("probe --points t.csv --columns y,name", 2, {"\"name\" is a column of text"});
  expect_failure("probe --points t.csv --exclude x,y,w", 2, {"no number column", "x (excluded)"});
}

TEST_F(Data, AColumnCannotCountTwice) {
  expect_failure("probe --points t.csv --columns y,w,Y", 2, {"--columns", "\"y\" is listed twice"});
}

TEST_F(Data, FilesThatGoRowForRowMustAgreeInTheirIds) {
  const std::string run = "probe --points t.csv --columns y --weights w.csv:w";
  write("w.csv", "customer id,w\n7,1\n8,2\n9,3\n10,4\n");
  trivet(run);
  write("w.csv", "customer id,w\n7,1\n9,3\n8,2\n10,4\n");
  expect_failure(run, 2, {"w.csv:3", "t.csv:3", "\"008\"", "sort both files"});
}

TEST_F(Data, SavedCentersGiveTheUsersColumnsAlone) {
  write("centers.csv", "x,size,cluster,groups.size\n1.5,2,0,30\n4,5,1,20\n");
  EXPECT_EQ(saved("points", "--points centers.csv"), "x,size\n1.5,2\n4,5\n");
  write("galaxies.csv", "x,cluster,size\n1.5,0,30\n4,0,20\n");
  EXPECT_EQ(saved("points", "--points galaxies.csv"), read("galaxies.csv"));
}

TEST_F(Data, TheSummaryTellsWhatTheReaderSkippedOrAssumed) {
  write("holes.csv", "x,y\n1,2\n,\n3,4\n\n5,6\n\n\n");
  EXPECT_TRUE(holds(trivet("probe --points holes.csv --empty-rows skip"), "skipped 2 lines among the rows"));
  write("pairs.csv", "1,5\n2,5\n\n");
  const std::string summary = trivet("probe --points pairs.csv");
  EXPECT_TRUE(holds(summary, "for one with decimal commas"));
  EXPECT_FALSE(holds(summary, "skipped"));
}

TEST_F(Data, AResultOnStandardOutputHasItAlone) {
  const std::string run = "probe --points t.csv --columns y --save points=/dev/stdout";
  const Ending ending = shell("trivet " + run);
  EXPECT_EQ(ending.out, "y\n10\n20\n30\n40\n");
  EXPECT_TRUE(holds(ending.err, "4 rows"));
  expect_failure(run + " --json", 2, {"--json", "standard output"});
}

TEST_F(Data, ALongListOfColumnsMeansWhatAShortOneDoes) {
  std::string header = "twin,twin,1";
  std::string row = "0.5,1.5,2.5";
  std::string excluded = "0,1";
  for (int c = 3; c < 30; ++c) {
    header += ",c" + std::to_string(c);
    row += ",0.5";
    excluded += (c % 3 == 0 ? ",c" : c % 3 == 1 ? ",C" : ",") + std::to_string(c);
  }
  write("wide.csv", header + "\n" + row + "\n");
  const std::string flags = "--points wide.csv --header --exclude " + excluded;
  EXPECT_EQ(saved("points", flags), "twin\n1.5\n");
  expect_failure("probe " + flags + ",twin", 2, {"are both called"});
}

TEST_F(Data, GapsAreAnErrorOnlyInColumnsThatAreComputedWith) {
  expect_failure("probe --points t.csv", 2, {"t.csv:3: \"x\" is missing (NA). Set --missing drop"});
  expect_failure("probe --points t.csv --missing keep", 2, {"t.csv:3", "takes no gaps"});
  EXPECT_EQ(saved("labels", "--points t.csv:y --labels t.csv:kind"), "kind\na\nb\nNA\na\n");
  write("inf.csv", "x\n1\ninf\n");
  expect_failure("probe --points inf.csv --missing drop", 2, {"inf.csv:3: \"x\" is infinite"});
}

TEST_F(Data, ATableKeepsTextAndMayKeepGaps) {
  const std::string flags = "--points t.csv --act table --exclude name,w --missing ";
  EXPECT_EQ(saved("points", flags + "keep"), "x,y,kind\n1.5,10,a\nNA,20,b\n3,30,NA\n4,40,a\n");
  EXPECT_EQ(saved("points", flags + "drop"), "x,y,kind\n1.5,10,a\nNA,NA,NA\nNA,NA,NA\n4,40,a\n");
}

TEST_F(Data, OutputsStandBesideTheUsersOwnTextAndCountItsRows) {
  write("job.toml", R"(
    inputs.t = {path = "t.csv", exclude = ["w"], missing = "drop"}
    steps = [{name = "a", algorithm = "probe", points = "t"},
             {name = "b", algorithm = "probe", points = "a.points", labels = "t.kind"}]
    [outputs]
    "all.csv" = ["t", "b.parity", "b.next"]
    "twice.csv" = ["t.kind", "b.labels", "a.parity", "b.parity"]
    "centers.csv" = "b.centers")");
  trivet("run job.toml --out results");
  EXPECT_EQ(read("results/all.csv"),
            "Customer ID,name,x,y,w,kind,parity,next,next_id\n"
            "007,Ann,1.50,10,1,a,0,2,009\n"
            "008,Bob,NA,20,2,b,NA,NA,NA\n"
            "009,'=Cy,3,30,3,,1,3,010\n"
            "010,Di,4,40,,a,0,NA,NA\n");
  EXPECT_EQ(read("results/twice.csv"),
            "kind,b.kind,a.parity,b.parity\na,a,0,0\nb,NA,NA,NA\n,NA,1,1\na,a,0,0\n");
  EXPECT_EQ(read("results/centers.csv"),
            "Customer ID,name,x,y,w,kind,cluster,size\n007,Ann,1.50,10,1,a,0,2\n009,'=Cy,3,30,3,,1,1\n");
}

TEST_F(Data, APluginsErrorIsPlacedInTheFile) {
  expect_failure("probe --points t.csv --exclude w --missing drop --act refuse", 2,
                 {"t.csv:4: \"y\": as asked"});
}

TEST_F(Data, QueriesAreMatchedByNameElseByPosition) {
  const std::string points = "--points t.csv --exclude w --missing drop --queries ";
  write("named.csv", "note,Y,z,x\nq,2,9,1\n");
  EXPECT_EQ(saved("queries", points + "named.csv"), "x,Y\n1,2\n");
  write("lacking.csv", "xx,y\n1,2\n");
  expect_failure("probe " + points + "lacking.csv", 2, {"lacking.csv: there is no column \"x\"", "\"xx\"?"});
  expect_failure("probe --points named.csv --queries t.csv --columns x,w", 2,
                 {"named.csv has no column \"w\""});

  write("train.csv", "1,2,0\n3,4,1\n");
  const std::string train = "--points train.csv --labels train.csv:0 --queries q.csv";
  for (const char* row : {"9,5,6\n", "5,6\n"}) {
    write("q.csv", row);
    EXPECT_EQ(saved("queries", train), "queries_0,queries_1\n5,6\n");
  }
  write("q.csv", "1,2,3,4\n");
  expect_failure("probe " + train, 2, {"q.csv: it has 4 columns"});
}

TEST_F(Data, CentersServeAsPointsWithTheComputedColumns) {
  write("train.csv", "100,1,2\n101,3,4\n102,5,6\n");
  write("new.csv", "200,7,8\n");
  write("job.toml", R"(
    inputs = {train = {path = "train.csv", exclude = [0]}, new = {path = "new.csv"}}
    steps = [{name = "a", algorithm = "probe", points = "train"},
             {name = "b", algorithm = "probe", points = "a.centers", queries = "new"}]
    outputs = {"p.csv" = ["b.points", "b.next"], "q.csv" = "b.queries"})");
  trivet("run job.toml");
  EXPECT_EQ(read("p.csv"), "points_0,points_1,next\n1,2,1\n3,4,NA\n");
  EXPECT_EQ(read("q.csv"), "queries_0,queries_1\n7,8\n");
}

TEST_F(Data, InputsMustHaveEquallyManyRowsToBeAligned) {
  write("w.csv", "w\n1\n2\n");
  expect_failure("probe --points t.csv:y --weights w.csv", 2,
                 {"--weights", "w.csv has 2 rows and t.csv has 4"});
  expect_failure("probe --points w.csv --labels t.csv", 2, {"labels takes one column"});
}

TEST_F(Data, MinusOneIsAClassWhateverItsFileOrItsColumnIsCalled) {
  trivet("probe --points t.csv:x --missing drop --save parity=l.npy");
  EXPECT_EQ(saved("labels", "--points t.csv:y --labels l.npy"), "labels\n0\n-1\n1\n0\n");
  for (const std::string name : {"labels", "cluster", "mood"}) {
    write("c.csv", name + "\n-1\n0\n1\n0\n");
    EXPECT_EQ(saved("labels", "--points t.csv:y --labels c.csv"), read("c.csv"));
  }
}

TEST_F(Data, DistancesAreSquareOrCondensedAndLoseRowsWithTheirColumns) {
  write("square.csv", ",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n");
  write("condensed.csv", "1\n2\n3\n");
  write("w.csv", "w\n1\nNA\n1\n");
  const std::string dropped = "distances_0,distances_1,distances_2\n0,NA,2\nNA,NA,NA\n2,NA,0\n";
  EXPECT_EQ(saved("distances", "--distances condensed.csv --weights w.csv --missing drop"), dropped);
  EXPECT_EQ(saved("centers", "--distances square.csv --weights w.csv --missing drop"),
            "row,id,cluster,size\n0,a,0,1\n2,c,1,1\n");
  write("numbered.csv", "17,0,1.5\n23,1.5,0\n");
  EXPECT_EQ(saved("next", "--distances numbered.csv --id 0"), "next,next_id\n1,23\nNA,NA\n");
  trivet("probe --distances condensed.csv --weights w.csv --missing drop --save distances=d.npy");
  EXPECT_EQ(saved("next", "--distances d.npy --missing drop"), "next\n2\nNA\nNA\n");
}

TEST_F(Data, ASparseMatrixKeepsItsRowsPlaces) {
  const std::string banner = "%%MatrixMarket matrix coordinate real symmetric\n";
  write("a.mtx", banner + "3 3 4\n1 1 4\n2 1 5\n3 1 6\n3 3 7\n");
  write("w.csv", "w\n1\nNA\n1\n");
  trivet("probe --matrix a.mtx --weights w.csv --missing drop --save matrix=b.mtx");
  EXPECT_EQ(read("b.mtx"), banner + "%trivet: dropped rows 1\n3 3 3\n1 1 4\n3 1 6\n3 3 7\n");
  trivet("probe --matrix b.mtx --save parity=p.csv");
  EXPECT_EQ(read("p.csv"), "parity\n0\nNA\n1\n");
  write("c.mtx", banner + "%trivet: dropped rows 2\n3 3 1\n3 3 7\n");
  expect_failure("probe --matrix c.mtx", 2, {"dropped rows does not fit"});
}

TEST_F(Data, ATreesRowsAreItsLeaves) {
  write("tree.csv", "0,1,1,2\n2,3,inf,3\n");
  EXPECT_EQ(saved("parity", "--tree tree.csv"), "parity\n0\n1\n0\n");
  expect_failure("probe --tree t.csv", 2, {"tree takes SciPy's four"});
}

TEST_F(Data, NumbersKeepAColumnThatIsNamedElsewhereAndInputMayBePiped) {
  const Ending ending = shell(
      "printf 'a,b\\n1,2\\n' | trivet probe --points -:a --numbers - --save numbers=/dev/stdout --quiet | "
      "cat");
  EXPECT_EQ(ending.out, "a,b\n1,2\n") << ending.err;
}

TEST_F(Data, ControlCharactersDoNotReachTheTerminal) {
  write("odd.csv", "x\x1b[2J,y\xc2\x9b,note\a\n1,2,a\n3,4,b\n");
  write("job.toml", "\"\\u001b[2J\" = 1\n");
  for (const char* line : {"probe --points odd.csv", "probe --points odd.csv --json", "run job.toml",
                           "probe --points odd.csv --exclude other", "probe --points odd.csv --act refuse"}) {
    const Ending ending = shell(std::string("trivet ") + line);
    const std::string shown = ending.out + ending.err;
    EXPECT_TRUE(
        holds(shown, line == std::string("probe --points odd.csv --act refuse") ? "as asked" : "[2J"));
    EXPECT_EQ(shown.find_first_of("\x1b\a\x9b"), std::string::npos) << line;
  }
}

}  // namespace
}  // namespace trivet::tests
