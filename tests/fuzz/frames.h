/* A fuzzer cannot guess checksums, so journals and captures are framed again. */
#ifndef TESTS_FUZZ_FRAMES_H
#define TESTS_FUZZ_FRAMES_H

#include "server/ledger/segment.h"

/* Takes from `rest` all that is between the next frame's header and the frame after it. */
bool next_payload(struct span *rest, struct span *payload);

/* A sound file with the payloads of `input`. Each frame's sequence is its offset. */
struct buffer framed_again(const char *magic, struct span input);

#endif
