// Harwell-Boeing and SciPy's .npz. Python's tests hold the files that SciPy itself writes.
#include <fmt/core.h>

#include "core/formats/io/zip.hpp"
#include "core/formats/npy.hpp"
#include "core/formats/write.hpp"
#include "tests/core/formats/reading.hpp"
#include "tests/support/folders.hpp"

namespace trivet::files {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string boeing(const char* type_line, const char* formats, const std::string& body) {
  return fmt::format("A title, with (1) and 2{:>57}\n{:14}{:14}{:14}{:14}\n{}\n{}\n{}", "KEY", 3, 1, 1, 1,
                     type_line, formats, body);
}

// As HBMAT writes it: a number on each line, rows in any order, and a right-hand side.
std::string as_ansys_writes() {
  std::string text = "Stiffness matrix from ANSYS FULL file dumped into Harwell-Boeing format\r\n";
  text += fmt::format("{:14}{:14}{:14}{:14}{:14}\r\nRSA{:25}{:14}{:14}{:14}\r\n", 15, 4, 4, 4, 3, 3, 3, 4, 0);
  text +=
      fmt::format("{:16}{:16}{:20}{:20}\r\nF{:27}{:14}\r\n", "(I14)", "(I14)", "(d25.15)", "(d25.15)", 1, 3);
  for (const int number : {1, 3, 4, 5, 2, 1, 3, 3}) text += fmt::format("{:14}\r\n", number);
  for (const char* value : {"-0.150000000000000D+01", "0.200000000000000D+01", "0.100000000000000-119",
                            "0.400000000000000D+03", "0.0D+00", "0.0D+00", "0.1D+01"})
    text += fmt::format("{:>25}\r\n", value);
  return text;
}

TEST(HarwellBoeing, EveryFormGivesTheSameMatrix) {
  const Entries expected{{{0, 0}, 2},      {{0, 1}, -1.5},   {{1, 0}, -1.5},
                         {{1, 2}, 1e-120}, {{2, 1}, 1e-120}, {{2, 2}, 400}};
  for (const std::string& text :
       {as_ansys_writes(),
        boeing("RSA 3 3 4", "(4I2) (4I2) (4E9.1)", " 1 3 4 5\n 1 2 3 3\n2 -1.5 1e-120 400\n  "),
        boeing("RSA  3 3 4 0", "(4I1) (3I1) (1P,3D8.1)",
               "1345\n123\n3\n 2.0D+00-1.5D+00 1.0-120\n 4.0D 02\n"),
        boeing("rsa  3 3 4", "(26I3)(40I2)(1P2(E25.16))", "1 3 4 5\r\r1\t2 3 3\r2 -1.5\r1e-120 +4e2\r"),
        boeing("RUA  3 3 6 0", "(2I4)  (6I2)  (6G9.2)",
               "   1   3\n   5   7\n 1 2 1 3 2 3\n 2.0 -1.5 -1.5 1.0E-120 1.0E-120 400.\n"),
        boeing("RSA  3 3 6 0", "(4I2)  (6I2)  (6F5.1)",
               " 1 3 5 7\n 1 2 1 3 2 3\n2 -1.5 -1.5 1e-120 1e-120 400\n")}) {
    Entries entries;
    EXPECT_EQ(refusal([&] { entries = entries_of(sparse_of(text)); }), "accepted") << text;
    EXPECT_EQ(entries, expected) << text;
  }
  EXPECT_EQ(entries_of(sparse_of(boeing("PRA 3 2 2 0", "(3I2) (2I2)", " 1 1 3\n 3 1\n"))),
            (Entries{{{0, 1}, 1}, {{2, 1}, 1}}));
  EXPECT_EQ(entries_of(sparse_of(boeing("iza 2 2 1 0", "(3I2) (2I2) (2I2)", " 1 2 2\n 2\n-7\n"))),
            (Entries{{{0, 1}, 7}, {{1, 0}, -7}}));
}

TEST(HarwellBoeing, DamageGetsItsLine) {
  const char* formats = "(3I2) (3I2) (3E8.1)";
  const auto two = [&](const std::string& body) { return boeing("RSA 2 2 3 0", formats, body); };
  for (const auto& given : std::vector<std::pair<std::string, std::string>>{
           {boeing("CSA 2 2 3 0", formats, ""), "m:3: .*complex"},
           {boeing("RSE 2 2 3 0", formats, ""), "m:3: .*assembled"},
           {boeing("RSA 2 3 3 0", formats, ""), "m:3: .*square"},
           {boeing("RSA 2 2", formats, ""), "m:3: .*entries"},
           {boeing("RUA 2000000000 2000000000 1", formats, ""), "m:3: .*limit"},
           {boeing("RUA 2 2 9000000000000", formats, " 1 2 3\n"), "m:3: .*cut short"},
           {boeing("RSA 2 2 3 0", "(3I2) (3I2) (1P3F8.1)", ""), "m:4: .*format of each value"},
           {two(" 1 3 4\n 1 2 2\n"), "m:3: .*cut short"},
           {two(" 1 3 4\n 1 2 2\n 1.0E+00 1.0E+00 1.0"), "m:3: .*cut short"},
           {two(" 1 3 4\n 1 2 2\n 1.0E+00 1.0E+00\n"), "m:7: .*3 numbers"},
           {two(" 1 3 4\n 1 2 2\n 1.0E+00******** 1.0E+00\n"), "m:7: .*3 numbers"},
           {two(" 1 3 4\n 1 2 2\n 1 nan 1\n"), "m:7: .*finite"},
           {two(" 1 3 4\n 1 2 2\n 1 1 1\n 1 1 1\n"), "m:3: .*goes on"},
           {two(" 1 3 4\n 1 3 2\n 1 1 1\n"), "m:6: .*row index .*1 to 2"},
           {two(" 1 4 3\n 1 2 2\n 1 1 1\n"), "m:5: .*ascend"}}) {
    EXPECT_THAT(refusal([&] { sparse_of(given.first); }), ContainsRegex(given.second)) << given.first;
  }
}

class Npz : public testing::Test {
 protected:
  std::string written(const Block& block, const char* name) {
    OutputFile file(folder_ / name);
    write(file, {&block, 1}, kInPieces);
    file.commit();
    return std::string(load(folder_ / name, {}).bytes.view());
  }

