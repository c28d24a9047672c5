/* A simulated miner's CryptoNote. Its counter is the nonce, less the last byte, which is
 * NiceHash's. */
#include "proto/cryptonote_job.h"
#include "server/load/miner.h"

#include <stdlib.h>

static void greet(struct miner *miner)
{
    miner_call(miner, 1, "login",
               json_pack("{sosssss[s]}", "login", json_loads(miner->name, JSON_DECODE_ANY, NULL),
                         "pass", "x", "agent", "assay/" ASSAY_VERSION, "algo",
                         miner->plan->algo->name));
}

static bool read_algo(struct miner_job *job, const json_t *object, struct failure *failure)
{
    const char *name = json_text_member(object, "algo");
    if (*name)
        job->algo = algo_find(name);
    if (!job->algo || job->algo->family == FAMILY_HEADER)
        return FAIL(failure, "the server sent a job for \"%.40s\", which cannot be mined", name);
    const json_t *height = json_object_get(object, "height");
    if (algo_needs_height(job->algo) &&
        (!json_is_integer(height) || json_integer_value(height) < 0))
        return FAIL(failure, "the server sent a %s job without a height", job->algo->name);
    job->height = (u64)json_integer_value(height);
    if (algo_needs_seed(job->algo) &&
        !json_hex(json_object_get(object, "seed_hash"), job->seed, HASH_BYTES))
        return FAIL(failure, "the server sent a %s job without a seed_hash", job->algo->name);
    return true;
}

static bool read_job(struct miner *miner, const json_t *object, struct failure *failure)
{
    const json_t *blob = json_object_get(object, "blob"),
                 *target = json_object_get(object, "target");
    const json_t *id = json_object_get(object, "job_id");
    size_t size = json_string_length(blob) / 2;
    u8 bytes[CN_MAX_INPUT], wire[8];
    u32 wire_size = json_string_length(target) == 8 ? 4 : 8;
    struct cn_target read;
    if (!json_is_string(id) || size < CN_MIN_INPUT || size > CN_MAX_INPUT ||
        !json_hex(blob, bytes, size) || !json_hex(target, wire, wire_size) ||
        !cn_target_read(&read, wire, wire_size))
        return FAIL(failure, "the server sent a job that cannot be mined");
    struct miner_job *job = miner_job_new(id);
    job->algo = miner->plan->algo;
    if (!read_algo(job, object, failure)) {
        miner_job_release(job);
        return false;
    }
    buffer_add(&job->blob, bytes, size);
    memset(job->target, 0xff, HASH_BYTES);
    store_le(job->target + 24, read.value, 8);
    enum { PREVIOUS_ID = CN_NONCE_OFFSET - HASH_BYTES };
    miner_take_job(miner, job,
                   miner->job && memcmp(miner->job->blob.data + PREVIOUS_ID, bytes + PREVIOUS_ID,
                                        HASH_BYTES) != 0);
    return true;
}

static bool read_message(struct miner *miner, const json_t *message, struct failure *failure)
{
    if (json_object_get(message, "method"))
        return strcmp(json_text_member(message, "method"), "job") != 0 ||
               read_job(miner, json_object_get(message, "params"), failure);
    const json_t *result = json_object_get(message, "result"), *id = json_object_get(result, "id");
    if (miner->logged_in || !json_is_string(id))
        return miner_refused(message, failure);
    miner->session = json_text_of(id);
    miner->logged_in = true;
    return read_job(miner, json_object_get(result, "job"), failure);
}

static void make_nonce(u8 nonce[CN_NONCE_BYTES], const struct miner_job *job, u32 counter)
{
    store_le(nonce, counter, CN_NONCE_BYTES - 1);
    nonce[CN_NONCE_BYTES - 1] = (u8)job->blob.data[CN_NICEHASH_OFFSET];
}

static void set_input(struct attempt *attempt)
{
    const struct buffer *blob = &attempt->job->blob;
    memcpy(attempt->input, blob->data, blob->size);
    make_nonce(attempt->input + CN_NONCE_OFFSET, attempt->job, attempt->counter);
    attempt->task.item.input = attempt->input;
    attempt->task.item.length = (u32)blob->size;
    attempt->task.item.height = attempt->job->height;
    attempt->task.item.seed = attempt->job->seed;
}

static void write_submit(struct miner *miner, const struct find *find, const char *job_id,
                         enum verdict verdict)
{
    struct buffer *out = &miner->output;
    u8 nonce[CN_NONCE_BYTES], hash[HASH_BYTES];
    make_nonce(nonce, find->job, find->counter);
    memcpy(hash, find->hash, sizeof hash);
    hash[0] ^= verdict == VERDICT_BAD_HASH;
    buffer_printf(out,
                  ",\"jsonrpc\":\"2.0\",\"method\":\"submit\",\"params\":{\"id\":%s,\"job_id\":%s,"
                  "\"nonce\":\"",
                  verdict == VERDICT_UNAUTHORIZED ? "\"someone-else\"" : miner->session, job_id);
    buffer_add_hex(out, nonce, sizeof nonce - (verdict == VERDICT_MALFORMED));
    buffer_add_text(out, "\",\"result\":\"");
    buffer_add_hex(out, hash, sizeof hash);
    buffer_add_text(out, "\"}}\n");
}

const struct miner_dialect cryptonote_miner = {
    .greet = greet,
    .read = read_message,
    .set_input = set_input,
    .write_submit = write_submit,
    .acceptance = ",\"jsonrpc\":\"2.0\",\"error\":null,\"result\":{\"status\":\"OK\"}}",
    .find_size = sizeof(struct find),
};
