// Delimited text.
#include <sys/stat.h>
#include <zlib.h>

#include <fstream>
#include <random>
#include <thread>

#include "core/base/text.hpp"
#include "tests/core/formats/reading.hpp"
#include "tests/support/folders.hpp"

namespace trivet::files {
namespace {

using namespace std::string_literals;
using testing::ContainsRegex;
using testing::HasSubstr;

using Marks = std::vector<std::string>;

struct Case {
  std::string text;
  std::string expected;
  ReadOptions options;
};

std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

TEST(Tables, EveryWayOfSavingGivesTheCleanResult) {
  for (const std::string& text : std::vector<std::string>{
           "x,y,kind\n1.5,-2,a\n3,4000,b\n5,6,a\n",
           "\ufeffx,y,kind\r\n1.5,-2,a\r\n3,4000,b\r\n5,6,a\r\n\x1a",
           "x,y,kind\r1.5,-2,a\r3,4e3,b\n+5,6.,a",
           "x;y;kind\n1,5;-2;a\n3;4.000,0;b\n5;6;a\n",
           "x;y;kind\n1.5;\u22122;a\n3;4 000;b\n5;6;a\n",
           "x\ty\tkind\n1,5\t-2\ta\n3\t4000\tb\n5,0\t6\ta\n",
           "x|y|kind\n1.5|-2|a\n3|4000|b\n5|6|a\n",
           "  x    y  kind\n1.5   -2\ta \n  3 4.0D+03 b\n 5 6 a\n",
           " x , y , kind \n 1.5 , -2 , a\u00a0\n3, 4000, \"b\"\n5,6,a\n",
           R"("x","y","kind")"
           "\n"
           R"("1.5","-2","a")"
           "\n"
           R"("3","4,000.0","b")"
           "\n"
           R"("5","6","a")",
           "x,y,kind\n\"1,5\",-2,a\n3,4000,b\n\"5,0\",6,a\n",
           "sep=;\nx;y;kind\n1.5;-2;a\n3;4000;b\n5;6;a\n",
           "Harvest, 2024\nx,y,kind\n1.5,-2,a\n3,4000,b\n5,6,a\n",
           "Harvest,,\n,,\nx,y,kind\n1.5,-2,a\n\n3,4000,b\n  \n5,6,a\n,,\n\"\",\"\",\"\"\n# the end\n",
           "Place,,Class\nx,y,kind\n1.5,-2,a\n3,4000,b\n5,6,a\n",
           "Gain,5,dB\n\nx,y,kind\n1.5,-2,a\n3,4000,b\n5,6,a\n",
           "# made by: me\n# on, a, Monday\nx,y,kind\n1.5,-2,a\n# a pause\n3,4000,b\n5,6,a\n",
           "# x,y,kind\n1.5,-2,a\n3,4000,b\n5,6,a\n",
           "# x y kind\n1.5 -2 a\n3 4000 b\n5 6 a\n",
           "x,y,kind,,\n1.5,-2,a,,\n3,4000,b\n5,6,a,,\n",
           "x,y,kind\n1.5,-2,a,\n3,4000,b,\n5,6,a,\n",
           ",x,y,kind\n0,1.5,-2,a\n,,,\n1,3,4000,b\n2,5,6,a\n",
           "\"x\" \"y\" \"kind\"\n\"1\" 1.5 -2 \"a\"\n\"2\" 3 4000 \"b\"\n\"3\" 5 6 \"a\"\n",
           "x\ty\tkind\nA\t1.5\t-2\ta\nB\t3\t4000\tb\nC\t5\t6\ta\n",
           "CustomerID,x,y,kind\n9,1.5,-2,a\n4,3,4000,b\n7,5,6,a\n",
           gzipped("x,y,kind\n1.5,-2,a\n") + gzipped("3,4000,b\n5,6,a\n"),
       }) {
    std::string result;
    EXPECT_EQ(refusal([&] { result = shown(table_of(text)); }), "accepted") << text;
    EXPECT_EQ(result, "x=1.5,3,5 y=-2,4000,6 kind=<a>,<b>,<a>") << text;
  }
}

TEST(Tables, ReadsWhatTheTextSays) {
  for (const auto& [text, expected, options] : std::vector<Case>{
           {"1,2,a\n3,4,b\n", "=1,3 =2,4 =<a>,<b>"},
           {"0,1,2\n0.5,1.0,7\n2.5,3.0,8\n", "=0.5,2.5 =1,3 =7,8"},
           {"0,1\n0.5,1e-05\n2.5,3.0\n", "=0.5,2.5 =1e-05,3"},
           {",0,1\n0,7,8\n1,9,9\n", "=7,9 =8,9"},
           {"0,1,2\n1,0,1\n2,1,0\n", "=0,1,2 =1,0,1 =2,1,0"},
           {"0 1\n1 0\n0 -1\n-1 0\n", "=0,1,0,-1 =1,0,-1,0"},
           {"0 1\n0 7\n7 9\n", "=0,0,7 =1,7,9"},
           {"0,1\n2,3\n4,5\n", "=0,2,4 =1,3,5"},
           {"Report\n1.5,2\n3,4\n5,6\n", "=1.5,3,5 =2,4,6"},
           {"label\nclass 1\nclass 2\nclass 1\n", "label=<class 1>,<class 2>,<class 1>"},
           {"0\n1e39\n3e39\n", "=0,1e+39,3e+39"},
           {"0\n2.0\n0.5\n", "=2,0.5"},
           {"\"1990\",\"2000\"\n5,6\n7,8\n", "1990=5,7 2000=6,8"},
           {"a,b,c\nTrue,FALSE,true\nFalse,NA,maybe\n", "a=1,0 b=0,NA c=<true>,<maybe>"},
           {"cat\ndog\ncat\n", "=<cat>,<dog>,<cat>"},
           {"city\nNew York\nSan Jose\n", "city=<New York>,<San Jose>"},
           {"plot\tmass\nPlot 1\t2.5\nPlot 2\t3\n", "plot=<Plot 1>,<Plot 2> mass=2.5,3"},
           {"x,y\nNA,1\nNaN,2\nN/A,3\n,4\n?,5\n#N/A,6\n7,7\n", "x=NA,NA,NA,NA,NA,NA,7 y=1,2,3,4,5,6,7"},
           {",2\n1,3\n0.5,4\n", "=NA,1,0.5 =2,3,4"},
           {"x\n1\n\"\"\n2\n", "x=1,NA,2"},
           {"tone,r\n#FF0000,255\n#00FF00,0\n", "tone=<#FF0000>,<#00FF00> r=255,0"},
           {"a,n\n\"x,\"\"y\"\"\n\n1,2\",1\n5\" pipe,2\nNone,3\n",
            "a=<x,\"y\"\n\n1,2>,<5\" pipe>,<None> n=1,2,3"},
           {"day,n\n2024-01-02,1\n12:30,2\n1.2.2024,3\n", "day=<2024-01-02>,<12:30>,<1.2.2024> n=1,2,3"},
           {"a;b\n1,234;2\n5,678;3\n", "a=1.234,5.678 b=2,3"},
           {"a;b\n1.234;2\n5.678;3\n", "a=1234,5678 b=2,3", {.decimal = ","}},
           {"a b\n1,5 2,5\n3,5 4,5\n", "a=1.5,3.5 b=2.5,4.5"},
           {"a b\n1,5 x\n3,5 y\n", "a=1.5,3.5 b=<x>,<y>", {.decimal = ","}},
           {"a\n1,5\n2,5\n", "a=1.5,2.5", {.decimal = ","}},
           {"1,50\n2,05\n", "=1.5,2.05", {.decimal = ","}},
           {"1,50\n2,05\n", "=1,2 =50,5", {.separator = "comma"}},
           {"k,a,b\nA,..,2\nB,..,..\nC,4,5\n", "k=<A>,<B>,<C> a=NA,NA,4 b=2,NA,5"},
           {"k,n\nUS,1\n\"NA\",\"NA\"\nNA,3\n", "k=<US>,<NA>,NA n=1,NA,3"},
           {"k,n\n\"US\",1\nNA,2\n", "k=<US>,NA n=1,2"},
           {"k,n\nUS,1\nNA,2\n,3\n", "k=<US>,<NA>,NA n=1,2,3"},
           {"k,sex,n\n\"NA\",\"NA\",\"1\"\n\"US\",\"male\",\"NA\"\n\"GB\",\"male\",\"3\"\n",
            "k=<NA>,<US>,<GB> sex=NA,<male>,<male> n=1,NA,3"},
           {"k,n\nMALE,1\nNA,2\n", "k=<MALE>,NA n=1,2"},
           {"k,n\n\"NA\",1\n", "k=<NA> n=1"},
           {"k,n\nUS,1\nNA,NA\n", "k=<US>,<NA> n=1,NA", {.gaps = Marks{}}},
           {"k,n\nUS,1\nNA,2\n\"NA\",3\n", "k=<US>,NA,NA n=1,2,3", {.gaps = Marks{"NA"}}},
           {"k,n\nNA,-999.0\nlost,lost\nb,lost\nc,3\n",
            "k=<NA>,NA,<b>,<c> n=NA,NA,NA,3",
            {.gaps = Marks{"-999", "lost"}}},
           {"lost,1\n2,3\n4,5\n", "=NA,2,4 =1,3,5", {.gaps = Marks{"lost"}}},
           {"\" k \",n\n\" a \",\" 1 \"\n a ,2\n", "k=< a >,<a> n=1,2"},
           {"n,k\n1,Ha", "n=1 k=<Ha>", {.encoding = "windows-1258"}},
           {"1,2\n3,4\n", "1=3 2=4", {.header = true}},
           {"0,1\n3,4\n", "=0,3 =1,4", {.header = false}},
           {"2\n1,2\n3,4\n", "=1,3 =2,4", {.skip = 1}},
           {"a:b\n1:2\n", "a=1 b=2", {.separator = ":"}},
           {"zip,n\n007,1\n7,2\n", "zip=<007>,<7> n=1,2", {.categorical = {"ZIP"}}},
           {"Gr\xf6\xdf"
            "e\n1\n",
            "Größe=1",
            {.encoding = "windows-1252"}},
           {"\xff\xfex\0\n\0"
            "7\0"s,
            "x=7",
            {.encoding = "utf-16"}},
       }) {
    std::string result;
    const Case given{text, expected, options};
    EXPECT_EQ(refusal([&] { result = shown(table_of(given.text, given.options)); }), "accepted") << text;
    EXPECT_EQ(result, expected) << text;
  }
}

TEST(Tables, DoubtAndDamageGetTheLineAndTheCure) {
  for (const Case& given : std::vector<Case>{
           {"", "t: the file has no rows"},
           {"x,y\n1,2\n\n3,oops\n5,6\n", "t:4: \"y\".*\"oops\""},
           {"x,y\nmm,-\n1,2\n3,4\n5,6\n", "t:2: .*units"},
           {",x\n-,mm\n1,2\n2,4\n3,6\n", "t:2: .*units"},
           {"x,y\n1,\"1,234\"\n2,\"5,678\"\n", "t:2: .*decimal"},
           {"x;y\n1;1.234\n2;5.678\n", "t:2: .*decimal"},
           {"x;y\n1,5;2,5\n3,5;4.5\n1,5;2,5\n", "t:3: .*decimal"},
           {"x,y\n1,5 kg\n2,7 kg\n", "t:2: .*\"5 kg\""},
           {"x,y\n1,$5\n2,($7)\n", "t:2: .*plain number"},
           {"x\n1,5\n2,5\n", "t:1: .*decimal"},
           {"x,y\n1,2\n3\n5,6\n7,8\n", "t:3: .*1 cell "},
           {"x,y\n1,2\n3,4,5\n5,6\n7,8\n", "t:3: .*3 cells"},
           {"x,y\n1.5,2,3\n0.5,5,6\n", "t:1: .*2 cells.*skip"},
           {"x,y\n1,2\n3,4,5\n", "t:3: .*3 cells"},
           {"My data\n1 2 3\n4 5 6\n7 8 9\n", "t:1: .*skip"},
           {"2\n1,2,3\n4,5,6\n", "t:1: .*skip"},
           {"x,y\n1,2\n3,4\n5,\"a\n", "t:4: .*quote"},
           {"0,1\n5,6\n7,8\n", "t:1: .*header"},
           {"0,1\n0.5,0.88\n1,0.54\n1.5,0.07\n", "t:1: .*header"},
           {"0,1\n1,2\n3,4\n", "t:1: .*header"},
           {"5,1\n4,9\n4,7\n4,6\n5,0\n5,4\n4,6\n5,0\n4,4\n4,9\n5,4\n4,8\n4,8\n4,3\n5,8\n5,7\n5,4\n5,1\n5,"
            "7\n5,1\n5,2\n",
            "t:1: .*decimal.*separator"},
           {"1,50\n2,05\n3,75\n", "t:2: .*decimal.*separator"},
           {"1,5\n2,5\n-0,5\n", "t:3: .*decimal.*separator"},
           {"place,1990,2000,2010\na,5,3,8\nb,1,1,2\n", "t:1: .*header"},
           {"5.1,oops,1,7\n4,3,2,1\n4,3,2,1\n", "t:1: .*header"},
           {"k,n\na,1\nb,2\nc,3\nTotal,6\n", "t:5: .*total"},
           {"Gr\xf6\xdf"
            "e\n1\n",
            "t:1: .*encoding"},
           {"k,n\na,1\n\xe9,2\n", "t:3: .*encoding"},
           {"\xff\xfex\0\n\0"s, "encoding = \"utf-16\""},
           {"k,n\nUS,1\nNA,2\nGB,3\n", "t:3: .*gaps = \"\".*gaps = \"NA\""},
           {gzipped("1,2\n3,4\n").substr(0, 15), "cut short"},
           {"1\n", "encoding \"klingon\"", {.encoding = "klingon"}},
           {"1\n", "separator \"ab\"", {.separator = "ab"}},
           {"1\n", "decimal \"x\"", {.decimal = "x"}},
           {"a\n1\n", "no column \"b\".*\"a\"", {.categorical = {"b"}}},
       }) {
    EXPECT_THAT(refusal([&] { shown(table_of(given.text, given.options)); }), ContainsRegex(given.expected))
        << given.text;
  }
}

TEST(Tables, AnEmptyRowIsInDoubtWhereItWouldMoveLaterRows) {
  struct Doubt {
    std::string text;
    int line;
    std::string skipped;
    std::string kept;
  };
  for (const Doubt& given :
       std::vector<Doubt>{{"x,y\n1,2\n,\n\n3,4\n,\n", 3, "x=1,3 y=2,4", "x=1,NA,3,NA y=2,NA,4,NA"},
                          {"x\ty\r\n\t\r\n1\t2\r\n", 2, "x=1 y=2", "x=NA,1 y=NA,2"},
                          {"x y z\n1 2 3\n  \n4 5 6\n", 3, "x=1,4 y=2,5 z=3,6", "x=1,NA,4 y=2,NA,5 z=3,NA,6"},
                          {"k;n\na;1\n\"\";\"\"\nb;2\n", 3, "k=<a>,<b> n=1,2", "k=<a>,NA,<b> n=1,NA,2"},
                          {",\n1.5,2\n3,4\n", 1, "=1.5,3 =2,4", "=NA,1.5,3 =NA,2,4"},
                          {"x\n1\n\n2\n\n", 3, "x=1,2", "x=1,NA,2,NA"},
                          {"\r\n1.5\r\n2\r\n", 1, "=1.5,2", "=NA,1.5,2"}}) {
    EXPECT_THAT(
        refusal([&] { table_of(given.text); }),
        ContainsRegex("t:" + std::to_string(given.line) + R"(: .*missing = "drop".*empty_rows = "skip")"))
        << given.text;
    EXPECT_EQ(shown(table_of(given.text, {.empty_rows = EmptyRows::kSkip})), given.skipped);
    EXPECT_EQ(shown(table_of(given.text, {.empty_rows = EmptyRows::kGaps})), given.kept);
  }
  EXPECT_EQ(shown(table_of("x\n1\n\n2\n\n", {.empty_rows = EmptyRows::kGapsAmongRows})), "x=1,NA,2");
  EXPECT_EQ(shown(table_of("\n\nx\n1\n2\n\n\n")), "x=1,2");
  EXPECT_EQ(shown(table_of("x\r\r\n1\r\r\n2\r\r\n")), "x=1,2");
  EXPECT_EQ(shown(table_of("\"\"\n1.5\n2\n")), "=NA,1.5,2");
}

TEST(Tables, AFaultWaitsUntilItsColumnIsUsed) {
  const Table table = table_of("x,y,size,remark\n1,2,5 kg,\xe9\n3,oops,7 kg,a\n5,6,5 kg,b\n");
  const auto x = table.numbers(std::array<Index, 1>{0}, kInPieces);
  EXPECT_THAT(std::vector(x.cells<double>().begin(), x.cells<double>().end()), testing::ElementsAre(1, 3, 5));
  EXPECT_THAT(refusal([&] { std::ignore = table.numbers(std::array<Index, 1>{1}, kInPieces); }),
              HasSubstr("oops"));
  EXPECT_THAT(*table.column(2, kInPieces, true).dictionary, testing::ElementsAre("5 kg", "7 kg"));
}

TEST(Tables, KnowsColumnsAndLines) {
  const Table table = table_of(
      "Title\nid,Größe,acid,a,A,1,Group ID,No.,blank\n\n9007199254740992,007,3,1,1,1,1,1,\n"
      "9007199254740993,NA,1,1,1,1,1,2,\n5,2,2,1,1,1,2,3,\n");
  std::string facts;
  for (const Column& column : table.columns)
    facts += column.id_like ? 'i' : "nte"[static_cast<int>(column.kind)];
  EXPECT_EQ(facts, "innnnnnie");
  EXPECT_EQ(table.find("GRÖßE"), 1);
  EXPECT_EQ(table.find("A"), 4);
  EXPECT_EQ(table.find("1"), 5);
  EXPECT_EQ(table.find("2"), 2);
  EXPECT_EQ(table.find("9"), std::nullopt);
  EXPECT_EQ(table.locate(1), "t:5");
  EXPECT_EQ(table.cell_text(0, 1), "007");
  EXPECT_EQ(table.column(0, kInPieces, true).dictionary->size(), 3U);
  EXPECT_THAT(table.notes, testing::ElementsAre(HasSubstr("line 2"), HasSubstr("1 line among")));
  EXPECT_EQ(table_of("1,2\n3,4\n").find("column_1"), 1);
  EXPECT_THAT(refusal([] { std::ignore = table_of("a,a\n1,2\n").find("a"); }), HasSubstr("both called"));
}

TEST(Tables, ReadsDistances) {
  for (const char* text :
       {"0,5,7\n5,0,9\n7,9,0\n", ",a,b,c\na,0,5,7\nb,5,0,9\nc,7,9,0\n", "a b c\n0 5 7\n5 0 9\n7 9 0\n",
        "\"\",\"1\",\"2\",\"3\"\n\"1\",0,5,7\n\"2\",5,0,9\n\"3\",7,9,0\n",
        "site,11,12,14\n11,0,5,7\n12,5,0,9\n14,7,9,0\n"}) {
    const auto square = table_of(text).distances(kInPieces);
    EXPECT_TRUE(square.kind == TRIVET_SQUARE && square.rows == 3 && square(2, 1) == 9) << text;
  }
  for (const char* text : {"5\n7\n9\n", "5,7,9\n"}) {
    const auto condensed = table_of(text).distances(kInPieces);
    EXPECT_TRUE(condensed.kind == TRIVET_CONDENSED && condensed.rows == 3 &&
                condensed.cells<double>()[2] == 9);
  }
  EXPECT_THAT(refusal([] { std::ignore = table_of("5\n7\n").distances(kInPieces); }), HasSubstr("n by n"));
}

TEST(Tables, RandomNumbersReadAsStrtodReadsThem) {
  std::mt19937_64 random(1);
  std::string text;
  std::vector<double> expected;
  for (int i = 0; i < 3000; ++i) {
    const std::string number = std::to_string(random() >> (random() % 64)) + '.' + std::to_string(random()) +
                               'e' + std::to_string(static_cast<int>(random() % 620) - 335);
    expected.push_back(std::strtod(number.c_str(), nullptr));
    text += number + (i % 3 < 2 ? "," : random() % 9 == 0 ? "\r\n\n" : "\n");
  }
  const Table table = table_of(text, {}, {.threads = 4, .piece_bytes = 999});
  EXPECT_EQ(std::vector(table.cells.cells<double>().begin(), table.cells.cells<double>().end()), expected);
}

TEST(Tables, ComeThroughAPipe) {
  const tests::ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  {
    const std::jthread writer([&] { std::ofstream(folder / "pipe") << gzipped("x\n1\n2\n"); });
    EXPECT_EQ(shown(read_table(folder / "pipe", {}, {})), "x=1,2");
  }
  int questions = 0;
  const Control impatient{.stop = [&] { return ++questions > 1; }};
  EXPECT_EQ(refusal([&] { read_table(folder / "pipe", {}, impatient); }, TRIVET_STOPPED), "interrupted");
  EXPECT_THAT(refusal([&] { read_table(folder / "absent", {}, {}); }), HasSubstr("No such file"));
  EXPECT_THAT(refusal([&] { read_table(folder.path(), {}, {}); }), HasSubstr("directory"));
}

TEST(Tables, LimitsRefuse) {
  EXPECT_THAT(refusal([] { read_table("/dev/zero", {}, {}); }), HasSubstr("64 MiB"));
  EXPECT_THAT(refusal([] { table_of("x\n" + std::string(kLongestLine + 1, '1'), {}, {}); }),
              HasSubstr("t:2: a line"));
  EXPECT_THAT(refusal([] { table_of(std::string(kMostColumns, ';'), {}, {}); }), HasSubstr("limit"));
  const Control tight{.memory_bytes = 50};
  EXPECT_THAT(refusal([&] { table_of("1,2,3\n4,5,6\n", {}, tight); }, TRIVET_FAILED), HasSubstr("76 bytes"));
}

TEST(Tables, ControlCharactersDoNotReachMessages) {
  EXPECT_EQ(printable("é\x1b[2J\u009b\xff\n"), R"(é\x1b[2J\xc2\x9b\xff\x0a)");
  EXPECT_THAT(refusal([] { shown(table_of("x\a\n1\n2\n\x1b[31m\n3\n4\n")); }),
              ContainsRegex(R"(x\\x07.*\\x1b\[31m)"));
}

TEST(Tables, PublicFilesHaveTheirKnownShapes) {
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  for (const auto& [name, rows, numbers] : std::vector<std::tuple<std::string, Index, Index>>{
           {"corel-colorhistogram-first10000.asc.gz", 10000, 33},
           {"iris-uci-trailing-comma.data", 150, 4},
           {"iris.csv", 150, 4},
           {"optdigits.tes", 1797, 65},
           {"penguins.csv", 344, 5},
           {"penguins_raw.csv", 344, 7},
           {"sachs-flow-cytometry.csv", 7466, 11},
           {"us-airports.csv", 3376, 2},
           {"wholesale-customers.csv", 440, 8},
           {"wholesale-customers-messy.csv", 440, 8},
           {"winequality-red.csv", 1599, 12}}) {
    const Table table =
        read_table(tests::shared_data("tables") / name, {}, {.threads = 2, .piece_bytes = 4096});
    const auto usable = [](const Column& column) {
      return column.kind == ColumnKind::kNumbers && column.fault == Fault::kNone && !column.row_names &&
             !column.id_like;
    };
    EXPECT_EQ(table.rows(), rows) << name;
    EXPECT_EQ(std::count_if(table.columns.begin(), table.columns.end(), usable), numbers) << name;
  }
}

}  // namespace
}  // namespace trivet::files
