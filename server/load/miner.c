#include "server/load/miner.h"

#include "hashcore/hex.h"
#include "proto/json_text.h"
#include "proto/memory.h"
#include "server/base/log.h"

#include <inttypes.h>
#include <string.h>

enum { SERVER_LINE_MAX = 65536, WRONG_VERDICTS_LOGGED = 10 };

struct submission {
    struct link link;
    u64 id, height;
    enum verdict expected;
    double due;
};

static void send_request(struct miner *miner, const char *method, json_t *params)
{
    json_t *request = json_pack("{sIssssso}", "id", (json_int_t)++miner->requests, "jsonrpc", "2.0",
                                "method", method, "params", params);
    char *text = must_have(json_dumps(request, JSON_COMPACT));
    buffer_printf(&miner->output, "%s\n", text);
    free(text);
    json_decref(request);
}

void miner_log_in(struct miner *miner, const char *login)
{
    send_request(miner, "login",
                 json_pack("{sossss}", "login", json_string_nocheck(login), "pass", "x", "agent",
                           "assay/" ASSAY_VERSION));
}

static bool copy_id(char id[64], const json_t *object, const char *key)
{
    int size = snprintf(id, 64, "%s", json_text_member(object, key));
    return size > 0 && size < 64;
}

static bool read_job(struct miner *miner, const json_t *object, struct failure *failure)
{
    const json_t *blob = json_object_get(object, "blob"),
                 *target = json_object_get(object, "target");
    struct miner_job job = {
        .algo = algo_find(json_text_member(object, "algo")),
        .height = (u64)json_integer_value(json_object_get(object, "height")),
        .blob_size = (u32)json_string_length(blob) / 2,
    };
    u8 wire[8];
    u32 wire_size = json_string_length(target) == 8 ? 4 : 8;
    if (!job.algo)
        return FAIL(failure, "the server's job has algorithm \"%.40s\", which we cannot mine",
                    json_text_member(object, "algo"));
    if (!copy_id(job.id, object, "job_id") || job.blob_size < job.algo->min_input ||
        job.blob_size > job.algo->max_input || !json_hex(blob, job.blob, job.blob_size) ||
        !json_hex(target, wire, wire_size) || !cn_target_read(&job.target, wire, wire_size))
        return FAIL(failure, "the server sent a job that cannot be mined");
    if (job.height != miner->job.height)
        memcpy(miner->stale_job_id, miner->job.id, sizeof job.id);
    miner->job = job;
    return true;
}

static enum verdict verdict_of(const json_t *reply)
{
    const json_t *error = json_object_get(reply, "error");
    if (!json_is_object(error))
        return json_is_object(json_object_get(reply, "result")) ? VERDICT_ACCEPTED : VERDICT_COUNT;
    enum verdict verdict = VERDICT_ACCEPTED + 1;
    while (verdict < VERDICT_COUNT &&
           strcmp(json_text_member(error, "reason"), verdict_name(verdict)) != 0)
        verdict++;
    return verdict;
}

static bool read_verdict(struct miner *miner, const json_t *reply, struct swarm_report *report,
                         struct failure *failure)
{
    struct link *link = queue_pop(&miner->unanswered);
    if (!link)
        return FAIL(failure, "the server answered something that was not asked");
    struct submission sent = *CONTAINER_OF(link, struct submission, link);
    free(link);
    enum verdict verdict = verdict_of(reply);
    if ((u64)json_integer_value(json_object_get(reply, "id")) != sent.id)
        return FAIL(failure, "the server answered out of order");
    if (verdict == VERDICT_COUNT)
        return FAIL(failure, "the server gave no known reason with \"%.200s\"",
                    json_text_member(json_object_get(reply, "error"), "message"));
    /* New jobs overtake replies, so a block that made a share stale has been seen by now. */
    bool right = verdict == sent.expected || verdict == VERDICT_BUSY ||
                 (verdict == VERDICT_STALE && sent.height != miner->job.height);
    if (!right && report->wrong++ < WRONG_VERDICTS_LOGGED)
        log_line(LOG_ERROR, "wrong verdict: %s for a share that is %s", verdict_name(verdict),
                 verdict_name(sent.expected));
    report->verdicts[verdict]++;
    report->answered++;
    latencies_add(&report->latencies, monotonic_seconds() - sent.due);
    return true;
}

static bool read_message(struct miner *miner, const json_t *message, struct swarm_report *report,
                         struct failure *failure)
{
    if (!json_is_object(message))
        return FAIL(failure, "the server does not speak CryptoNote stratum");
    if (strcmp(json_text_member(message, "method"), "job") == 0)
        return read_job(miner, json_object_get(message, "params"), failure);
    if (miner->session[0])
        return read_verdict(miner, message, report, failure);
    const json_t *result = json_object_get(message, "result");
    if (!copy_id(miner->session, result, "id"))
        return FAIL(failure, "the server refused the login: %.200s",
                    json_text_member(json_object_get(message, "error"), "message"));
    return read_job(miner, json_object_get(result, "job"), failure);
}

