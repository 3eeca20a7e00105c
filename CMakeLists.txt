cmake_minimum_required(VERSION 3.26)
project(sparsel LANGUAGES C)

option(SPARSEL_WERROR "Treat compiler warnings as errors" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(csrc ${CMAKE_CURRENT_SOURCE_DIR}/csrc)

add_custom_command(
  OUTPUT powers_of_ten.c
  COMMAND Python::Interpreter ${csrc}/text/powers_of_ten.py powers_of_ten.c
  DEPENDS ${csrc}/text/powers_of_ten.py
  VERBATIM)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${csrc}/*.c)
add_library(kernels STATIC ${kernels} powers_of_ten.c)
target_include_directories(kernels PUBLIC ${csrc})
target_link_libraries(kernels PUBLIC m)
# Fused multiply-adds would make results differ between x86-64 and aarch64.
target_compile_options(kernels PRIVATE -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow
                                       -Wconversion $<$<BOOL:${SPARSEL_WERROR}>:-Werror>)

# cffi reads one file of declarations, and follows no #include.
file(GLOB interfaces CONFIGURE_DEPENDS ${csrc}/*/interface.h)
add_custom_command(
  OUTPUT _native.c
  COMMAND ${CMAKE_COMMAND} -E cat ${csrc}/sparsel.h ${interfaces} > declarations.h
  COMMAND Python::Interpreter -m cffi.gen_src read-sources sparsel._native declarations.h
          ${csrc}/prelude.h _native.c
  DEPENDS ${csrc}/sparsel.h ${interfaces} ${csrc}/prelude.h
  VERBATIM)

python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI _native.c)
target_link_libraries(_native PRIVATE kernels)
install(TARGETS _native DESTINATION sparsel)

set(roots ${CMAKE_CURRENT_SOURCE_DIR}/engine ${CMAKE_CURRENT_SOURCE_DIR}/cli)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS engine/*.py cli/*.py)
add_custom_command(
  OUTPUT modules.bundle
  COMMAND Python::Interpreter -P ${CMAKE_CURRENT_SOURCE_DIR}/cli/sparsel_cli/bundle.py ${roots}
  DEPENDS ${modules}
  VERBATIM)
add_custom_target(bundle ALL DEPENDS modules.bundle)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/modules.bundle DESTINATION sparsel)
