# embed_text(TARGET SYMBOL FILE [DEPENDS...]) gives TARGET `const char SYMBOL[]`: FILE as a string,
# with each `#include "..."` replaced by that file the first time and dropped after that.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(embed_text target symbol file)
    add_custom_command(
      OUTPUT ${symbol}.c
      COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${file}
              -DSOURCES=${PROJECT_SOURCE_DIR} -DGENERATED=${PROJECT_BINARY_DIR}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} ${ARGN})
    target_sources(${target} PRIVATE ${symbol}.c)
  endfunction()
  return()
endif()

file(READ ${INPUT} text)
while(text MATCHES "#include \"([^\"]+)\"")
  set(directive ${CMAKE_MATCH_0})
  set(header ${CMAKE_MATCH_1})
  set(included "")
  if(NOT DEFINED "seen ${header}")
    set("seen ${header}" TRUE)
    if(EXISTS ${SOURCES}/${header})
      file(READ ${SOURCES}/${header} included)
    else()
      file(READ ${GENERATED}/${header} included)
    endif()
  endif()
  string(FIND "${text}" "${directive}" start)
  string(LENGTH "${directive}" length)
  math(EXPR end "${start} + ${length}")
  string(SUBSTRING "${text}" 0 ${start} before)
  string(SUBSTRING "${text}" ${end} -1 after)
  set(text "${before}${included}${after}")
endwhile()

string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE ${SYMBOL}.c "const char ${SYMBOL}[] = {${bytes}0};\n")
