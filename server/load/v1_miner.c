/* A simulated miner's Stratum V1. Its counter is both extranonce2 and the nonce, so no two shares
 * have the same merkle root, which is the most work that a server can be given. */
#include "proto/v1_stratum.h"
#include "proto/wide_target.h"
#include "server/load/miner.h"

enum { SUBSCRIBE = 1, AUTHORIZE, EXTRANONCE2_MAX = 16 };

static void greet(struct miner *miner)
{
    miner->difficulty = (struct work){.whole = 1};
    miner_call(miner, SUBSCRIBE, "mining.subscribe", json_pack("[s]", "assay/" ASSAY_VERSION));
}

static bool read_template(const struct miner *miner, const json_t *params,
                          struct block_template *block)
{
    u8 header[HEADER_BYTES] = {0}, previous[HASH_BYTES];
    static const u32 offsets[] = {V1_VERSION, V1_BITS, V1_TIME};
    bool read = json_is_string(json_array_get(params, 0)) &&
                json_hex(json_array_get(params, 1), previous, sizeof previous);
    for (size_t i = 0; read && i < COUNT_OF(offsets); i++) {
        u32 word;
        read = v1_read_word(json_array_get(params, 5 + i), &word);
        store_le(header + offsets[i], word, 4);
    }
    if (!read || !json_add_hex(&block->transaction, json_array_get(params, 2)))
        return false;
    v1_swap_previous(header + V1_PREVIOUS, previous);
    buffer_add(&block->header, header, sizeof header);
    buffer_add(&block->transaction, miner->extranonce1.data, miner->extranonce1.size);
    block->reserved_offset = (u32)block->transaction.size;
    buffer_add_zeros(&block->transaction, miner->extranonce2_size);
    size_t i;
    const json_t *branch;
    json_array_foreach (json_array_get(params, 4), i, branch)
        read = read && json_hex(branch, buffer_extend(&block->branches, HASH_BYTES), HASH_BYTES);
    return read && json_add_hex(&block->transaction, json_array_get(params, 3));
}

static bool read_notify(struct miner *miner, const json_t *params, struct failure *failure)
{
    struct block_template block = {0};
    struct header_work *work =
        read_template(miner, params, &block) ? v1_work_new(&block, miner->extranonce2_size) : NULL;
    if (work) {
        struct miner_job *job = miner_job_new(json_array_get(params, 0));
        job->work = work;
        job->version = v1_header_field(&block, V1_VERSION);
        job->time = v1_header_field(&block, V1_TIME);
        v1_target(job->target, miner->difficulty, miner->plan->algo->multiplier);
        u8 highest[HASH_BYTES];
        memset(highest, 0xff, sizeof highest);
        job->takes_any_share = meets_wide_target(highest, job->target);
        miner_take_job(miner, job, json_is_true(json_array_get(params, 8)));
    }
    block_template_free(&block);
    return work || FAIL(failure, "the server sent a job that cannot be mined");
}

static bool read_subscription(struct miner *miner, const json_t *result)
{
    json_int_t size = json_integer_value(json_array_get(result, 2));
    if (size < 1 || size > EXTRANONCE2_MAX ||
        !json_add_hex(&miner->extranonce1, json_array_get(result, 1)))
        return false;
    miner->extranonce2_size = (u32)size;
    miner_call(miner, AUTHORIZE, "mining.authorize",
               json_pack("[os]", json_loads(miner->name, JSON_DECODE_ANY, NULL), "x"));
    return true;
}

static bool read_message(struct miner *miner, const json_t *message, struct failure *failure)
{
    const char *method = json_text_member(message, "method");
    const json_t *params = json_object_get(message, "params"),
                 *result = json_object_get(message, "result");
    if (strcmp(method, "mining.notify") == 0)
        return read_notify(miner, params, failure);
    if (strcmp(method, "mining.set_difficulty") == 0) {
        miner->difficulty = work_of_double(json_number_value(json_array_get(params, 0)));
        return work_units(miner->difficulty) || FAIL(failure, "the server set a difficulty of 0");
    }
    if (*method)
        return true;
    if (json_integer_value(json_object_get(message, "id")) == SUBSCRIBE)
        return read_subscription(miner, result) || miner_refused(message, failure);
    miner->logged_in = json_is_true(result);
    return miner->logged_in || miner_refused(message, failure);
}

static void make_extranonce2(u8 bytes[EXTRANONCE2_MAX], u32 counter)
{
    memset(bytes, 0, EXTRANONCE2_MAX);
    store_le(bytes, counter, 4);
}

static void set_input(struct attempt *attempt)
{
    const struct miner_job *job = attempt->job;
    u8 extranonce2[EXTRANONCE2_MAX];
    make_extranonce2(extranonce2, attempt->counter);
    attempt->share =
        header_share_make(job->work, extranonce2, job->version, job->time, attempt->counter);
    attempt->task.item.work = job->work;
    attempt->task.item.share = &attempt->share;
}

static void write_submit(struct miner *miner, const struct find *find, const char *job_id,
                         enum verdict verdict)
{
    struct buffer *out = &miner->output;
    u8 extranonce2[EXTRANONCE2_MAX];
    make_extranonce2(extranonce2, find->counter);
    buffer_add_text(out, ",\"method\":\"mining.submit\",\"params\":[");
    buffer_add_text(out, verdict == VERDICT_UNAUTHORIZED ? "\"someone-else\"" : miner->name);
    buffer_add_text(out, ",");
    buffer_add_text(out, job_id);
    buffer_add_text(out, ",\"");
    buffer_add_hex(out, extranonce2, find->job->work->extranonce_size);
    v1_write_word(out, "\",\"", find->job->time);
    v1_write_word(out, "\",\"", find->counter);
    if (verdict == VERDICT_MALFORMED)
        out->data[out->size - 1] = 'z';
    buffer_add_text(out, "\"]}\n");
}

const struct miner_dialect v1_miner = {
    .greet = greet,
    .read = read_message,
    .set_input = set_input,
    .write_submit = write_submit,
    .acceptance = ",\"result\":true,\"error\":null}",
    .find_size = offsetof(struct find, hash),
};
