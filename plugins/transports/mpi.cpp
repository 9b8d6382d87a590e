// The communicator over MPI. An error inside MPI ends the job, as is MPI's default.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "trivet/backend.hpp"

namespace trivet::transports {
namespace {

// MPI counts in int, so anything longer travels in pieces.
constexpr Index kPieceBytes = Index{1} << 30;

template <class Byte, class Send>
void in_pieces(Byte* data, Index bytes, const Send& send) {
  for (Index done = 0; done < bytes; done += kPieceBytes)
    send(data + done, static_cast<int>(std::min(kPieceBytes, bytes - done)));
}

const trivet_communicator& communicator_of(void* self) {
  return *static_cast<const trivet_communicator*>(self);
}

trivet_status broadcast(void* /*self*/, void* data, Index bytes, std::int32_t root) {
  in_pieces(static_cast<char*>(data), bytes,
            [&](char* piece, int count) { MPI_Bcast(piece, count, MPI_BYTE, root, MPI_COMM_WORLD); });
  return TRIVET_OK;
}

trivet_status all_gather(void* self, const void* mine, void* all, const Index* sizes) {
  const trivet_communicator& world = communicator_of(self);
  auto* part = static_cast<char*>(all);
  if (char* own = part + std::reduce(sizes, sizes + world.rank); own != mine)
    std::copy_n(static_cast<const char*>(mine), sizes[world.rank], own);
  if (std::reduce(sizes, sizes + world.ranks) <= kPieceBytes) {
    const std::vector<int> counts(sizes, sizes + world.ranks);
    std::vector<int> offsets(world.ranks);
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts.data(), offsets.data(), MPI_BYTE, MPI_COMM_WORLD);
    return TRIVET_OK;
  }
  for (int rank = 0; rank < world.ranks; part += sizes[rank++]) broadcast(self, part, sizes[rank], rank);
  return TRIVET_OK;
}

// Point to point, so that ranks with nothing for each other send nothing.
trivet_status all_to_all(void* self, const void* sent, const Index* sent_sizes, void* received,
                         const Index* received_sizes) {
  std::vector<MPI_Request> requests;
  const auto* from = static_cast<const char*>(sent);
  auto* to = static_cast<char*>(received);
  for (int rank = 0; rank < communicator_of(self).ranks; ++rank) {
    in_pieces(to, received_sizes[rank], [&](char* piece, int count) {
      MPI_Irecv(piece, count, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &requests.emplace_back());
    });
    in_pieces(from, sent_sizes[rank], [&](const char* piece, int count) {
      MPI_Isend(piece, count, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &requests.emplace_back());
    });
    to += received_sizes[rank];
    from += sent_sizes[rank];
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  return TRIVET_OK;
}

// Open MPI's components expect libmpi's symbols to be global, and the host loads plugins locally.
void make_library_global() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&MPI_Init_thread), &library) == 0 ||
      dlopen(library.dli_fname, RTLD_NOW | RTLD_GLOBAL | RTLD_NOLOAD) == nullptr) {
    throw Failure("the MPI library cannot be reopened");
  }
}

// Such as "Open MPI v4.1.4".
std::string library_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string name = text.data();
  return name.substr(0, name.find_first_of(",\n"));
}

// A launcher, and a variable that is above `alone` only in a process that it started with others.
struct Launcher {
  const char* variable;
  int alone;
  const char* name;
};

// Under a launcher whose protocol it does not speak, MPI makes each process a job of one rank. Each would
// then do the whole run, and write the same files.
void refuse_another_launcher() {
  // The first that is set counts, since an MPI's own launcher may run inside a scheduler's job.
  constexpr std::array<Launcher, 9> kLaunchers{
      {{"OMPI_COMM_WORLD_SIZE", 1, "Open MPI's mpiexec"},
       {"MV2_COMM_WORLD_SIZE", 1, "MVAPICH's launcher"},
       {"PMI_SIZE", 1, "MPICH's mpiexec, or another launcher of its PMI, as of Intel MPI or Slurm"},
       {"MPI_LOCALNRANKS", 1, "MPICH's mpiexec"},
       {"PALS_LOCAL_SIZE", 1, "Cray MPICH's mpiexec"},
       {"FLUX_JOB_SIZE", 1, "Flux"},
       {"JSM_NAMESPACE_SIZE", 1, "Spectrum MPI's jsrun"},
       {"SLURM_STEP_NUM_TASKS", 1, "Slurm's srun"},
       {"PMIX_RANK", 0, "a launcher of PMIx"}}};
  for (const Launcher& launcher : kLaunchers) {
    const char* value = std::getenv(launcher.variable);
    if (value == nullptr) continue;
    if (std::atoi(value) <= launcher.alone) return;
    MPI_Finalize();
    throw Failure("this job was started by " + std::string(launcher.name) + " (" + launcher.variable + "=" +
                  value + "), but Trivet was built with " + library_name() +
                  ", so each process would run alone. Start it with that MPI's mpiexec, or build Trivet with "
                  "the other MPI.");
  }
}

trivet_communicator* start() {
  int started = 0;
  MPI_Initialized(&started);
  if (started != 0) throw Failure("MPI has been started in this process before");
  make_library_global();
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);

  static trivet_communicator world{
      .size = sizeof(trivet_communicator),
      .self = &world,
      .broadcast = broadcast,
      .all_gather = all_gather,
      .all_to_all = all_to_all,
      .abort = [](void* /*self*/, std::int32_t status) { MPI_Abort(MPI_COMM_WORLD, status); }};
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.ranks);
  if (world.ranks == 1) refuse_another_launcher();
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, world.rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &world.local_rank);
  MPI_Comm_size(machine, &world.local_ranks);
  MPI_Comm_free(&machine);
  return &world;
}

const trivet_transport* transport() {
  static const trivet_transport mpi{
      .size = sizeof(trivet_transport),
      .name = "mpi",
      .open =
          [](const trivet_communicator** communicator, char* message, std::size_t capacity) {
            return explained(message, capacity, [&] { *communicator = start(); });
          },
      .close = [](const trivet_communicator* /*communicator*/) { MPI_Finalize(); }};
  return &mpi;
}

}  // namespace
}  // namespace trivet::transports

const trivet_plugin trivet_plugin_entry{sizeof(trivet_plugin), TRIVET_ABI_VERSION, nullptr, nullptr,
                                        trivet::transports::transport};
