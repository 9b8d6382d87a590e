// Which of a file's columns are features, and the shapes in which distances, trees and graphs may come.
#include <fmt/core.h>

#include <algorithm>

#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Columns : public Command {
 protected:
  // The output of that name, as CSV.
  std::string saved(const std::string& output, const std::string& arguments) const {
    trivet(arguments + " --save " + output + "=saved.csv");
    return read("saved.csv");
  }

  std::string laplacian_of(const std::string& edges, const std::string& flags = "") const {
    write("edges.csv", edges);
    trivet("laplacian --adjacency edges.csv --normalized false --save matrix=l.mtx" + flags);
    return read("l.mtx").substr(read("l.mtx").find('\n') + 1);
  }
};

TEST_F(Columns, DistinctWholeNumbersAreIdsOnlyUnderTheNameOfOne) {
  const auto header_of_points = [&](const std::string& ids, const std::string& features,
                                    const std::vector<int>& cells) {
    const std::string header = ids + "," + features;
    std::string text = header + "\n";
    for (const int cell : cells) {
      for (std::ptrdiff_t c = 0; c < std::ranges::count(header, ','); ++c) text += fmt::format("{},", cell);
      text += fmt::format("{}\n", cell);
    }
    write("t.csv", text);
    const std::string points = saved("points", "probe --points t.csv");
    EXPECT_EQ(points.substr(0, points.find('\n')), features);
  };
  header_of_points(
      "customerid,geonameid,cust_no,account_number,InvoiceNo,EMPNO,videoid,jobid,pmid,o_custkey",
      "humid,lipid,acid,citricacid,atomic_number,grain_number,amount_paid,bid,centroid,amino,no2",
      {71, 5, 903, 14, 28});
  header_of_points("index,No.,batch_number", "atomic_number,humid,t", {1, 2, 3, 4, 5});
  header_of_points("batch_number", "reynolds_number,income", {70113, 51820, 90377, 14002, 28561});
}

TEST_F(Columns, FormerRowNamesAreIdsThoughTheyNoLongerCount) {
  write("t.csv",
        "Unnamed: 0.1,Unnamed: 0,index,Row.names,body_index,x\n0,7,4,9,21,1\n1,7,0,2,30,2\n0,8,9,5,25,3\n");
  EXPECT_EQ(saved("points", "probe --points t.csv"), "body_index,x\n21,1\n30,2\n25,3\n");
}

TEST_F(Columns, AnExcludedIdIsNotShownBesideRowNumbers) {
  write("t.csv", "ssn,x\n111,1\n222,2\n");
  EXPECT_EQ(saved("next", "probe --points t.csv --exclude ssn"), "next\n1\nNA\n");
  EXPECT_EQ(saved("next", "probe --points t.csv --exclude ssn --id ssn"), "next,next_id\n1,222\nNA,NA\n");
}

TEST_F(Columns, ACountOfTheRowsMayHaveGaps) {
  write("t.csv", "No.,batch_number,x\n1,70113,5\n,,6\n2,51820,7\n3,90377,8\n,14002,9\n5,28561,4\n");
  EXPECT_EQ(saved("points", "probe --points t.csv"), "x\n5\n6\n7\n8\n9\n4\n");
  write("t.csv", "1,0.01\n2,0.5\n,\n3,0.02\n4,0.51\n5,0.03\n");
  expect_failure("probe --points t.csv --missing drop", 2, {"t.csv: column 0", "--exclude 0"});
}

TEST_F(Columns, ARowOfOnlyGapsKeepsItsPlaceOrIsInDoubt) {
  for (const char* text : {"x,y\n1,2\n,\n\n3,4\n", "x;y\r\n1;2\r\n;\r\n3;4\r\n", "x\ty\n1\t2\n\t\n3\t4"}) {
    write("t.csv", text);
    expect_failure("probe --points t.csv", 2, {"t.csv:3: this row is empty", "missing", "empty_rows"});
    EXPECT_EQ(saved("points", "probe --points t.csv --empty-rows skip"), "x,y\n1,2\n3,4\n");
    EXPECT_EQ(saved("points", "probe --points t.csv --empty-rows skip --missing drop"), "x,y\n1,2\n3,4\n");
    EXPECT_EQ(saved("points", "probe --points t.csv --missing drop"), "x,y\n1,2\nNA,NA\n3,4\n");
  }
  write("t.csv", "x\n1\n\n3\n\n");
  EXPECT_EQ(saved("points", "probe --points t.csv --missing drop"), "x\n1\nNA\n3\nNA\n");
}

