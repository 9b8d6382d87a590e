// Seeded requests for the steps that take points.
#pragma once

#include "tests/plugins/lib/search/hard_points.hpp"
#include "tests/support/values.hpp"

namespace trivet::tests {

inline Request on_points(const Cloud& cloud, const std::string& metric, Index k = 0) {
  Request request{.inputs = {{"points", matrix(cloud.columns, cloud.cells)}},
                  .parameters = {{"metric", {metric}}}};
  if (k > 0) request.parameters["k"] = {k};
  return request;
}

inline Request with_labels(Request request, Index classes) {
  std::vector<double> labels(request.inputs.at("points").rows);
  for (Index row = 0; row < std::ssize(labels); ++row) labels[row] = static_cast<double>(row % classes);
  request.inputs["labels"] = number_labels(labels);
  return request;
}

}  // namespace trivet::tests
