// Builds the template and the guide's examples outside the tree, against a Trivet that was installed and
// moved.
#include <fstream>
#include <sstream>

#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

class Installed : public Command {
 protected:
  void SetUp() override {
    for (const std::string component : {"runtime", "development", "drivers"})
      ok("cmake --install '" + build_folder().string() + "' --prefix \"$PWD/first\" --component " +
         component);
    fs::rename(folder_ / "first", folder_ / "moved here");
  }

  // Expects success of a line in which `trivet` is the moved command, and gives its output.
  std::string ok(const std::string& line) const {
    const Ending ending = shell("unset TRIVET_PLUGIN_PATH; PREFIX=\"$PWD/moved here\"; PATH=\"$PREFIX/bin:" +
                                fs::path(CMAKE_PROGRAM).parent_path().string() + ":$PATH\"; " + line);
    EXPECT_EQ(ending.status, 0) << line << '\n' << ending.out << ending.err;
    return ending.out;
  }

  // Leaves the build in a folder of the example's name.
  void build_example(const std::string& name) const {
    ok("CXXFLAGS='" BUILD_FLAGS "' cmake -S \"$PREFIX/share/trivet/sdk-examples/" + name + "\" -B " + name +
       " -DCMAKE_PREFIX_PATH=\"$PREFIX\" && cmake --build " + name);
  }
  void install_example(const std::string& name) const {
    build_example(name);
    ok("cmake --install " + name + " --prefix \"$PREFIX\" && rm -r " + name);
  }
};

const std::string kPenguins = "trivet run \"$PREFIX/share/trivet/examples/penguins.toml\" ";

TEST_F(Installed, RunsAnExampleWithItsOwnFilesAlone) {
  EXPECT_TRUE(holds(ok(kPenguins + "--json"), "moved here/lib/trivet/kmedoids."));
  const std::string libraries = ok("ldd \"$PREFIX\"/bin/trivet \"$PREFIX\"/lib/trivet/*.so");
  EXPECT_TRUE(holds(libraries, "moved here/lib/trivet/private/libtrivet_kernels.so"));
  EXPECT_FALSE(holds(libraries, build_folder().string()));
  EXPECT_FALSE(holds(libraries, "not found"));
}

TEST_F(Installed, ThreeCommandsMakeANewAlgorithm) {
  ok("trivet new row-lengths");
  ok("cmake -S row-lengths -B row-lengths/build");
  ok("cmake --build row-lengths/build --target install");
  EXPECT_TRUE(holds(ok("ctest --test-dir row-lengths/build"), "0 tests failed out of 2"));
  fs::remove_all(folder_ / "row-lengths/build");
  EXPECT_TRUE(holds(ok("trivet list | grep row-lengths"), "serial openmp tbb"));
  ok("trivet row-lengths --points row-lengths/points.csv --origin 1 --backend tbb --save lengths=l.csv");
  EXPECT_EQ(read("l.csv"), "lengths\n5\n13\n0\n");
  EXPECT_LT(std::stoi(ok("cat row-lengths/*pp | wc -l")), 60);
}

TEST_F(Installed, APluginFromClangLoads) {
  if (shell("command -v clang++").status != 0) GTEST_SKIP() << "clang++ is absent";
  ok("trivet new other && CXX=clang++ cmake -S other -B b -DCMAKE_BUILD_TYPE=Debug && cmake --build b");
  EXPECT_TRUE(holds(contents(folder_ / "b/lib/trivet/other.tbb.so"), "clang version"));
  // Its checks include a refusal, which is an exception inside the plugin.
  EXPECT_TRUE(holds(ok("trivet verify b/lib/trivet/other.openmp.so"), "7 passed"));
}

TEST_F(Installed, TheCudaExampleBuildsAndPassesWhatCanBeChecked) {
  if (std::string(NVCC).empty()) GTEST_SKIP() << "this build has no CUDA";
  ok("trivet new gpu && cp \"$PREFIX\"/share/trivet/sdk-examples/cuda/* gpu && cat gpu/cuda.cmake >> "
     "gpu/CMakeLists.txt");
  ok("CUDACXX='" NVCC
     "' cmake -S gpu -B b -DCMAKE_BUILD_TYPE=None && cmake --build b --target gpu.cuda gpu.serial");
  EXPECT_TRUE(holds(trivet("verify b/lib/trivet/gpu.cuda.so"), "symbols        ok\n  declaration    ok\n"));
}

TEST_F(Installed, AnAlgorithmInPlainC) {
  install_example("c");
  write("p.csv", "x\n0\n1\n3\n30\n");
  ok("trivet outliers --points p.csv --k 2 --save scores=s.csv");
  EXPECT_EQ(read("s.csv"), "scores\n2\n1.5\n2.5\n28\n");
  EXPECT_TRUE(holds(ok("trivet verify outliers.openmp"), "7 passed"));
}

