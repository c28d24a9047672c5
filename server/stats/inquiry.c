#include "server/stats/inquiry.h"

#include "proto/memory.h"
#include "proto/v1_stratum.h"
#include "server/ledger/evidence.h"
#include "server/ledger/worth.h"

static bool fits(struct span wanted, struct span found)
{
    return !wanted.size ||
           (wanted.size == found.size && memcmp(wanted.data, found.data, found.size) == 0);
}

/* A Stratum V1 miner's log has only the header's nonce, which follows extranonce2 and ntime. */
static bool nonce_fits(struct span wanted, struct span key)
{
    enum { OFFSET = V1_EXTRANONCE2_BYTES + 4, SIZE = 4 };
    return fits(wanted, key) || (key.size >= OFFSET + SIZE &&
                                 fits(wanted, (struct span){(const u8 *)key.data + OFFSET, SIZE}));
}

static bool is_wanted(const struct inquiry *inquiry, const struct record_reader *records)
{
    const struct share_record *share = &records->share;
    return share->unix_milliseconds >= inquiry->period.from &&
           share->unix_milliseconds <= inquiry->period.to &&
           inquiry->verdicts >> share->verdict & 1 && fits(inquiry->miner, records->worker.miner) &&
           fits(inquiry->job, share->has_job ? records->job.id : (struct span){0}) &&
           nonce_fits(inquiry->nonce, share->nonce) &&
           fits(inquiry->worker, records->worker.worker) &&
           fits(inquiry->pool, records->worker.pool);
}

static u64 distance(const struct inquiry *inquiry, const struct record_reader *records)
{
    u64 time = records->share.unix_milliseconds;
    return time > inquiry->focus ? time - inquiry->focus : inquiry->focus - time;
}

static void free_exhibit(struct exhibit *exhibit)
{
    buffer_free(&exhibit->payload);
    buffer_free(&exhibit->block);
}

/* The exhibits are in order of time, so the farthest is at one end. */
static void keep(struct inquiry *inquiry, const struct record_reader *records)
{
    struct exhibit *list = inquiry->exhibits, kept = {0};
    record_worker(&kept.payload, &records->worker);
    if (records->share.has_job)
        record_job(&kept.payload, &records->job);
    record_share(&kept.payload, &records->share);
    kept.records.fields.rest = span_of_buffer(&kept.payload);
    while (kept.records.fields.rest.size)
        record_next(&kept.records);

    size_t place = inquiry->count++;
    for (; place &&
           list[place - 1].records.share.unix_milliseconds > records->share.unix_milliseconds;
         place--)
        list[place] = list[place - 1];
    list[place] = kept;
    if (inquiry->count <= inquiry->limit)
        return;
    size_t last = --inquiry->count;
    bool first_goes = distance(inquiry, &list[0].records) > distance(inquiry, &list[last].records);
    free_exhibit(&list[first_goes ? 0 : last]);
    if (first_goes)
        memmove(list, list + 1, last * sizeof *list);
}

static void take_share(struct inquiry *inquiry, const struct record_reader *records)
{
    if (!is_wanted(inquiry, records))
        return;
    inquiry->matches++;
    keep(inquiry, records);
}

static bool lacks_block(const struct exhibit *exhibit)
{
    const struct algo *algo =
        exhibit->records.share.has_job ? algo_named(exhibit->records.job.algo) : NULL;
    return algo && algo->family == FAMILY_HEADER && !exhibit->block.size;
}

static void take_block(struct inquiry *inquiry, const struct record_reader *records)
{
    for (struct exhibit *each = inquiry->exhibits; each < inquiry->exhibits + inquiry->count;
         each++)
        if (job_is_of_block(&each->records.job, records->block) && lacks_block(each))
            buffer_add(&each->block, records->block.data, records->block.size);
}

static bool search(struct inquiry *inquiry, struct period period, enum record_type wanted,
                   void (*take)(struct inquiry *, const struct record_reader *),
                   struct failure *failure)
{
    struct walk walk;
    if (!walk_open(&walk, inquiry->directory, period, failure))
        return false;
    enum record_type type;
    while ((type = walk_next(&walk, failure)) != RECORD_END && type != RECORD_UNREADABLE)
        if (type == wanted)
            take(inquiry, &walk.records);
    inquiry->gaps = walk.gaps > inquiry->gaps ? walk.gaps : inquiry->gaps;
    walk_close(&walk);
    return type == RECORD_END;
}

/* A block's record can come before or after a share of it, so blocks take a second walk. */
bool inquiry_run(struct inquiry *inquiry, struct failure *failure)
{
    inquiry->exhibits = NEW_ARRAY(struct exhibit, inquiry->limit + 1);
    if (!search(inquiry, inquiry->period, RECORD_SHARE, take_share, failure))
        return false;
    struct period period = {0};
    for (size_t i = 0; i < inquiry->count; i++) {
        if (lacks_block(&inquiry->exhibits[i])) {
            period.to = inquiry->exhibits[i].records.share.unix_milliseconds;
            period.from = period.from ? period.from : period.to;
        }
    }
    return !period.to || search(inquiry, period, RECORD_BLOCK, take_block, failure);
}

void inquiry_free(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->count; i++)
        free_exhibit(&inquiry->exhibits[i]);
    free(inquiry->exhibits);
}
