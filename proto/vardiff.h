/* Steers a miner's difficulty so that its shares come at a set pace. */
#ifndef PROTO_VARDIFF_H
#define PROTO_VARDIFF_H

#include <stdbool.h>

#define VARDIFF_MOST_UP 4.0
#define VARDIFF_MOST_DOWN 0.5

/* Start with `since` at the time of login, in seconds. Add each share's difficulty to `work`. */
struct vardiff {
    double since, work;
};

/* The factor by which `difficulty` should change now; 1 leaves it. Call it after shares and on a
 * timer. While the server is `overloaded` it aims at fewer shares, and never goes down, because
 * silence may be the server's own doing. */
double vardiff_review(struct vardiff *vardiff, double difficulty, double share_seconds, double now,
                      bool overloaded);

#endif
