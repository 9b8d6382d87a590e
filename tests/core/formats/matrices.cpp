// .npy and Matrix Market.
#include <algorithm>
#include <random>

#include "tests/core/formats/reading.hpp"
#include "tests/support/folders.hpp"

namespace trivet::files {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string npy(const std::string& descr, const std::string& shape, const std::string& cells,
                bool fortran = false, char version = 1) {
  std::string header = "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
                       ", 'shape': " + shape + "}";
  header.resize(version == 1 ? 118 : 116, ' ');
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string(kNpyMagic) + version + '\0' + length + header + cells;
}

template <class T>
std::string bytes_of(std::initializer_list<T> numbers, bool big_endian = false) {
  std::string bytes;
  for (const T& number : numbers) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
    if (big_endian) std::reverse(bytes.end() - sizeof number, bytes.end());
  }
  return bytes;
}

template <class T>
void expect_dtype(const std::string& name) {
  const std::string last = std::is_signed_v<T> ? "-6" : "6";
  const T six = std::is_signed_v<T> ? static_cast<T>(-6) : T{6};
  for (const bool big : {false, true}) {
    const std::string descr = std::string(big ? "'>" : "'<").append(name).append("'");
    const std::string cells = bytes_of<T>({1, 2, 3, 4, 5, six}, big);
    EXPECT_EQ(shown(table_of(npy(descr, "(2, 3)", cells, false, 2))), "=1,4 =2,5 =3," + last) << descr;
    EXPECT_EQ(shown(table_of(npy(descr, "(2L, 3L)", cells, true))), "=1,2 =3,4 =5," + last) << descr;
    EXPECT_EQ(shown(table_of(npy(descr, "(6,)", cells, false, 3))), "=1,2,3,4,5," + last) << descr;
  }
}

TEST(Npy, ReadsEveryRealTypeOrderAndVersion) {
  expect_dtype<float>("f4");
  expect_dtype<double>("f8");
  expect_dtype<long double>("f16");
  expect_dtype<std::int8_t>("i1");
  expect_dtype<std::int16_t>("i2");
  expect_dtype<std::int32_t>("i4");
  expect_dtype<std::int64_t>("i8");
  expect_dtype<std::uint8_t>("u1");
  expect_dtype<std::uint16_t>("u2");
  expect_dtype<std::uint32_t>("u4");
  expect_dtype<std::uint64_t>("u8");
  EXPECT_EQ(shown(table_of(npy("'|b1'", "(2,)", {1, 0}))), "=1,0");
  EXPECT_EQ(shown(table_of(
                npy("'<f2'", "(5,)", bytes_of<std::uint16_t>({0x3e00, 0xfbff, 0x0200, 0x7c00, 0x7e00})))),
            "=1.5,-65504,3.0517578125e-05,inf,NA");
}

TEST(Npy, Float32StaysAndIsNotCopied) {
  const Table table = table_of(npy("'<f4'", "(2, 2)", bytes_of<float>({1, 2, 3, 4})));
  const auto all = table.numbers(std::array<Index, 2>{0, 1}, kInPieces);
  EXPECT_EQ(all.dtype, TRIVET_FLOAT32);
  EXPECT_EQ(all.data, table.cells.data);
  const auto turned = table.numbers(std::array<Index, 2>{1, 0}, kInPieces);
  EXPECT_TRUE(turned.dtype == TRIVET_FLOAT32 && turned(1, 0) == 4 && turned(1, 1) == 3);
}

TEST(Npy, LongUnsignedLabelsStayDistinct) {
  for (const std::uint64_t first : {std::uint64_t{1} << 53, std::uint64_t{1} << 63}) {
    const Table table = table_of(npy("'<u8'", "(3,)", bytes_of<std::uint64_t>({first, first + 1, first})));
    EXPECT_THAT(*table.column(0, kInPieces, true).dictionary,
                testing::ElementsAre(std::to_string(first), std::to_string(first + 1)));
    EXPECT_EQ(table.column(0, kInPieces)[2], static_cast<double>(first));
  }
}

TEST(Npy, RefusesByName) {
  const std::string eight(8, '\0');
  for (const auto& given : std::vector<std::pair<std::string, std::string>>{
           {npy("'<c8'", "(1,)", eight), "complex"},
           {npy("'|O'", "(1,)", eight), "pickled"},
           {npy("'<U2'", "(1,)", eight), "text"},
           {npy("'<M8[ns]'", "(1,)", eight), "M8"},
           {npy("[('a', '<f8')]", "(1,)", eight), "structured"},
           {npy("'<f8'", "(1, 1, 1)", eight), "3 dimensions"},
           {npy("'<f8'", "(3, 0)", ""), "no columns"},
           {npy("'<f8'", "(4000000000000000000, 1000)", eight), "cut short"},
           {npy("'<f8'", "(1, 4000000000000000000)", eight), "limit"},
           {npy("'<f4'", "(1,)", eight), "goes on"},
           {npy("'<f8'", "(1,)", eight, false, 4), "version 4"},
           {npy("'<f8'", "(1,)", eight).substr(0, 40), "cut short"},
       }) {
    EXPECT_THAT(refusal([&] { table_of(given.first); }), HasSubstr(given.second));
  }
}

const std::string kBanner = "%%MatrixMarket matrix ";

