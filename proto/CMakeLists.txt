add_library(proto STATIC buffer.c cryptonote_job.c cryptonote_stratum.c json_text.c lines.c login.c
                         stratum.c v1_job.c v1_stratum.c vardiff.c work.c)
target_link_libraries(proto PUBLIC hashcore PkgConfig::jansson m)
