#ifndef PROTO_VERDICT_H
#define PROTO_VERDICT_H

/* The journal stores these numbers: add at the end only. */
enum verdict {
    VERDICT_ACCEPTED,
    VERDICT_MALFORMED,
    VERDICT_UNAUTHORIZED,
    VERDICT_UNKNOWN_JOB,
    VERDICT_STALE,
    VERDICT_DUPLICATE,
    VERDICT_LOW_DIFFICULTY,
    VERDICT_BAD_HASH,
    VERDICT_BUSY,
    VERDICT_COUNT
};

static inline const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {
        "accepted",  "malformed",      "unauthorized", "unknown_job", "stale",
        "duplicate", "low_difficulty", "bad_hash",     "busy",
    };
    return names[verdict];
}

#endif
