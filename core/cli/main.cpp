#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/cli/authoring.hpp"
#include "core/cli/listings.hpp"
#include "core/cli/one_step.hpp"
#include "core/cli/running.hpp"
#include "core/cli/terminal.hpp"
#include "core/output/summary.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::cli {
namespace {

using Words = std::vector<std::string>;

struct Command {
  std::string name;
  std::string operand;  // the one word that it takes, if any
  std::string help;
  std::vector<Flag> flags;
  int (*perform)(const CommandLine& line, core::Host& host) = nullptr;
};

template <auto kPerform>
int on_file(const CommandLine& line, core::Host& host) {
  return kPerform(core::read_pipeline(line.rest.front()), line, host);
}

template <auto kList>
int print_list(const CommandLine& /*line*/, core::Host& host) {
  print(kList(host));
  return 0;
}

// `others` are further names that the user may have meant.
const Declaration& declaration_of(const std::string& name, core::Host& host, const char* noun, Words others) {
  const Words algorithms = host.catalog().algorithms();
  if (std::ranges::count(algorithms, name) != 0) return host.catalog().declaration(name);
  others.insert(others.end(), algorithms.begin(), algorithms.end());
  throw BadInput(fmt::format(
      "there is no {} {}. {}", noun, files::excerpt(name),
      name.ends_with(".toml") ? "To run a pipeline: trivet run FILE" : core::suggestion(name, others)));
}

int describe_algorithm(const CommandLine& line, core::Host& host) {
  print(describe(declaration_of(line.rest.front(), host, "algorithm", {})));
  return 0;
}

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      {"run", "FILE", "Runs a pipeline", run_flags(), on_file<run_pipeline>},
      {"check", "FILE", "Checks a pipeline and its inputs without running it", run_flags(),
       on_file<check_pipeline>},
      {"compare", "FILE", "Runs a pipeline on every usable backend, and says whether they agree", run_flags(),
       on_file<compare_backends>},
      {"list", "", "Lists the algorithms and their backends", {}, print_list<list_algorithms>},
      {"devices", "", "Lists the devices", {}, print_list<list_devices>},
      {"describe", "ALGORITHM", "Shows its inputs, parameters and outputs", {}, describe_algorithm},
      {"new", "NAME", "Starts a plugin project in the folder NAME", {}, start_project},
      {"verify", "PLUGIN", "Checks a built plugin, given as a file or a name", verify_flags(),
       verify_plugin}};
  return all;
}

std::string general_help(core::Host& host) {
  std::vector<Words> rows{
      {"trivet ALGORITHM --INPUT FILE ...", "Runs one step; --help after it lists its flags"}};
  for (const Command& command : commands())
    rows.push_back({"trivet " + command.name + " " + command.operand, command.help});
  return fmt::format(
      "Trivet {} runs pipelines of exact algorithms on threads and GPUs.\n\n{}\nAlgorithms: {}\n{}",
      core::version(), core::tabulate(rows, "  "), core::joined(host.catalog().algorithms()),
      describe_flags("Flags of a run", run_flags()));
}

int perform_command(const Command& command, const Words& arguments, bool help, core::Host& host) {
  const std::string usage = fmt::format("Usage: trivet {} {}", command.name, command.operand);
  if (help) {
    print(fmt::format("{}\n{}.\n{}", usage, command.help, describe_flags("Flags", command.flags)));
    return 0;
  }
  const std::size_t words = command.operand.empty() ? 0 : 1;
  const CommandLine line = parse_command(command.name, command.flags, arguments, words);
  if (line.rest.size() < words) throw BadInput(fmt::format("{} is missing. {}", command.operand, usage));
  return command.perform(line, host);
}

int perform_step(const Declaration& declaration, const Words& arguments, bool help, core::Host& host) {
  const std::vector<Flag> reading = reading_flags(declaration);
  if (help) {
    print(describe(declaration) + describe_flags("Reading options, for each table given", reading) +
          describe_flags("Flags of a run", run_flags()));
    return 0;
  }
  std::vector<Flag> flags = declared_flags(declaration);
  flags.insert(flags.end(), reading.begin(), reading.end());
  flags.insert(flags.end(), run_flags().begin(), run_flags().end());
  const CommandLine line = parse_command(declaration.name, flags, arguments, 0);
  return run_pipeline(one_step_pipeline(declaration, line), line, host);
}

int dispatch(const CommandLine& first, core::Host& host) {
  const bool help_word = !first.rest.empty() && first.rest.front() == "help";
  const bool help = first.has("help") || help_word;
  auto word = first.rest.begin() + (help_word ? 1 : 0);
  if (word == first.rest.end()) {
    if (!help) throw BadInput("a command or an algorithm is missing.\n\n" + general_help(host));
    print(general_help(host));
    return 0;
  }
  const Words rest(word + 1, first.rest.end());
  if (const Command* command = core::find_named(commands(), *word))
    return perform_command(*command, rest, help, host);
  return perform_step(declaration_of(*word, host, "command or algorithm", core::names_of(commands())), rest,
                      help, host);
}

int start(const Words& arguments) {
  // These come first, since the plugins decide which other flags there are, and the ranks who speaks.
  const CommandLine first = parse_flags({{"plugin_dir", Takes::kSeveral},
                                         {"help", Takes::kNothing},
                                         {"version", Takes::kNothing},
                                         {"mpi", Takes::kNothing}},
                                        arguments);
  if (first.has("version")) {
    print(fmt::format("trivet {} (plugin ABI {})\n", core::version(), TRIVET_ABI_VERSION));
    return 0;
  }
  const Words folders = first.all("plugin_dir");
  core::Host host({folders.begin(), folders.end()});
  if (first.has("mpi")) host.join("mpi");
  if (!host.ranks().leads()) fall_silent();
  int status = 0;
  host.ranks().together([&] { status = dispatch(first, host); }, end_if_kept_waiting);
  return status;
}

int complain(const Error& error) {
  print_error(error.what());
  // A launcher kills all ranks at the first bad status, which must not come before the leader's message.
  return is_silent() ? 0 : exit_status(error);
}

}  // namespace
}  // namespace trivet::cli

int main(int count, char** arguments) {
  namespace cli = trivet::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // a file past the size limit is then a failed write, with a message
  // OpenMP's workers wait by spinning for milliseconds, which on a busy machine starves the one that they
  // wait for.
  setenv("GOMP_SPINCOUNT", "10000", 0);
  try {
    return cli::start({arguments + 1, arguments + count});
  } catch (const trivet::Error& error) {
    return cli::complain(error);
  } catch (const std::bad_alloc&) {
    return cli::complain(trivet::Failure("the memory ran out."));
  } catch (const std::exception& error) {
    return cli::complain(trivet::Failure(error.what()));
  }
}