  // A CSR archive of these int64 arrays.
  static std::string archive(const std::map<std::string, std::vector<Index>>& arrays) {
    std::string bytes;
    ZipWriter zip([&](std::string_view part) { bytes += part; });
    zip.add("format.npy", npy_header("|S3", {}), "csr");
    for (const auto& [name, cells] : arrays) {
      const Index count = std::ssize(cells);
      zip.add(name + ".npy", npy_header("<i8", {&count, 1}),
              {reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(Index)});
    }
    zip.finish();
    return bytes;
  }

  tests::ScratchFolder folder_;
};

const std::string kWide = "%%MatrixMarket matrix coordinate real general\n3 5 3\n1 2 0\n1 5 0.1\n3 1 -2\n";

TEST_F(Npz, ARectangleKeepsItsZerosAndRemarks) {
  const Block block{.value = sparse_of(kWide), .remarks = {"node a", "node b c"}};
  for (const char* name : {"g.npz", "g.mtx"}) {
    const Table table = table_of(written(block, name));
    EXPECT_EQ(entries_of(table.cells), (Entries{{{0, 1}, 0}, {{0, 4}, 0.1}, {{2, 0}, -2}}));
    EXPECT_EQ(std::pair(table.rows(), table.cells.columns), std::pair(Index{3}, Index{5}));
    EXPECT_EQ(table.remarks, block.remarks);
    const Block empty{.value = sparse_of("%%MatrixMarket matrix coordinate real general\n2 3 0\n")};
    EXPECT_EQ(sparse_of(written(empty, name)).entries, 0);
  }
}

TEST_F(Npz, NoDamageChangesTheMatrix) {
  const std::string whole = written({.value = sparse_of(kWide)}, "g.npz");
  const Entries expected = entries_of(sparse_of(whole));
  for (std::size_t at = kZipMagic.size(); at < whole.size(); ++at) {
    EXPECT_NE(refusal([&] { sparse_of(whole.substr(0, at), {}); }), "accepted") << at;
    std::string damaged = whole;
    damaged[at] ^= 0x41;
    refusal([&] { EXPECT_EQ(entries_of(sparse_of(damaged, {})), expected) << at; });
  }
}

TEST_F(Npz, ArraysMustFitEachOther) {
  using Arrays = std::map<std::string, std::vector<Index>>;
  const Arrays sound{{"shape", {2, 3}}, {"indptr", {0, 3, 3}}, {"indices", {2, 0, 2}}, {"data", {1, 2, 4}}};
  EXPECT_EQ(entries_of(sparse_of(archive(sound))), (Entries{{{0, 0}, 2}, {{0, 2}, 5}}));
  for (auto given : std::vector<std::pair<Arrays, std::string>>{
           {{{"shape", {6}}}, "1 dimension"},
           {{{"shape", {2, Index{1} << 40}}}, "limit"},
           {{{"shape", {2'000'000'000, 3}}}, "limit"},
           {{{"indptr", {0, 3}}}, "indptr.npy: its length"},
           {{{"indptr", {0, 3, 2}}}, "must ascend"},
           {{{"indptr", {0, 3, 4}}}, "3 cells, where 4 belong"},
           {{{"indices", {0, 1, 3}}}, "indices.npy: it holds 3"},
           {{{"indices", {0, -1, 2}}}, "indices.npy: it holds -1"},
           {{{"indices", std::vector<Index>(5000)}}, "far more than this matrix can hold"}}) {
    given.first.insert(sound.begin(), sound.end());
    EXPECT_THAT(refusal([&] { sparse_of(archive(given.first)); }), HasSubstr(given.second));
  }
  EXPECT_THAT(refusal([&] {
                sparse_of(archive({{"data", {1}}}));
              }),
              ContainsRegex("no shape.npy.*numpy.save"));
}

}  // namespace
}  // namespace trivet::files
