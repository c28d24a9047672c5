/* A first pass over a capture, for what a replay must know before it starts. */
#ifndef SERVER_CAPTURE_SURVEY_H
#define SERVER_CAPTURE_SURVEY_H

#include "hashcore/failure.h"
#include "server/capture/script.h"

/* For a line that was not a share, or whose verdict came after the cut. */
#define NO_VERDICT VERDICT_COUNT

struct survey {
    json_t *pools; /* for a config, with every port on loopback */
    size_t port_count;
    struct script script;
    struct buffer *verdicts; /* for each connection, a byte for each line */
    size_t connection_count;
    u64 open, most_open; /* connections at once */
    u64 events;          /* that are sound */
    u64 file_size;
    bool whole;
};

bool survey_take(struct survey *survey, const char *path, struct failure *failure);
void survey_free(struct survey *survey);

#endif
