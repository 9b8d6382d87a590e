// Clusters an array of this program's with the pipeline job.toml.
#include <iostream>
#include <trivet/runner.hpp>

int main() try {
  const std::vector<double> cells{0, 0, 0, 1, 0, 2, 9, 0, 9, 3};
  const trivet::Results results = trivet::Runner().run(
      "job.toml", {.set = {"groups.k=2"}, .inputs = {{"rows", trivet::Array(cells.data(), 5, 2)}}});

  const trivet::Array labels(results.output("groups.labels"));
  for (trivet::Index row = 0; row < labels.rows(); ++row) std::cout << labels(row) << ' ';
  std::cout << "loss " << std::get<double>(results.figure("groups.loss")) << '\n';
} catch (const trivet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
