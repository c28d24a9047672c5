#include "server/load/miner.h"

#include "proto/memory.h"
#include "proto/stratum.h"
#include "proto/v1_job.h"
#include "proto/wide_target.h"
#include "server/base/log.h"

#include <math.h>

enum {
    SERVER_LINE_MAX = 1 << 18,
    WRONG_VERDICTS_LOGGED = 10,
    FIRST_SHARE_ID = 10,
    JOBS_TRUSTED = 8, /* servers forget older ones, even without a new block */
};

struct submission {
    double due;
    u32 era;
    bool may_be_first;     /* a duplicate of a share that was busy */
    enum verdict expected; /* VERDICT_COUNT once answered */
};

char *json_text_of(const json_t *value)
{
    struct buffer text = {0};
    json_append(&text, value);
    return text.data;
}

void miner_call(struct miner *miner, int id, const char *method, json_t *params)
{
    json_t *request = json_pack("{sissso}", "id", id, "method", method, "params", params);
    json_append(&miner->output, request);
    buffer_add_text(&miner->output, "\n");
    json_decref(request);
}

bool miner_refused(const json_t *reply, struct failure *failure)
{
    char *text = json_text_of(reply);
    failure_set(failure, "the server refused a miner (is --algo right?): %.300s", text);
    free(text);
    return false;
}

struct miner_job *miner_job_new(const json_t *id)
{
    struct miner_job *job = NEW(struct miner_job);
    job->holders = 1;
    job->id = json_text_of(id);
    return job;
}

void miner_job_release(struct miner_job *job)
{
    if (!job || --job->holders)
        return;
    free(job->id);
    free(job->work);
    buffer_free(&job->blob);
    free(job);
}

static struct find take_find(const struct miner *miner, struct fifo *stock)
{
    struct find find;
    fifo_pop(stock, &find, miner->dialect->find_size);
    return find;
}

/* Of jobs before that number. */
static void drop_stock(struct miner *miner, u64 job_number)
{
    struct fifo *stocks[] = {&miner->hits, &miner->misses};
    for (size_t i = 0; i < COUNT_OF(stocks); i++) {
        while (stocks[i]->count &&
               ((struct find *)fifo_at(stocks[i], 0, 0))->job->number < job_number)
            miner_job_release(take_find(miner, stocks[i]).job);
        if (!stocks[i]->count)
            fifo_free(stocks[i]);
    }
}

static void end_era(struct miner *miner)
{
    miner->era++;
    drop_stock(miner, UINT64_MAX);
    miner_job_release(miner->stale_job);
    miner->stale_job = miner->job;
    miner->job = NULL;
}

void miner_take_job(struct miner *miner, struct miner_job *job, bool clean)
{
    if (clean)
        end_era(miner);
    if (!job->algo)
        job->algo = miner->plan->algo;
    job->number = miner->job ? miner->job->number + 1 : JOBS_TRUSTED;
    drop_stock(miner, job->number - JOBS_TRUSTED);
    miner_job_release(miner->job);
    miner->job = job;
}

static void forget_connection(struct miner *miner)
{
    end_era(miner);
    end_era(miner); /* a new connection has no stale job either */
    miner->logged_in = false;
    miner->next_id = FIRST_SHARE_ID;
    free(miner->session);
    miner->session = NULL;
    fifo_free(&miner->unanswered);
    lines_free(&miner->lines);
    buffer_free(&miner->output);
    buffer_free(&miner->extranonce1);
}

void miner_connect(struct miner *miner)
{
    forget_connection(miner);
    miner->dialect->greet(miner);
}

void miner_open(struct miner *miner, const struct load_plan *plan, size_t number)
{
    miner->plan = plan;
    miner->dialect = plan->algo->family == FAMILY_HEADER ? &v1_miner : &cryptonote_miner;
    miner->dishonest = number >= plan->honest;
    json_t *name = plan->login ? json_string(plan->login)
                               : json_sprintf("miner%zu.rig%zu", number / 4, number % 4);
    miner->name = json_text_of(name);
    json_decref(name);
    for (size_t i = 0; i < VERDICT_COUNT;
         i++) /* staggered, so that miners with few shares cheat too */
        miner->owed[i] = fmod((double)(number * VERDICT_COUNT + i) * M_SQRT1_2, 1);
}