TEST_F(Columns, EmptyRowsAtTheEndCountOnlyWhereRowsAreDropped) {
  write("t.csv", "x,y\n1,2\n3,4\n,\n");
  write("l.csv", "kind\na\nb\n\n");
  const std::string step = "probe --points t.csv --labels l.csv";
  EXPECT_EQ(saved("points,labels", step), "x,y,kind\n1,2,a\n3,4,b\n");
  expect_failure(step + " --missing drop", 2, {"l.csv has 2 rows and t.csv has 3", "empty_rows"});
  EXPECT_EQ(saved("points,labels", step + " --missing drop --empty-rows gaps"),
            "x,y,kind\n1,2,a\n3,4,b\nNA,NA,NA\n");
}

TEST_F(Columns, AQuotedNameIsFoundWithoutItsPaddingAndWrittenWithIt) {
  write("t.csv", "\" name \", x ,\"y \"\na,1,2\nb,3,4\n");
  EXPECT_TRUE(
      saved("centers", "probe --points t.csv --exclude y").starts_with("\" name \",x,\"y \",cluster"));
}

TEST_F(Columns, ANamelessColumnThatCountsTheRowsIsInDoubt) {
  write("t.csv", "1,0.01\n2,0.5\n3,0.02\n4,0.51\n5,0.03\n6,0.52\n");
  expect_failure("probe --points t.csv", 2, {"t.csv: column 0", "--exclude 0", "--columns"});
  EXPECT_TRUE(holds(trivet("probe --points t.csv --exclude 0"), "points: column"));
  EXPECT_TRUE(saved("points", "probe --points t.csv --exclude 0").starts_with("points_0\n0.01\n"));
  EXPECT_TRUE(
      saved("points", "probe --points t.csv --columns 0,1").starts_with("points_0,points_1\n1,0.01\n"));
  EXPECT_TRUE(saved("points", "probe --points t.csv --id 0").starts_with("points_0\n0.01\n"));
}

TEST_F(Columns, TruthsAreFeaturesAndComeBackAsTruths) {
  write("t.csv", "x,member,ill\n1,True,FALSE\n2,False,TRUE\n3,True,NA\n");
  const std::string run = "probe --points t.csv --labels t.csv:ill";
  EXPECT_EQ(saved("points", run), "x,member\n1,1\n2,0\n3,1\n");
  EXPECT_EQ(saved("labels", run), "ill\nFalse\nTrue\nNA\n");
  EXPECT_TRUE(holds(saved("centers", run), "1,True,FALSE,0,"));
}

TEST_F(Columns, AClassThatAnotherFileRepeatsIsNoFeature) {
  write("t.csv", "x,class\n1.5,0\n2.5,1\n3.5,1\n");
  write("same.csv", "class\n0\n1\n1\n");
  write("other.csv", "class\n1\n1\n0\n");
  EXPECT_TRUE(saved("points", "probe --points t.csv --labels same.csv").starts_with("x\n"));
  EXPECT_TRUE(saved("points", "probe --points t.csv --labels other.csv").starts_with("x,class\n"));
}

TEST_F(Columns, CoordinatesMatchInAnySpelling) {
  write("t.csv", "lat,lon\n48,2\n");
  write("q.csv", "Longitude,Latitude\n13,52\n");
  EXPECT_EQ(saved("queries", "probe --points t.csv --queries q.csv"), "Latitude,Longitude\n52,13\n");
}

TEST_F(Columns, EitherTriangleGivesTheDistances) {
  for (const char* text : {",A,B,C\nA,0,NA,NA\nB,3,0,NA\nC,7,5,0\n", ",A,B,C\nA,0,3,7\nB,,0,5\nC,,,0\n",
                           ",A,B,C\nA,,,\nB,3,,\nC,7,5,\n", "0,,\n3,0,\n7,5,0\n"}) {
    write("d.csv", text);
    EXPECT_TRUE(saved("distances", "probe --distances d.csv").ends_with("\n0,3,7\n3,0,5\n7,5,0\n")) << text;
    EXPECT_TRUE(holds(trivet("kmedoids --distances d.csv --k 2"), "loss 3"));
  }
  write("d.csv", "1,,\n0.3,1,\n0.7,0.5,1\n");
  expect_failure("probe --distances d.csv", 2, {"d.csv:1", "to itself must be 0"});
}

