// Writes a run's files, and refuses before the work those that it should not or could not write.
#pragma once

#include "core/run/run.hpp"

namespace trivet::core {

// Throws BadInput at `place` if the file is an input or the pipeline itself, or cannot be written.
void check_destination(const Plan& plan, const std::filesystem::path& file, const std::string& place);

// What a front end calls:
//
//   Host host;
//   const RunResult result = run(make_plan(read_pipeline("job.toml"), host.catalog()), host, {});
//
// The message of an Error ends with the files written and left.
RunResult run(const Plan& plan, Host& host, const RunOptions& options);
void check(const Plan& plan, Host& host, const RunOptions& options);

class Saver final : public Sink {
 public:
  // Checks every path, and changes nothing. A rank that does not lead has no files.
  Saver(const Plan& plan, const RunOptions& options, bool leads);

  // Checks, as far as the inputs show, that each file's values can stand side by side in its format.
  void check_contents(Workspace& workspace) const override;
  // Writes the files whose last step this is.
  void write_after(std::size_t step, const Workspace& workspace) override;

  [[nodiscard]] std::vector<std::filesystem::path> written() const;
  // Lines that list the files written and those left from earlier runs, each after a line end.
  [[nodiscard]] std::string account() const;

 private:
  struct File {
    const OutputPlan* output = nullptr;
    std::filesystem::path path;
    bool existed = false;
    bool written = false;
  };

  void announce() const;

  const Plan& plan_;
  const RunOptions& options_;
  std::vector<File> files_;
};

}  // namespace trivet::core