void miner_close(struct miner *miner)
{
    forget_connection(miner);
    free(miner->name);
}

/* New jobs overtake replies, so a block that made a share stale has been seen by now. Stratum V1
 * has one error for a stale job and an unknown one. */
static bool is_right(const struct miner *miner, const struct submission *sent, enum verdict verdict)
{
    bool may_be_stale = sent->expected == VERDICT_STALE || sent->era != miner->era;
    bool either_job_error =
        miner->dialect == &v1_miner && (verdict == VERDICT_STALE || verdict == VERDICT_UNKNOWN_JOB);
    return verdict == sent->expected || verdict == VERDICT_BUSY ||
           (sent->may_be_first && verdict == VERDICT_ACCEPTED) ||
           (may_be_stale && verdict == VERDICT_STALE) ||
           (either_job_error && (may_be_stale || sent->expected == VERDICT_UNKNOWN_JOB));
}

/* Other servers answer out of order. */
static bool note_verdict(struct miner *miner, u64 id, enum verdict verdict, double now,
                         struct load_report *report, struct failure *failure)
{
    struct fifo *unanswered = &miner->unanswered;
    u64 index = id - (miner->next_id - unanswered->count);
    struct submission *sent =
        index < unanswered->count ? fifo_at(unanswered, index, sizeof *sent) : NULL;
    if (!sent || sent->expected == VERDICT_COUNT)
        return FAIL(failure, "the server answered something that was not asked");
    if (!is_right(miner, sent, verdict) && report->wrong++ < WRONG_VERDICTS_LOGGED)
        log_line(LOG_ERROR, "wrong verdict: %s for a share that is %s", verdict_name(verdict),
                 verdict_name(sent->expected));
    if (verdict == VERDICT_BUSY && index + 1 < unanswered->count)
        sent[1].may_be_first = sent[1].expected == VERDICT_DUPLICATE;
    report->verdicts[verdict]++;
    report->answered++;
    latencies_add(&report->latencies, now - sent->due);
    sent->expected = VERDICT_COUNT;
    while (unanswered->count &&
           ((struct submission *)fifo_at(unanswered, 0, sizeof *sent))->expected == VERDICT_COUNT)
        fifo_pop(unanswered, NULL, sizeof *sent);
    return true;
}

/* The id of a plain OK from our own server, or 0. Parsing each one as JSON would cost the load
 * generator as much as the share cost the server. */
static u64 plain_acceptance(const struct miner *miner, const struct line *line)
{
    static const char start[] = "{\"id\":";
    size_t at = strlen(start), tail = strlen(miner->dialect->acceptance);
    if (line->size <= at + tail || memcmp(line->text, start, at) != 0 ||
        memcmp(line->text + line->size - tail, miner->dialect->acceptance, tail) != 0)
        return 0;
    u64 id = 0;
    for (; at < line->size - tail; at++) {
        if (line->text[at] < '0' || line->text[at] > '9')
            return 0;
        id = id * 10 + (u64)(line->text[at] - '0');
    }
    return id;
}

static bool read_line(struct miner *miner, const struct line *line, double now,
                      struct load_report *report, struct failure *failure)
{
    u64 id = plain_acceptance(miner, line);
    if (id >= FIRST_SHARE_ID)
        return note_verdict(miner, id, VERDICT_ACCEPTED, now, report, failure);
    json_error_t error;
    json_t *message = json_parse(line->text, line->size, 0, &error);
    id = json_object_get(message, "method")
             ? 0
             : (u64)json_integer_value(json_object_get(message, "id"));
    bool fine = !json_is_object(message) ? FAIL(failure, "the server does not speak stratum")
                : id >= FIRST_SHARE_ID
                    ? note_verdict(miner, id, stratum_read_verdict(message), now, report, failure)
                    : miner->dialect->read(miner, message, failure);
    json_decref(message);
    return fine;
}

bool miner_read(struct miner *miner, const char *bytes, size_t size, struct load_report *report,
                struct failure *failure)
{
    bool fine = true;
    double now = monotonic_seconds();
    lines_add(&miner->lines, bytes, size);
    for (struct line line; fine && lines_next(&miner->lines, SERVER_LINE_MAX, &line);)
        fine = read_line(miner, &line, now, report, failure);
    lines_keep(&miner->lines);
    return fine;
}

