/* The server's side of Stratum V1: envelopes in, requests out; verdicts and jobs in, lines out. */
#ifndef PROTO_V1_STRATUM_H
#define PROTO_V1_STRATUM_H

#include "proto/login.h"
#include "proto/stratum.h"
#include "proto/v1_job.h"

#define V1_ROLLABLE_VERSION_BITS 0x1fffe000u

enum v1_method {
    V1_JUNK,
    V1_UNKNOWN_METHOD,
    V1_SUBMIT,
    V1_SUBSCRIBE,
    V1_AUTHORIZE,
    V1_EXTRANONCE_SUBSCRIBE,
    V1_CONFIGURE,
    V1_SUGGEST_DIFFICULTY,
};

struct v1_request {
    enum v1_method method;
    const char *problem; /* NULL, or why this is malformed */
    const char *user;    /* for submit and authorize; borrowed from the envelope */
    union {
        struct {
            u64 job_id;
            u8 extranonce2[V1_EXTRANONCE2_BYTES];
            u32 time, nonce, version_bits;
            bool rolls_version;
        } submit;
        struct login login;
        struct {
            bool asks_for_rolling;
            u32 mask; /* of the bits that both sides allow */
        } configure;
        struct work suggestion;
    };
};

void v1_parse_request(struct v1_request *request, const struct envelope *envelope);

/* These two write the JSON for v1_write_result. */
void v1_subscribe_result(struct buffer *out, u64 session_id,
                         const u8 extranonce1[V1_EXTRANONCE1_BYTES]);
void v1_configure_result(struct buffer *out, const struct envelope *envelope, u32 mask);
void v1_write_result(struct buffer *out, const struct request_id *id, const char *result);

/* With VERDICT_UNAUTHORIZED, this very detail makes the error 25 instead of 24. */
extern const char v1_not_subscribed[];
/* Also for errors that are not about a share. `detail` may be NULL. */
void v1_write_verdict(struct buffer *out, const struct request_id *id, enum verdict verdict,
                      const char *detail);

/* The text of mining.notify that is the same for every miner. */
struct v1_notify {
    struct buffer before_salt, after_salt;
};

void v1_notify_make(struct v1_notify *notify, const struct block_template *block);
void v1_notify_free(struct v1_notify *notify);
void v1_write_notify(struct buffer *out, const struct v1_notify *notify, u64 job_id,
                     const u8 salt[V1_SALT_BYTES], bool clean);
void v1_write_difficulty(struct buffer *out, struct work difficulty);
/* With no `host`, miners come back to the address that they used. */
void v1_write_reconnect(struct buffer *out, const char *host, unsigned port);

/* A number as 8 hex digits, most significant first. */
bool v1_read_word(const json_t *value, u32 *word);
void v1_write_word(struct buffer *out, const char *before, u32 word);
/* Between a header's previous block and the wire's, either way: each four bytes are reversed. */
void v1_swap_previous(u8 to[HASH_BYTES], const u8 from[HASH_BYTES]);

#endif