TEST_F(Columns, ASavedTreeRemembersTheDroppedRows) {
  write("t.csv", "x\nNA\n1\n2\nNA\n9\n");
  for (const std::string file : {"tree.csv", "tree.npy"}) {
    trivet("single-linkage --points t.csv --missing drop --save tree=" + file);
    EXPECT_EQ(saved("labels", "cut --min-clusters 2 --tree " + file), "labels\nNA\n0\n0\nNA\n1\n");
  }
  write("tree.csv", "a,b,c,d#trivet: dropped rows 7\n0,1,1,2\n");
  expect_failure("cut --min-clusters 2 --tree tree.csv", 2, {"dropped rows does not fit"});
}

TEST_F(Columns, OnlyATreeMayBeEmpty) {
  write("t.csv", "x,y\n1,2\n");
  for (const std::string file : {"tree.csv", "tree.npy"}) {
    trivet("single-linkage --points t.csv --save tree=" + file);
    EXPECT_EQ(saved("labels", "cut --min-clusters 1 --tree " + file), "labels\n0\n");
    expect_failure("probe --points " + file, 2, {file, "no rows"});
  }
}

TEST_F(Columns, AnEdgeListIsAGraph) {
  const auto nodes = [](auto a, auto b, auto c) {
    return fmt::format("%trivet: node {}\n%trivet: node {}\n%trivet: node {}\n3 3 5\n", a, b, c);
  };
  const std::string path = "1 1 1\n2 1 -1\n2 2 2\n3 2 -1\n3 3 1\n";
  EXPECT_EQ(laplacian_of("from,to\n1,2\n2,3\n"), nodes(1, 2, 3) + path);
  EXPECT_EQ(laplacian_of("# both ways\n9 10\n10 9\n200 10\n"), nodes(9, 10, 200) + path);
  EXPECT_EQ(laplacian_of("a,b\nb,c\n"), nodes('a', 'b', 'c') + path);
  EXPECT_EQ(laplacian_of("p,q\nc,b\nb,a\n", " --header"), nodes('a', 'b', 'c') + path);
  EXPECT_EQ(laplacian_of("source_id,target_id,weight\na,b,0.5\nc,b,2\n"),
            nodes('a', 'b', 'c') + "1 1 0.5\n2 1 -0.5\n2 2 2.5\n3 2 -2\n3 3 2\n");
  EXPECT_EQ(laplacian_of(",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n"), "3 3 5\n" + path);
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"from,to,w\n1,2,5\n2,1,6\n", "edges.csv:3: this edge weighs 6 here, but 5"},
           {"from,to,w\n1,2,-1\n", "edges.csv:2: the weight is -1"},
           {"from,to\n1,2\n2,\n3,4\n", "edges.csv:3: \"to\" is missing"},
           {"x,y\n1.5,2\n2,3\n3,4\n", "whole numbers or words"},
           {"p,q\nc,b\nb,a\n", "a header or an edge"},
           {"1,2\n2,3\n", "a square matrix or a list of edges"},
           {"from,to,km,year\n1,2,3,4\n", "in columns"}}) {
    write("edges.csv", text);
    expect_failure("laplacian --adjacency edges.csv", 2, {message});
  }
  expect_failure("probe --matrix edges.csv", 2, {"triplets", "Matrix Market"});
}

TEST_F(Columns, NodesAreNamedBesideResultsAndMustAgreeWithOtherIds) {
  write("edges.csv", "from,to\nb,c\na,b\n");
  write("job.toml", R"(
    inputs = {edges = {path = "edges.csv"}, truth = {path = "truth.csv"}}
    steps = [{algorithm = "laplacian", adjacency = "edges"},
             {algorithm = "probe", matrix = "laplacian.matrix", labels = "truth.kind"}]
    outputs = {"out.csv" = "probe.parity"})");
  write("truth.csv", "id,kind\na,x\nb,x\nc,y\n");
  trivet("run job.toml");
  EXPECT_EQ(read("out.csv"), "node_id,parity\na,0\nb,1\nc,0\n");
  write("truth.csv", "id,kind\nb,x\nc,y\na,x\n");
  expect_failure("run job.toml", 2, {"truth.csv:2", "paired by position"});
}

}  // namespace
}  // namespace trivet::tests
