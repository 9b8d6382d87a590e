// The host as a library: checking pipelines, and values in memory.
#include <gmock/gmock.h>

#include <fstream>

#include "core/output/saver.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/values.hpp"

namespace trivet::tests {
namespace {

class Library : public ::testing::Test {
 protected:
  core::Plan plan(const std::string& text) {
    return core::make_plan(core::parse_pipeline(text, "job.toml"), host_.catalog());
  }

  std::string mistake_in(const std::string& text) {
    try {
      plan(text);
      return "no mistake";
    } catch (const BadInput& error) {
      return error.what();
    }
  }

  core::StepResult probe(const Value& points, const std::string& act = "echo") {
    const core::Pipeline pipeline{
        .inputs = {{.name = "x", .value = points}},
        .steps = {
            {.name = "step", .settings = {{"algorithm", {"probe"}}, {"points", {"x"}}, {"act", {act}}}}}};
    return core::run(core::make_plan(pipeline, host_.catalog()), host_, {.extras = core::Extras::kAll})
        .steps.front();
  }

  core::Host host_{{build_folder() / "test_plugins"}};
};

const std::string kStart = "[inputs.data]\npath = 'd.csv'\n[[steps]]\nalgorithm = 'probe'\n";  // four lines
const std::string kSound = kStart + "points = 'data'\n";

std::string repeated(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST_F(Library, AMistakeGetsItsLineAndColumnAndTheNearestName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"format = 2\nnovelty = 1", "1:10: this Trivet reads only format = 1."},
      {"thraeds = 2", R"(1:1: a pipeline has no key "thraeds". Did you mean "threads"?)"},
      {"threads = true\n" + kSound, "1:11: threads must be a whole number from 1 to 4096; found true."},
      {"[steps]", "1:2: each step begins with [[steps]], in double brackets."},
      {"[inputs.a]\npth = 'x'", R"(2:1: an input has no key "pth". Did you mean "path"?)"},
      {"[inputs.a]\nid = 1", R"(1:1: the input "a" needs a path.)"},
      {"[inputs.a]\nmissing = 'dorp'", R"(2:11: missing cannot be "dorp". Did you mean "drop"?)"},
      {"[[steps]]\nalgoritm = 'probe'", R"(2:1: a step has no key "algoritm". Did you mean "algorithm"?)"},
      {"[[steps]]\nalgorithm = 'Probe'", R"(2:13: there is no algorithm "Probe". Did you mean "probe"?)"},
      {kStart, "3:1: probe needs points or distances or matrix or tree."},
      {kStart + "points = 'date'", R"(5:10: there is no input or step "date". Did you mean "data"?)"},
      {kStart + "points = 'probe.points'",
       R"(5:10: the step "probe" has not run by then; steps run in file order.)"},
      {kSound + "term = 1", R"(6:1: probe has no key "term". Did you mean "terms"?)"},
      {kSound + "terms = '3'", R"(6:9: terms must be a whole number from 1 to 100; found the text "3".)"},
      {kSound + "terms = [1, 2.0]", "6:9: terms must be a whole number from 1 to 100; found 2.0."},
      {kSound + "terms = []", "6:9: terms needs at least one value."},
      {kSound + "seconds = [1]", "6:11: seconds takes one value, not a list."},
      {kSound + "seconds = nan", "6:11: seconds must be a number, at least 0; found nan."},
      {kSound + "loud = 1", "6:8: loud must be true or false; found 1."},
      {kSound + "name = 'data'",
       R"(3:1: an input or an earlier step is already called "data". Set another name.)"},
      {kSound + "name = 'a.b'", R"(3:1: the name "a.b" is empty or holds a dot.)"},
      {kSound + "[outputs]\n'a.csv' = 'probe.centres'",
       R"(7:11: "probe" has no output "centres". Did you mean "centers"?)"},
      {kSound + "[outputs]\na.csv = 'probe.next'",
       R"(7:1: put the file's name in quotes, as in "labels.csv" = "STEP.OUTPUT".)"}};
  for (const auto& [text, message] : cases) EXPECT_EQ(mistake_in(text), "job.toml:" + message);
  EXPECT_TRUE(mistake_in("\na = = 1").starts_with("job.toml:2:5: this is not TOML."));
  EXPECT_EQ(mistake_in(""), "job.toml: there is no step. Each begins with [[steps]].");
}

TEST_F(Library, APipelinePastALimitIsRefusedAndOneWithinIsNot) {
  const std::string deep = "a" + repeated(".a", 200000) + " = 1";
  for (const std::string& text : {deep, "b = '''x'''' # it's\n" + deep, "b = \"\\\"\"\n" + deep,
                                  repeated("',='.", 100000) + "a = 1", "a = " + repeated("[{a = ", 100000)})
    EXPECT_TRUE(mistake_in(text).ends_with("keys and lists may nest 16 deep at most."));
  EXPECT_TRUE(mistake_in(repeated("#", 1 << 21)).starts_with("job.toml: a pipeline may hold 1048576 bytes"));
  EXPECT_TRUE(mistake_in(repeated("[[steps]]\n", 1001)).ends_with("there may be 1000 entries here at most."));
  EXPECT_EQ(mistake_in("# " + deep + "\n" + kSound + "[inputs.b]\npath = '" + repeated("[./", 99) + "'"),
            "no mistake");
}

TEST_F(Library, APlanPrintsAsThePipelineThatGivesIt) {
  const std::string text = core::to_toml(plan(kSound + "name = 'a b'\nseconds = 1e30\nterms = [1, 2]\n"
                                                       "[outputs]\n'x.csv' = ['data', 'a b.next']"));
  EXPECT_EQ(core::to_toml(plan(text)), text);
  EXPECT_TRUE(
      text.ends_with("terms = [1, 2]\nseconds = 1e+30\n\n[outputs]\n\"x.csv\" = [\"data\", \"a b.next\"]\n"));
}

TEST_F(Library, AnArrayInMemoryReachesThePluginWithoutACopy) {
  Value by_columns = matrix<float>(2, {1, 2, 3, 4, 5, 6});
  by_columns.row_stride = 1;
  by_columns.column_stride = 3;
  const core::StepResult step = probe(by_columns);
  EXPECT_EQ(step.inputs.front().value.data, by_columns.data);
  EXPECT_EQ(step.outputs.at("points").value().dtype, TRIVET_FLOAT32);
  EXPECT_EQ(cells(step.outputs.at("points").value()), (std::vector<double>{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(cells(step.outputs.at("centers").value()), (std::vector<double>{1, 4, 2, 5}));
  EXPECT_EQ(step.outputs.at("parity").value().role, TRIVET_ROLE_CLUSTERS);
}

TEST_F(Library, ATableInMemoryFollowsTheRulesOfAFile) {
  const Value table = Value::table_of(2, {text_labels({"b", "a"}).table[0], number_labels({7, 8}).table[0]});
  EXPECT_EQ(cells(probe(table).outputs.at("points").value()), (std::vector<double>{7, 8}));
  EXPECT_EQ(texts(probe(table, "table").outputs.at("points").value()), (std::vector<std::string>{"b", "a"}));
}

TEST_F(Library, ColumnsInMemoryAreFoundByName) {
  Value points = matrix(2, {1, 2, 3, 4});
  points.column_names = {"year", "mass"};
  const core::Pipeline pipeline{
      .inputs = {{.name = "x", .settings = {{"exclude", {"Year"}}}, .value = points}},
      .steps = {{.name = "step", .settings = {{"algorithm", {"probe"}}, {"points", {"x"}}}}}};
  const core::RunResult result = core::run(core::make_plan(pipeline, host_.catalog()), host_, {});
  EXPECT_EQ(cells(result.steps.front().inputs.front().value), (std::vector<double>{2, 4}));
}

TEST_F(Library, APreparedStateComesBackToThePlugin) {
  const core::AlgorithmPlugin& plugin = *host_.catalog().pair("probe", "serial");
  const trivet_device& device = host_.open({"serial"});
  Request request{.inputs = {{"points", matrix(1, {1, 2, 3})}}};
  request.prepared = core::prepare(plugin, request, device);
  EXPECT_EQ(number(core::run(plugin, request, device), "prepared"), 3);
}

TEST_F(Library, RunsOfAPreparedStepShareItsInputsAndItsState) {
  core::Pipeline pipeline{
      .inputs = {{.name = "x", .value = matrix<Index>(1, {1, 2, 3})}, {.name = "q", .value = matrix(1, {4})}},
      .steps = {
          {.name = "step", .settings = {{"algorithm", {"probe"}}, {"points", {"x"}}, {"queries", {"q"}}}}}};
  const auto planned = [&] { return core::make_plan(pipeline, host_.catalog()); };
  const core::RunOptions options{.outputs = {"step.queries"},
                                 .prepared = core::prepare(planned(), host_, {})};
  const core::StepResult first = core::run(planned(), host_, options).steps.front();
  pipeline.inputs[1].value = matrix(1, {5});
  const core::StepResult second = core::run(planned(), host_, options).steps.front();
  EXPECT_EQ(first.inputs.front().value.data,
            second.inputs.front().value.data);  // one float copy of the integers
  EXPECT_EQ(cells(second.outputs.at("queries").value()), std::vector<double>{5});
  EXPECT_FALSE(second.outputs.contains("points"));
  EXPECT_THAT(second.figures, ::testing::Contains(std::pair<std::string, Scalar>("prepared", Index{3})));
  core::apply_override(pipeline, "threads=4096");
  EXPECT_THROW(core::run(planned(), host_, options), Error);
}

TEST_F(Library, NoFileOfTheHostNamesAnAlgorithm) {
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_folder() / "core")) {
    if (!entry.path().string().ends_with("pp")) continue;
    ++files;
    std::ifstream lines(entry.path());
    for (std::string line; std::getline(lines, line);) {
      for (const char* name : {"medoid", "linkage", "neighbors", "knn", "\"eigen", "laplacian", "silhouette",
                               "dbscan", "\"scale\"", "\"score\"", "\"cut\""})
        EXPECT_EQ(line.find(name), std::string::npos) << entry.path() << ": " << line;
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace trivet::tests