bool miner_read(struct miner *miner, const char *bytes, size_t size, struct swarm_report *report,
                struct failure *failure)
{
    bool fine = true;
    struct line line;
    lines_add(&miner->lines, bytes, size);
    while (fine && lines_next(&miner->lines, SERVER_LINE_MAX, &line) != LINES_NEED_MORE) {
        json_error_t error;
        json_t *message = json_parse(line.text, line.size, 0, &error);
        fine = read_message(miner, message, report, failure);
        json_decref(message);
    }
    lines_keep(&miner->lines);
    return fine;
}

struct attempt *miner_next_attempt(struct miner *miner, struct hash_client *client)
{
    const struct miner_job *job = &miner->job;
    struct attempt *attempt = must_have(malloc(sizeof *attempt + job->blob_size));
    *attempt = (struct attempt){
        .task = {.item = {.algo = job->algo,
                          .input = attempt->input,
                          .length = job->blob_size,
                          .target = job->target.value},
                 .client = client},
        .miner = miner,
        .height = job->height,
    };
    memcpy(attempt->job_id, job->id, sizeof job->id);
    memcpy(attempt->input, job->blob, job->blob_size);
    store_le(attempt->input + CN_NONCE_OFFSET, miner->next_nonce++, 3); /* the last is NiceHash's */
    return attempt;
}

/* Sends the share spoiled in whichever way earns `verdict`. */
static void send_share(struct miner *miner, const struct attempt *share, enum verdict verdict,
                       double due, struct swarm_report *report)
{
    u8 hash[HASH_BYTES];
    memcpy(hash, share->task.item.hash, sizeof hash);
    if (verdict == VERDICT_BAD_HASH)
        hash[0] ^= 1;
    if (verdict == VERDICT_LOW_DIFFICULTY)
        memset(hash, 0xff, sizeof hash);
    char nonce[2 * CN_NONCE_BYTES + 1], result[2 * HASH_BYTES + 1];
    hex_encode(nonce, share->input + CN_NONCE_OFFSET,
               CN_NONCE_BYTES - (verdict == VERDICT_MALFORMED));
    const char *job_id = verdict == VERDICT_UNKNOWN_JOB ? "made-up"
                         : verdict == VERDICT_STALE     ? miner->stale_job_id
                                                        : share->job_id;
    send_request(miner, "submit",
                 json_pack("{ssssssss}", "id",
                           verdict == VERDICT_UNAUTHORIZED ? "someone-else" : miner->session,
                           "job_id", job_id, "nonce", nonce, "result",
                           hex_encode(result, hash, sizeof hash)));
    struct submission *sent = NEW(struct submission);
    *sent = (struct submission){
        .id = miner->requests, .height = share->height, .expected = verdict, .due = due};
    queue_push(&miner->unanswered, &sent->link);
    report->sent++;
}

static enum verdict next_cheat(struct miner *miner, const struct attempt *share)
{
    u64 turn = miner->cheats++;
    if (!miner->dishonest || turn % 2 == 0)
        return VERDICT_ACCEPTED;
    enum verdict cheat =
        (enum verdict)(VERDICT_MALFORMED + turn / 2 % (VERDICT_BUSY - VERDICT_MALFORMED));
    bool impossible = (cheat == VERDICT_STALE && !miner->stale_job_id[0]) ||
                      (cheat == VERDICT_LOW_DIFFICULTY && share->task.item.target == UINT64_MAX);
    return impossible ? VERDICT_BAD_HASH : cheat;
}

void miner_submit(struct miner *miner, double due, struct swarm_report *report)
{
    struct link *oldest = queue_pop(&miner->stock);
    if (!oldest)
        return;
    struct attempt *share = attempt_of(oldest);
    enum verdict verdict = next_cheat(miner, share);
    if (verdict == VERDICT_DUPLICATE)
        send_share(miner, share, VERDICT_ACCEPTED, due, report);
    send_share(miner, share, verdict, due, report);
    free(share);
}

void miner_drop_stale_stock(struct miner *miner)
{
    while (miner->stock.first && attempt_of(miner->stock.first)->height != miner->job.height)
        free(attempt_of(queue_pop(&miner->stock)));
}

void miner_free(struct miner *miner)
{
    for (struct link *link; (link = queue_pop(&miner->stock));)
        free(attempt_of(link));
    for (struct link *link; (link = queue_pop(&miner->unanswered));)
        free(link);
    lines_free(&miner->lines);
    buffer_free(&miner->output);
}
