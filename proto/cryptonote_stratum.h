/* The server's side of CryptoNote stratum: envelopes in, requests out; verdicts and jobs in, lines
 * out.
 */
#ifndef PROTO_CRYPTONOTE_STRATUM_H
#define PROTO_CRYPTONOTE_STRATUM_H

#include "hashcore/algo.h"
#include "proto/cryptonote_job.h"
#include "proto/login.h"
#include "proto/stratum.h"

enum cn_method { CN_JUNK, CN_UNKNOWN_METHOD, CN_LOGIN, CN_SUBMIT, CN_KEEPALIVED, CN_GETJOB };

struct cn_request {
    enum cn_method method;
    const char *problem; /* NULL, or why this is malformed */

    struct login login;
    bool offers_algo; /* or lists none */

    u64 session_id, job_id;
    u8 nonce[CN_NONCE_BYTES], result[HASH_BYTES];
};

void cn_parse_request(struct cn_request *request, const struct envelope *envelope,
                      const struct algo *algo);

/* Where the first claimed hash that meets `target` is in some lines, or 0. It goes by looks,
 * without parsing them, so it is only a hint. */
size_t cn_find_claim(const char *text, size_t size, const u8 target[HASH_BYTES]);

struct cn_job {
    u64 id, height;
    const struct algo *algo;
    struct cn_target target;
    const u8 *blob;
    u32 blob_size;
    const u8 *seed; /* or NULL */
};

void cn_write_login(struct buffer *out, const struct request_id *id, u64 session_id,
                    const struct cn_job *job, bool nicehash);
/* The answer to getjob, or with no `id` a notification. */
void cn_write_job(struct buffer *out, const struct request_id *id, u64 session_id,
                  const struct cn_job *job);
void cn_write_keepalived(struct buffer *out, const struct request_id *id);
/* Also for errors that are not about a share. `detail` may be NULL and needs no JSON escaping. */
void cn_write_verdict(struct buffer *out, const struct request_id *id, enum verdict verdict,
                      const char *detail);

#endif
