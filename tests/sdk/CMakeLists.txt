file(GLOB sources CONFIGURE_DEPENDS *.cpp)
trivet_add_test(sdk SOURCES ${sources})
