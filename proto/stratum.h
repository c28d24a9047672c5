/* What the two stratum dialects have in common: a JSON object on a line, with an id and a method.
 */
#ifndef PROTO_STRATUM_H
#define PROTO_STRATUM_H

#include "hashcore/dialect.h"
#include "proto/buffer.h"
#include "proto/json_text.h"
#include "proto/verdict.h"

#define STRATUM_LINE_MAX 16384
#define V1_MASK_KEY "version-rolling.mask"

/* A request's id as JSON text, to be echoed. */
struct request_id {
    char json[80];
};

/* Problems are words for the miner that need no JSON escaping. */
struct envelope {
    struct request_id id;
    const char *method;  /* NULL if the line is junk */
    const char *problem; /* then, why */
    const json_t *params;
    json_t *root;
};

/* What an envelope points to lasts until it is closed. */
void envelope_open(struct envelope *envelope, const char *line, size_t size);
void envelope_close(struct envelope *envelope);

/* A line that has the same effect as the envelope's and holds no password. Nothing is kept of a
 * line that was not `understood`, as it could hold one anywhere. */
void envelope_write_without_secrets(struct buffer *out, const struct envelope *envelope,
                                    bool understood);

/* Session and job ids are 64-bit numbers other than 0, as 16 hex digits. Anything else reads as 0.
 */
u64 stratum_read_id(const json_t *value);
void stratum_write_id(struct buffer *out, const char *before, u64 id);

/* For clients: the verdict in a reply from a server of either dialect, ours or another's. */
enum verdict stratum_read_verdict(const json_t *reply);

#endif
