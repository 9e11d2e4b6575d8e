# Gives find_package(ferrite) the target ferrite::ferrite: the C API, as it lies
# in the Python package.

if(NOT TARGET ferrite::ferrite)
  get_filename_component(_ferrite "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(ferrite::ferrite SHARED IMPORTED)
  set_target_properties(ferrite::ferrite PROPERTIES
    IMPORTED_LOCATION "${_ferrite}/lib/libferrite.so"
    IMPORTED_SONAME libferrite.so
    INTERFACE_INCLUDE_DIRECTORIES "${_ferrite}/include")
  unset(_ferrite)
endif()
