// What the algorithm takes and gives. Its checks, flags, help and Python function all come from this.
#pragma once

#include <trivet/plugin.hpp>

inline trivet::Declaration declare() {
  return {.name = "@NAME@",
          .help = "Each row's distance from one point",
          .inputs = {{.name = "points", .help = "The rows", .form = TRIVET_FORM_POINTS}},
          .parameters = {{.name = "origin",
                          .help = "Each coordinate of that point",
                          .type = TRIVET_REAL,
                          .fallback = 0.0}},
          .outputs = {{.name = "lengths", .help = "Each row's distance", .rows_of = "points"}},
          .figures = {{.name = "longest", .help = "The greatest distance"}}};
}
