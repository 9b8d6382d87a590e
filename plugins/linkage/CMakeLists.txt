trivet_add_algorithm(linkage)
# The tiles are the host's kernels, which the CUDA pair needs too, for given distances.
file(GLOB sources CONFIGURE_DEPENDS links/*.cpp tiles/*.cpp)
target_sources(linkage_driver PRIVATE ${sources})