TEST(MatrixMarket, EveryFormGivesTheSameMatrix) {
  const Entries expected{{{0, 0}, 2}, {{0, 1}, 1}, {{1, 0}, 1}, {{1, 2}, 1}, {{2, 1}, 1}};
  for (const char* text : {
           "coordinate real general\n3 3 5\n3 2 1\n1 1 2\n2 1 1\n2 3 1\n1 2 1\n",
           "coordinate real symmetric\n% lower\n3 3 3\n1 1 2\n2 1 1\n3 2 1",
           "coordinate integer symmetric\r\n3 3 3\r\n1 1 2\r\n1 2 1\r\n2 3 1\r\n",
           "coordinate real symmetric\n3 3 4\n1 1 2\n1 2 1\n2 1 1\n2 3 1\n",
           "coordinate pattern symmetric\r3 3 4\r1 1\r1 1\r2 1\r3 2\r",
           "Coordinate REAL hermitian\n\n 3\t3 3\n 1 1 2\n\n% more\n2.0 1e0 +1. \n3 2 1\n",
           "coordinate real symmetric\n3 3 4\n1 1 0.15D+01\n1 1 5.0-001\n2 1 1\n3 2 10d-1\n",
           "array real general\n3 3\n2\n1\n0\n1\n0\n1\n0\n1\n0\n",
           "array integer symmetric\n3 3\n2\n1\n0\n0\n1\n0\n",
       }) {
    EXPECT_EQ(entries_of(sparse_of(kBanner + text)), expected) << text;
  }
  EXPECT_EQ(entries_of(sparse_of(kBanner + "array real skew-symmetric\n2 2\n3\n")),
            (Entries{{{0, 1}, -3}, {{1, 0}, 3}}));
}

TEST(MatrixMarket, RandomEntriesAddUpInTheOrderOfTheFile) {
  std::mt19937 random(2);
  for (const bool symmetric : {false, true}) {
    std::string text =
        kBanner + "coordinate real " + (symmetric ? "symmetric" : "general") + "\n40 40 3000\n";
    Entries expected;
    for (int i = 0; i < 3000; ++i) {
      const auto row = static_cast<Index>(random() % 40);
      const auto column = static_cast<Index>(random() % (symmetric ? row + 1 : 40));
      const std::string value = std::to_string(random()) + "e-7";
      text += std::to_string(row + 1) + ' ' + std::to_string(column + 1) + ' ' + value + '\n';
      expected[{row, column}] += std::stod(value);
      if (symmetric) expected[{column, row}] = expected[{row, column}];
    }
    for (const int threads : {1, 5}) {
      EXPECT_EQ(entries_of(sparse_of(text, {.threads = threads, .piece_bytes = 100})), expected);
    }
  }
}

TEST(MatrixMarket, DamageGetsItsLine) {
  for (const auto& given : std::vector<std::pair<std::string, std::string>>{
           {"coordinate complex general\n1 1 1\n1 1 1 1\n", "m:1: .*complex"},
           {"coordinate real\n1 1 1\n1 1 1\n", "m:1: .*general"},
           {"coordinate real general\n% nothing\n", "ends before"},
           {"coordinate real general\n2 2\n", "m:2: .*entries"},
           {"coordinate real symmetric\n2 3 0\n", "m:2: .*square"},
           {"coordinate real general\n2 2 3\n1 1 1\n3 1 1\n0 1 1\n", "m:4: \"3\" is not a row from 1 to 2"},
           {"coordinate real general\n2 2 1\n1 18446744073709551617 1\n", "m:3: .*not a column"},
           {"coordinate real general\n2 2 2\n1 1 1\n2 2 nan\n", "m:4: .*finite"},
           {"coordinate real general\n2 2 2\n1 1 1e308\n1 1 1e308\n", "\\(1, 1\\) add up"},
           {"coordinate real general\n2 2 2\n1 1 1\n2 2", "m:4: .*cut short"},
           {"coordinate real general\n2 2 1\n1 1 1 1\n", "m:3: .*more than"},
           {"coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "m:2: .*promises 1 .* has 2"},
           {"coordinate real general\n2 2 9000000000000000000\n1 1 1\n", "m:2: .*cut short"},
           {"array real general\n2000000000 2000000000\n1\n", "m:2: .*cut short"},
           {"coordinate real general\n2000000000 2000000000 1\n1 1 1\n", "m:2: .*limit"},
           {"coordinate real symmetric\n2 2 2\n2 1 1\n1 2 3\n", "\\(1, 2\\) is 3 and \\(2, 1\\) is 1"},
       }) {
    EXPECT_THAT(refusal([&] { sparse_of(kBanner + given.first); }), ContainsRegex(given.second))
        << given.first;
  }
}

TEST(MatrixMarket, PublicFormsAgree) {
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  for (const auto& names : std::vector<std::vector<std::string>>{
           {"eye3.mtx", "eye3_array.mtx", "eye3_pattern.mtx", "matrix_coordinate_real_general.mtx.gz",
            "permissive_banner_leading_spaces_eye3.mtx", "permissive_banner_one_percent_eye3.mtx",
            "windows_newlines.mtx"},
           {"nist_ex1.mtx", "nist_ex1_freeformat.mtx", "windows_lineendings_nist_ex1_more_freeformat.mtx"},
           {"array_symmetric.mtx", "array_symmetric_general.mtx"},
           {"coordinate_symmetric_row.mtx", "coordinate_symmetric_row_general.mtx"}}) {
    const auto read = [](const std::string& name) {
      return entries_of(read_table(tests::shared_data("forms/mtx") / name, {}, kInPieces).cells);
    };
    for (std::size_t i = 1; i < names.size(); ++i) EXPECT_EQ(read(names[i]), read(names.front())) << names[i];
  }
}

}  // namespace
}  // namespace trivet::files