u64 miner_attempts_needed(const struct miner *miner, u64 wanted, u64 under_way)
{
    if (!miner_is_ready(miner) || miner->job->takes_any_share || miner->hits.count >= wanted)
        return 0;
    double attempts_each = 0x1p64 / ((double)load64_le(miner->job->target + 24) + 1);
    double needed = ceil((double)(wanted - miner->hits.count) * attempts_each) - (double)under_way;
    return (u64)fmin(fmax(needed, 0), UINT32_MAX);
}

struct attempt *miner_attempt(struct miner *miner, struct hash_client *client)
{
    struct miner_job *job = miner->job;
    struct attempt *attempt = must_have(malloc(sizeof *attempt + job->blob.size));
    *attempt = (struct attempt){
        .task = {.item = {.algo = job->algo, .target = load64_le(job->target + 24)},
                 .client = client},
        .miner = miner,
        .job = job,
        .counter = miner->next_counter++,
        .era = miner->era,
    };
    job->holders++;
    miner->dialect->set_input(attempt);
    return attempt;
}

void miner_keep(struct attempt *attempt)
{
    struct miner *miner = attempt->miner;
    const struct load_plan *plan = miner->plan;
    struct find find = {.job = attempt->job, .counter = attempt->counter};
    memcpy(find.hash, attempt->task.item.hash, HASH_BYTES);
    bool hit = meets_wide_target(find.hash, find.job->target);
    bool wants_misses = plan->mix[VERDICT_LOW_DIFFICULTY] + plan->mix[VERDICT_BAD_HASH] > 0 &&
                        miner->misses.count <= miner->hits.count;
    if (attempt->era == miner->era && (hit || wants_misses))
        fifo_push(hit ? &miner->hits : &miner->misses, &find, miner->dialect->find_size);
    else
        miner_job_release(find.job);
    free(attempt);
}

bool miner_has_share(const struct miner *miner)
{
    return miner_is_ready(miner) && (miner->hits.count || miner->job->takes_any_share);
}

/* A cheat that is due but cannot be done yet stays owed. */
static enum verdict next_verdict(struct miner *miner)
{
    enum verdict chosen = VERDICT_ACCEPTED;
    for (enum verdict cheat = VERDICT_MALFORMED; miner->dishonest && cheat < VERDICT_BUSY;
         cheat++) {
        miner->owed[cheat] = fmin(miner->owed[cheat] + miner->plan->mix[cheat], 2);
        enum verdict earned = cheat_earns(miner->plan->algo, cheat);
        bool possible = (earned != VERDICT_STALE || miner->stale_job) &&
                        (earned != VERDICT_LOW_DIFFICULTY || miner->misses.count);
        if (miner->owed[cheat] >= 1 && possible && chosen == VERDICT_ACCEPTED) {
            miner->owed[cheat]--;
            chosen = earned;
        }
    }
    return chosen;
}

static void send_share(struct miner *miner, const struct find *find, enum verdict verdict,
                       double due, struct load_report *report)
{
    const char *job_id = verdict == VERDICT_UNKNOWN_JOB ? "\"made-up\""
                         : verdict == VERDICT_STALE     ? miner->stale_job->id
                                                        : find->job->id;
    buffer_add_text(&miner->output, "{\"id\":");
    buffer_add_decimal(&miner->output, miner->next_id++);
    miner->dialect->write_submit(miner, find, job_id, verdict);
    fifo_push(&miner->unanswered,
              &(struct submission){.due = due, .era = miner->era, .expected = verdict},
              sizeof(struct submission));
    report->sent++;
    report->meant[verdict]++;
}

void miner_submit(struct miner *miner, double due, struct load_report *report)
{
    enum verdict verdict = next_verdict(miner);
    struct fifo *stock = verdict == VERDICT_LOW_DIFFICULTY ? &miner->misses : &miner->hits;
    struct find find = {.job = miner->job, .counter = miner->next_counter};
    if (stock->count) {
        find = take_find(miner, stock);
    } else {
        find.job->holders++;
        miner->next_counter++;
    }
    if (verdict == VERDICT_DUPLICATE)
        send_share(miner, &find, VERDICT_ACCEPTED, due, report);
    send_share(miner, &find, verdict, due, report);
    miner_job_release(find.job);
}
