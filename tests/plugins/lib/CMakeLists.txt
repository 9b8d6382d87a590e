file(GLOB sources CONFIGURE_DEPENDS *.cpp)
trivet_add_test(kernels SOURCES ${sources})
trivet_add_folders(.)
