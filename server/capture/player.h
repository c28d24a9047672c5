/* The miners' side of a replay: it opens the captured connections, sends their lines and cues, and
 * compares each verdict with the captured one. For the main thread, after catch_signals. */
#ifndef SERVER_CAPTURE_PLAYER_H
#define SERVER_CAPTURE_PLAYER_H

#include "server/base/sockets.h"
#include "server/capture/survey.h"

struct difference {
    u64 connection, line_number, unix_milliseconds;
    enum verdict captured, replayed; /* both NO_VERDICT if the server had hung up before the line */
    struct span line;
};

struct playback {
    const char *path;
    const struct survey *survey;
    const union address *ports;
    uint64_t speed; /* times the recorded pace; 0 for flat out */
    void (*differs)(const struct difference *difference);

    /* The results. A share that was `busy` was never judged, so it is not sent again; nor
     * are the duplicates on its connection, which may have been duplicates of it. */
    uint64_t compared, differing, were_busy;
    bool interrupted;
};

bool play(struct playback *playback, struct failure *failure);

#endif
