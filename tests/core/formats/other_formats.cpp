// ARFF, TSPLIB, PHYLIP and triangles; and the formats that are refused by name.
#include <fmt/core.h>

#include "tests/core/formats/reading.hpp"

namespace trivet::files {
namespace {

using namespace std::string_literals;
using testing::ContainsRegex;

std::vector<double> square_in(const std::string& text) {
  const Table table = table_of(text);
  const core::Value square = has_columns(table.cells) ? table.distances(kInPieces) : table.cells;
  std::vector<double> cells;
  for (Index i = 0; i < square.rows * square.columns; ++i)
    cells.push_back(square(i / square.columns, i % square.columns));
  return cells;
}

TEST(Arff, TakesNamesAndKindsFromItsHeader) {
  const std::string text =
      "% N=4, M=2, D=2\r\n@RELATION r\n\n@ATTRIBUTE x REAL\n@attribute 'y z' numeric\n@attribute class{1,2}\n"
      "@attribute note string\n@DATA\n0.5, 2,1,'a, \\'b\"'\n% a pause\n?,3,2,NA\n7\t8\t?\tc\n";
  const Table table = table_of(text);
  EXPECT_EQ(shown(table), "x=0.5,NA,7 y z=2,3,8 class=<1>,<2>,NA note=<a, 'b\">,<NA>,<c>");
  EXPECT_EQ(table.locate(1), "t:11");
  EXPECT_EQ(shown(table_of("@relation r\n@attribute x real\n@data\n1\n\n% a pause\n2\n")), "x=1,2");
}

TEST(Tsplib, GivesCoordinatesWithoutTheNodesNumbers) {
  EXPECT_EQ(
      shown(table_of("NAME: t\nTYPE: TSP\nDIMENSION: 3\nNODE_COORD_SECTION\n1 0 0\n2 1 0\n3 9 8e0\nEOF\n")),
      "x=0,1,9 y=0,0,8");
  EXPECT_EQ(
      shown(table_of("NAME : t\nDIMENSION : 2\nEDGE_WEIGHT_TYPE : GEO\nNODE_COORD_SECTION\n 1 38.30 -20.15\n"
                     " 2 0 1\nDEMAND_SECTION\n1 5\n2 6\n")),
      "latitude=38.5,0 longitude=-20.25,1");
}

TEST(Distances, AreTheSameInEveryForm) {
  const std::string tsplib = "NAME: t\nDIMENSION: 4\nEDGE_WEIGHT_FORMAT: {}\nEDGE_WEIGHT_SECTION\n{}\nEOF\n";
  const auto listed = [&](const char* format, const char* numbers) {
    return fmt::format(fmt::runtime(tsplib), format, numbers);
  };
  for (const std::string& text : std::vector<std::string>{
           "0\n1,0\n2,4,0\n3,5,6,0\n", "0\n1,0;0\n2;4;0\n3;5;6,0;0", "0 1 2 3\n0 4 5\n0 6\n0\n",
           ",A,B,C,D\nA,0\nB,1,0\nC,2,4,0\nD,3,5,6,0\n", "A\nB b\t1\nC\t2\t4\nD\t3\t5\t6\n",
           "    4\nAlpha      0.0 1.0 2.0 3.0\nHomo sap   1 0\n  4 5\nC 2 4 0 6\nD 3 5 6 0\n",
           "4\nA\nB 1\nC 2 4\nD 3 5 6\n", "4\r\n7\t\r\n8\t1\r\n9\t2\t4\r\n10\t3\t5\t6\r\n",
           "4\nA 0\nB 1 0\nC 2 4 0\nD 3 5 6 0\n", "Distances\nA 0\nB 1 0\nC 2 4 0\nD 3 5 6 0\n",
           "Road distances, 2024\n\n,A,B,C,D\nA,0\nB,1,0\nC,2,4,0\nD,3,5,6,0\n",
           "Road distances;;\nin km\n0;1;2;3\n0;4;5\n0;6\n0\n",
           "# by road\n# in km\nA\n,,\nB,1\n# a pause\nC,2,4\nD,3,5,6\n",
           "Four towns\n4\nA 0 1 2 3\nB 1 0 4 5\nC 2 4 0 6\nD 3 5 6 0\n", "4\nA 1 2 3\nB 4 5\nC 6\nD\n",
           listed("FULL_MATRIX", "0 1 2 3 1 0 4 5\n2 4 0 6 3 5 6 0"), listed("UPPER_ROW", "1 2 3 4\n5 6"),
           listed("UPPER_COL", "1 2 4 3 5 6"), listed("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0")}) {
    std::vector<double> cells;
    EXPECT_EQ(refusal([&] { cells = square_in(text); }), "accepted") << text;
    EXPECT_THAT(cells, testing::ElementsAre(0, 1, 2, 3, 1, 0, 4, 5, 2, 4, 0, 6, 3, 5, 6, 0)) << text;
  }
  EXPECT_EQ(table_of("2\nHomo sap 0 1\nPan 1 0\n").cell_text(0, 0), "Homo sap");
}

TEST(Distances, ATriangleBesideEmptyCellsKeepsAllItsRows) {
  for (const int order : {3, 300}) {
    for (const int form : {0, 1, 2, 3}) {
      const bool lower = form % 2 == 0;
      const bool named = form >= 2;
      std::string text;
      for (int c = 0; named && c < order; ++c) text += fmt::format(",n{}{}", c, c + 1 == order ? "\n" : "");
      for (int row = 0; row < order; ++row) {
        text += named ? fmt::format("n{},", row) : "";
        for (int c = 0; c < order; ++c) {
          text += c == row ? "0" : (c < row) == lower ? fmt::format("{}.5", row + c) : "";
          text += c + 1 == order ? '\n' : ',';
        }
      }
      const Table table = table_of(text);
      EXPECT_EQ(std::pair(table.rows(), table.width()),
                std::pair(Index{order}, Index{order + (named ? 1 : 0)}))
          << form;
    }
  }
}

TEST(Distances, APreambleThatGrowsIsNoTriangle) {
  EXPECT_EQ(
      shown(table_of("Run\nof today\nScope\nGain,5\nRange,1,2\n\nx,y\n1.5,2\n3,4\n5,6\n7,8\n9,9\n1,1\n")),
      "x=1.5,3,5,7,9,1 y=2,4,6,8,9,1");
}

TEST(Formats, AreToldFromWhatFollowsTheSkippedLines) {
  EXPECT_EQ(shown(table_of("2\nA 0 1\nB 1 0\n", {.skip = 1})), "=<A>,<B> =0,1 =1,0");
  EXPECT_EQ(shown(table_of("A\ntitle\nA,0\nB,1,0\nC,2,3,0\n,,\n", {.skip = 2})), "A=0,1,2 B=1,0,3 C=2,3,0");
}

TEST(Formats, AreNamedWhenTheyAreRefused) {
  const std::string zip = "PK\x03\x04" + std::string(26, '\0');
  for (const auto& given : std::vector<std::pair<std::string, std::string>>{
           {"@relation r\n@attribute x real\n@data\n{0 1}\n", "t:4: .*sparse ARFF.*SparseToNonSparse"},
           {"@relation r\n@attribute x real\n@data\n1,2\n", "t:4: .*2 values.*ARFF"},
           {"NAME: t\nDIMENSION: 3\nNODE_COORD_SECTION\n1 0 0\n2 1 0\n", "TSPLIB.* 3 nodes"},
           {"3\nA 0 1 2\nB 1 0 3\n", "PHYLIP.* 3 rows, but has 2"},
           {"3\nA 0 1 2\nB 1 0 3\nC 2 3\n", "t:4: .*PHYLIP"},
           {"0\n1,0\n2,4,0\n3,5,0\n", "t:4: .*triangle"},
           {"A,0,x,2,3\nB,0,4,5\nC,0,6\nD,0\n", "t:1: .*damaged row.*skip"},
           {"1,2,3,4,5,6\nin km\n0\n1,0\n2,4,0\n3,5,6,0\n", "t:4: .*triangle.*skip"},
           {" 2 12\nTurkey    AAGCTNGGGCAT\nChimp     AAACCCTTGCCG\n", "PHYLIP alignment.*dnadist"},
           {"MATLAB 5.0 MAT-file, Platform: posix", "MATLAB.*loadmat.*numpy.save.*mmwrite"},
           {"MATLAB 7.3 MAT-file, Platform: GLNXA64", "MATLAB.*-v7"},
           {"\x89HDF\r\n\x1a\n", "HDF5.*numpy.save.*mmwrite"},
           {zip + "[Content_Types].xml", "xlsx.*CSV"},
           {zip + "mimetypeapplication/vnd.oasis.opendocument.spreadsheet", "ods.*CSV"},
           {zip + "arr_0.npy", "npz.*numpy.save"},
           {"\xd0\xcf\x11\xe0\xa1\xb1", "xls.*CSV"},
           {"PAR1\x15\x04", "Parquet.*to_csv"},
           {"X\n\0\0\0\3"s, "rds.*write.csv.*writeMM"}}) {
    EXPECT_THAT(refusal([&] { table_of(given.first); }), ContainsRegex(given.second));
  }
}

}  // namespace
}  // namespace trivet::files
