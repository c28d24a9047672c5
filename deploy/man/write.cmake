# cmake -DASSAY=PROGRAM -DOUTPUT=FILE -P write.cmake
# Fills in assay.1.in from the program's own --help, so that the two cannot differ.
cmake_minimum_required(VERSION 3.18)

function(ask answer)
  execute_process(COMMAND ${ASSAY} ${ARGN} OUTPUT_VARIABLE text RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "assay ${ARGN} failed: ${status}")
  endif()
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  set(${answer} "${text}" PARENT_SCOPE)
endfunction()

ask(version --version)
string(STRIP "${version}" version)
string(TIMESTAMP date %Y-%m-%d UTC)

ask(overview --help)
string(REGEX MATCHALL "\n  [a-z]+" names "${overview}")
list(TRANSFORM names STRIP)
foreach(name ${names})
  string(REGEX MATCH "\n  ${name} +([^\n])([^\n]*)" line "${overview}")
  string(TOUPPER "${CMAKE_MATCH_1}" initial)
  set(summary "${initial}${CMAKE_MATCH_2}.")
  ask(help ${name} --help)
  string(REGEX REPLACE "^usage: ([^\n]*)" ".SS \\1\n${summary}" help "${help}")
  string(REGEX REPLACE "\n  (\\\\-[^ ]+)( ?[^ ]*) +" "\n.TP\n\\\\fB\\1\\\\fI\\2\\\\fR\n" help
                       "${help}")
  string(APPEND commands "${help}")
endforeach()
string(STRIP "${commands}" commands)

configure_file(${CMAKE_CURRENT_LIST_DIR}/assay.1.in ${OUTPUT} @ONLY)