TEST_F(Installed, ANewDeviceRunsKmedoidsUnrebuiltAndTakesKernelsOfItsOwn) {
  install_example("device");
  EXPECT_TRUE(holds(ok("trivet verify device.threads"), "4 passed"));
  const std::string step =
      "trivet kmedoids --points \"$PREFIX/share/trivet/examples/data/rings.csv\" --k 7 --threads 3 --json ";
  const std::string record = ok(step + "--backend threads --save labels=theirs.csv");
  EXPECT_TRUE(holds(record, "plain threads"));
  EXPECT_TRUE(holds(record, "kmedoids.serial.so"));
  ok(step + "--backend serial --save labels=ours.csv");
  EXPECT_EQ(read("theirs.csv"), read("ours.csv"));

  install_example("kernels");
  EXPECT_TRUE(holds(ok("trivet verify silhouette.threads"), "7 passed"));

  // As if a header had changed since it was built.
  ok("LC_ALL=C sed -i -E 's/(TRIVET_DRIVERS_)[0-9a-f]/\\1x/' \"$PREFIX/lib/trivet/silhouette.threads.so\"");
  EXPECT_TRUE(holds(ok("! trivet verify silhouette.threads"),
                    "built against the drivers of another Trivet. Rebuild it"));
}

TEST_F(Installed, HasFewHeadersAndEachStandsAlone) {
  constexpr int kMostHeaders = 50;
  EXPECT_EQ(ok("ls \"$PREFIX/include\""), "trivet\n");
  EXPECT_LE(std::stoi(ok("find \"$PREFIX/include\" -type f | wc -l")), kMostHeaders);
  ok("cd \"$PREFIX/include\"; find trivet -type f | xargs -n 1 sh -c "
     "'echo \"#include <$0>\" | c++ -std=c++20 -fsyntax-only -I. -x c++ -'");
  // The guide names the interfaces.
  const std::string guide = contents(source_folder() / "docs/sdk.md");
  int named = 0;
  for (std::size_t at = 0; (at = guide.find("`trivet/", at)) != std::string::npos; ++named) {
    const std::string header = guide.substr(at + 1, guide.find('`', at + 1) - at - 1);
    EXPECT_TRUE(fs::exists(folder_ / "moved here/include" / header)) << header;
    at += header.size();
  }
  EXPECT_GE(named, 8);
}

TEST_F(Installed, AProgramRunsAPipeline) {
  build_example("embed");
  ok("cp \"$PREFIX/share/trivet/sdk-examples/embed/job.toml\" .");
  EXPECT_EQ(ok("embed/cluster"), "0 0 0 1 1 loss 5\n");
  ok("sed -i s/groups/other/ job.toml");
  EXPECT_TRUE(holds(ok("! embed/cluster 2>&1"), "no step or input \"groups\""));
}

TEST_F(Command, NewRefusesBadAndTakenNames) {
  for (const std::string name : {"../up", "a.b", "3d", "'a b'", "''"})
    expect_failure("new " + name, 2, {"is not a name"});
  for (const std::string name : {"run", "device", "transport"})
    expect_failure("new " + name, 2, {"belongs to the host"});
  expect_failure("new single_linkage", 2, {"there is an algorithm \"single-linkage\" already"});
  EXPECT_TRUE(files().empty());
}

TEST_F(Command, NewOverwritesNothing) {
  write("mine/cpu.cpp", "my work");
  write("plain", "my file");
  expect_failure("new mine", 2, {"exists already"});
  expect_failure("new plain", 2, {"exists already"});
  EXPECT_EQ(read("mine/cpu.cpp") + read("mine/README.md") + read("plain"), "my workmy file");
  EXPECT_TRUE(holds(trivet("new fresh"), "cmake -S fresh"));
}

TEST(Guide, ShowsOnlyCodeThatIsTested) {
  std::string code;
  for (const auto& entry : fs::recursive_directory_iterator(source_folder() / "sdk")) {
    if (entry.is_regular_file()) code += contents(entry.path());
  }
  const std::string guide = contents(source_folder() / "docs/sdk.md");
  int blocks = 0;
  // The blocks marked c, cpp, cuda and cmake.
  for (std::size_t at = 0; (at = guide.find("```c", at)) != std::string::npos; ++blocks) {
    at = guide.find('\n', at) + 1;
    const std::string block = guide.substr(at, guide.find("```", at) - at);
    EXPECT_NE(code.find(block), std::string::npos) << block;
  }
  EXPECT_GE(blocks, 5);
}

}  // namespace
}  // namespace trivet::tests
