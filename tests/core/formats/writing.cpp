// The writers, and files that are whole or absent.
#include <sys/resource.h>

#include <bit>
#include <csignal>
#include <fstream>
#include <random>

#include "core/formats/write.hpp"
#include "tests/core/formats/reading.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/values.hpp"

namespace trivet::files {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Writing : public testing::Test {
 protected:
  std::string written(const std::vector<Block>& blocks, const char* name = "out.csv",
                      const Control& control = kInPieces) {
    OutputFile file(folder / name);
    write(file, blocks, control);
    file.commit();
    return contents(name);
  }

  [[nodiscard]] std::string contents(const char* name) const {
    return std::string(load(folder / name, {}).bytes.view());
  }

  void expect_only_the_earlier_file() const {
    EXPECT_EQ(contents("out.csv"), "earlier");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  }

  tests::ScratchFolder folder;
};

TEST_F(Writing, AValueMayHaveNoRowsOrNoColumns) {
  const Block no_rows{.value = core::Value::vector(TRIVET_FLOAT64, 0), .stem = "values"};
  EXPECT_EQ(written({no_rows}), "values\n");
  EXPECT_THAT(written({no_rows}, "out.npy"), HasSubstr("'<f8', 'fortran_order': False, 'shape': (0,)"));
  const Block no_columns{.value = core::Value::matrix(TRIVET_FLOAT64, 3, 0)};
  EXPECT_EQ(written({no_columns}), "");
  EXPECT_THAT(written({no_columns}, "out.npy"), HasSubstr("'<f8', 'fortran_order': False, 'shape': (3, 0)"));
}

TEST_F(Writing, AUsersTableKeepsItsTextBesideNewColumns) {
  const Table table = table_of(";zip;mass;serial;note\na;007;1,50;12345678901234567890;x,\"y\nb;010;;1;\n");
  const Block labels{.value = tests::column<Index>({-1}),
                     .rows = std::make_shared<std::vector<Index>>(std::vector<Index>{0, -1}),
                     .stem = "zip"};
  const Block gaps{.value = tests::column<Index>({-1, 4}), .names = {"7"}, .negative_is_gap = true};
  EXPECT_EQ(written({{.table = &table}, labels, gaps}),
            ",zip,mass,serial,note,zip_2,column_7\na,007,1.50,12345678901234567890,\"x,\"\"y\",-1,NA\nb,010,,"
            "1,,NA,4\n");
  EXPECT_EQ(written({{.table = &table, .columns = {2}}}, "out.tsv"), "mass\n1.50\nNA\n");
}

TEST_F(Writing, FormulasStayTextAndReadBack) {
  const std::vector<std::string> texts{"=1+1", "+cmd", "-2+3", "@SUM(A1)", "'=x",
                                       "a;=b", "-5",   "-",    "# a",      "b c"};
  const std::string file = written({{.value = tests::text_labels(texts), .names = {"=name"}}});
  EXPECT_EQ(file, "'=name\n'=1+1\n'+cmd\n'-2+3\n'@SUM(A1)\n''=x\n\"a;=b\"\n-5\n-\n\"# a\"\n\"b c\"\n");
  const Table table = table_of(file);
  EXPECT_EQ(table.column_name(0), "=name");
  EXPECT_EQ(tests::texts(core::Value::table_of(table.rows(), {table.column(0, kInPieces)})), texts);
  const Table faulty = table_of("x,y\n-1,+2\n=A1,-3e2\n4,5\n");
  EXPECT_EQ(written({{.table = &faulty}}), "x,y\n-1,+2\n'=A1,-3e2\n4,5\n");
}

TEST_F(Writing, CodesGapsAndPaddingReadBackAsTheyWereRead) {
  using Marks = std::vector<std::string>;
  for (const auto& [text, options] : std::vector<std::pair<std::string, ReadOptions>>{
           {"k,n\n\"US\",1\nNA,2\n", {}},
           {"k,n\nUS,1\nNA,2\n,3\n", {}},
           {"k\nUS\nNA\n\"\"\n", {}},
           {"k,n\nUS,1\n\"NA\",2\nNA,3\n", {}},
           {"k,sex,n\n\"NA\",\"NA\",\"1\"\n\"US\",\"male\",\"2\"\n", {}},
           {"k,n\n\"None\",1\n", {}},
           {"k,n\n\" a \",1\n\"b\t\",2\na,3\n", {}},
           {"k,n\nUS,1\nNA,2\n", {.gaps = Marks{}}},
           {"k,n\nUS,-9\n-,2\n", {.gaps = Marks{"-", "-9"}}}}) {
    const Table table = table_of(text, options);
    EXPECT_EQ(shown(table_of(written({{.table = &table}}))), shown(table)) << text;
    const Block computed{.value = core::Value::table_of(table.rows(), {table.column(0, kInPieces)})};
    EXPECT_TRUE(shown(table).starts_with(shown(table_of(written({computed}), {.header = true})))) << text;
  }
  const Table padded = table_of("k,n\n\" a \",1\n");
  EXPECT_EQ(written({{.table = &padded}}), "k,n\n\" a \",1\n");
}

TEST_F(Writing, NpyTakesStatedGapsToo) {
  const ReadOptions options{.gaps = std::vector<std::string>{"-999"}};
  for (const auto& column : {tests::column<Index>({-999, 7}), tests::column<double>({-999, 7})})
    EXPECT_EQ(shown(table_of(written({{.value = column}}, "out.npy"), options)), "=NA,7");
}

TEST_F(Writing, NumbersReadBackBitForBit) {
  std::mt19937_64 random(3);
  std::vector<double> numbers{0, 1, 2, 1e16, 5e-324, 0.1F};
  while (numbers.size() < 900) {
    if (const auto number = std::bit_cast<double>(random()); std::isfinite(number)) numbers.push_back(number);
  }
  for (const char* name : {"out.csv", "out.tsv", "out.npy"}) {
    const Table table = table_of(written({{.value = tests::matrix(3, numbers)}}, name));
    EXPECT_EQ(table.cells.columns, 3);
    EXPECT_EQ(tests::cells(table.cells), numbers) << name;
  }
}

TEST_F(Writing, NpyIsInt64OnlyIfEveryColumnIs) {
  const auto rows = std::make_shared<std::vector<Index>>(std::vector<Index>{1, -1, 0});
  const Block labels{.value = tests::column<Index>({-1, 7}), .rows = rows, .negative_is_gap = true};
  const std::string alone = written({labels}, "out.npy");
  EXPECT_THAT(alone, HasSubstr("{'descr': '<i8', 'fortran_order': False, 'shape': (3,), }"));
  EXPECT_EQ(shown(table_of(alone)), "=7,-1,-1");
  EXPECT_EQ(shown(table_of(written({labels, {.value = tests::column<float>({1, 2, 3})}}, "out.npy"))),
            "=7,NA,NA =1,2,3");
}

TEST_F(Writing, RemarksReadBack) {
  const std::vector<std::string> remarks{"one, 2", "3"};
  const core::Value sparse = sparse_of("%%MatrixMarket matrix array real general\n1 1\n1\n");
  EXPECT_EQ(table_of(written({{.value = sparse, .remarks = remarks}}, "out.mtx")).remarks, remarks);
  for (const char* name : {"out.csv", "out.npy"}) {
    const Table table = table_of(written({{.value = tests::matrix(2, {1, 2}), .remarks = remarks}}, name));
    EXPECT_EQ(table.remarks, remarks);
    EXPECT_EQ(table.column_name(1), "column_1");
  }
}

TEST_F(Writing, DistancesReadBack) {
  const auto square = table_of("0,1,2\n1,0,3\n2,3,0\n").distances(kInPieces);
  const auto condensed = table_of("1\n2\n3\n").distances(kInPieces);
  for (const char* name : {"out.csv", "out.npy"}) {
    for (const auto& given : {square, condensed}) {
      const auto read = table_of(written({{.value = given}}, name)).distances(kInPieces);
      EXPECT_EQ(read.kind, given.kind);
      EXPECT_TRUE(std::ranges::equal(read.cells<double>(), given.cells<double>()));
    }
  }
}

TEST_F(Writing, ASymmetricMatrixTakesOneTriangle) {
  for (const std::string text :
       {"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 1 0.1\n3 1 -1e-300\n",
        "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 2\n",
        "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n",
        "%%MatrixMarket matrix coordinate real general\n3 1 1\n3 1 1\n"}) {
    EXPECT_EQ(written({{.value = sparse_of(text)}}, "out.mtx"), text);
  }
}

TEST_F(Writing, RefusesWhatDoesNotSuit) {
  const Block one{.value = tests::column<double>({1})};
  EXPECT_THAT(refusal([&] { written({one}, "out.xlsx"); }), HasSubstr(".csv"));
  EXPECT_THAT(refusal([&] { written({one}, "out.mtx"); }), HasSubstr("sparse"));
  EXPECT_THAT(refusal([&] { written({{.value = tests::text_labels({"a"})}}, "out.npy"); }),
              HasSubstr("text"));
  EXPECT_THAT(refusal([&] {
                written({one, {.value = tests::column<double>({1, 2})}});
              }),
              HasSubstr("side by side"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Writing, ChecksAPathWithoutChangingAnything) {
  std::ofstream(folder / "out.csv") << "earlier";
  check_writable(folder / "out.csv");
  check_writable(folder / "new/folders/out.csv");
  EXPECT_THAT(refusal([&] { check_writable(folder.path()); }), HasSubstr("folder"));
  EXPECT_THAT(refusal([&] { check_writable(folder / "out.csv/below.csv"); }), HasSubstr("Not a directory"));
  expect_only_the_earlier_file();
}

TEST_F(Writing, AReplacedFileKeepsItsModeAndLinks) {
  std::ofstream(folder / "private.csv") << "earlier";
  const auto mode = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder / "private.csv", mode);
  fs::create_symlink("private.csv", folder / "out.csv");
  written({{.value = tests::column<double>({1})}});
  EXPECT_EQ(contents("private.csv"), "column\n1\n");
  EXPECT_EQ(fs::status(folder / "private.csv").permissions(), mode);
}

TEST_F(Writing, StandardOutputIsAddedToAndNotReplaced) {
  testing::internal::CaptureStdout();  // into a regular file
  std::puts("earlier");
  std::fflush(stdout);
  OutputFile file(kStandardOutput);
  file.write("later");
  file.commit();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "earlier\nlater");
}

TEST_F(Writing, AFullDiskOrAStopLeavesTheEarlierFile) {
  std::ofstream(folder / "out.csv") << "earlier";
  const Block many{.value = tests::column(std::vector<double>(200, 0.125))};
  // A limit on the size of files fails a write partway, as a full disk does.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message = refusal([&] { written({many}); }, TRIVET_FAILED);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, HasSubstr("out.csv: was not written"));
  int questions = 0;
  const Control impatient{.stop = [&] { return ++questions > 50; }, .piece_bytes = 8};
  EXPECT_EQ(refusal([&] { written({many}, "out.csv", impatient); }, TRIVET_STOPPED), "interrupted");
  expect_only_the_earlier_file();
}

TEST_F(Writing, AKillLeavesTheEarlierFile) {
  std::ofstream(folder / "out.csv") << "earlier";
  const auto die_while_writing = [&] {
    OutputFile file(folder / "out.csv");
    file.write("half");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_while_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contents("out.csv"), "earlier");
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    // Only a file system without nameless files keeps a draft, and that is hidden.
    EXPECT_THAT(entry.path().filename().string(), testing::MatchesRegex("out\\.csv|\\.trivet-.*\\.part"));
  }
}

}  // namespace
}  // namespace trivet::files
