#include "server/ledger/record.h"

#include "hashcore/queue.h"

void record_worker(struct buffer *payload, const struct worker_record *worker)
{
    buffer_add_varint(payload, RECORD_WORKER);
    put_span(payload, worker->pool);
    put_span(payload, worker->miner);
    put_span(payload, worker->worker);
    put_span(payload, worker->address);
}

void record_job(struct buffer *payload, const struct job_record *job)
{
    buffer_add_varint(payload, job->seed.size ? RECORD_SEEDED_JOB : RECORD_JOB);
    if (job->seed.size)
        put_span(payload, job->seed);
    put_span(payload, job->algo);
    put_span(payload, job->id);
    put_span(payload, job->blob);
    buffer_add_varint(payload, job->height);
    buffer_add_varint(payload, job->target);
    put_difficulty(payload, job->difficulty);
}

void record_share(struct buffer *payload, const struct share_record *share)
{
    buffer_add_varint(payload, RECORD_SHARE);
    buffer_add_varint(payload, share->unix_milliseconds);
    buffer_add_varint(payload, share->verdict);
    buffer_add_varint(payload, share->has_job);
    put_span(payload, share->nonce);
    put_span(payload, share->claim);
    put_span(payload, share->hash);
}

void record_block(struct buffer *payload, struct span block)
{
    buffer_add_varint(payload, RECORD_BLOCK);
    put_span(payload, block);
}

void record_find(struct buffer *payload, const struct find_record *find)
{
    const struct span texts[] = {find->pool, find->miner,          find->worker,     find->id,
                                 find->hash, find->transaction_id, find->difficulty, find->answer};
    const u64 numbers[] = {find->height, find->unix_milliseconds, find->reward, find->state,
                           find->settled};
    buffer_add_varint(payload, RECORD_FIND);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        put_span(payload, texts[i]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_varint(payload, numbers[i]);
}

static bool take_find(struct record_reader *reader, struct find_record *find)
{
    struct span *texts[] = {&find->pool, &find->miner,          &find->worker,     &find->id,
                            &find->hash, &find->transaction_id, &find->difficulty, &find->answer};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = take_span(&reader->fields);
    find->height = take_number(&reader->fields);
    find->unix_milliseconds = take_number(&reader->fields);
    find->reward = take_number(&reader->fields);
    u64 state = take_number(&reader->fields);
    find->state = (enum find_state)state;
    find->settled = take_number(&reader->fields);
    return find->pool.size && find->id.size && state < FIND_STATES;
}

static bool take_worker(struct record_reader *reader, struct worker_record *worker)
{
    worker->pool = take_span(&reader->fields);
    worker->miner = take_span(&reader->fields);
    worker->worker = take_span(&reader->fields);
    worker->address = take_span(&reader->fields);
    return worker->pool.size && worker->miner.size;
}

static bool take_job(struct record_reader *reader, struct job_record *job)
{
    job->algo = take_span(&reader->fields);
    job->id = take_span(&reader->fields);
    job->blob = take_span(&reader->fields);
    job->height = take_number(&reader->fields);
    job->target = take_number(&reader->fields);
    job->difficulty = take_difficulty(&reader->fields);
    return job->algo.size;
}

static bool take_share(struct record_reader *reader, struct share_record *share)
{
    share->unix_milliseconds = take_number(&reader->fields);
    u64 verdict = take_number(&reader->fields);
    share->verdict = (enum verdict)verdict;
    share->has_job = take_number(&reader->fields);
    share->nonce = take_span(&reader->fields);
    share->claim = take_span(&reader->fields);
    share->hash = take_span(&reader->fields);
    return verdict < VERDICT_COUNT && reader->worker.pool.size &&
           (share->has_job ? reader->job.algo.size > 0 : verdict != VERDICT_ACCEPTED);
}

enum record_type record_next(struct record_reader *reader)
{
    if (!reader->fields.rest.size)
        return RECORD_END;
    u64 type = take_number(&reader->fields);
    if (type == RECORD_JOB || type == RECORD_SEEDED_JOB) {
        reader->job.seed = type == RECORD_JOB ? (struct span){0} : take_span(&reader->fields);
        type = RECORD_JOB;
    }
    bool sound = (type == RECORD_FIND && take_find(reader, &reader->find)) ||
                 (type == RECORD_WORKER && take_worker(reader, &reader->worker)) ||
                 (type == RECORD_JOB && take_job(reader, &reader->job)) ||
                 (type == RECORD_SHARE && take_share(reader, &reader->share)) ||
                 (type == RECORD_BLOCK && (reader->block = take_span(&reader->fields)).size);
    return sound && !reader->fields.broken ? (enum record_type)type : RECORD_UNREADABLE;
}

void records_turn_busy(struct buffer *out, struct span payload)
{
    struct record_reader reader = {.fields.rest = payload};
    for (enum record_type type; (type = record_next(&reader)) && type != RECORD_UNREADABLE;) {
        if (type == RECORD_WORKER) {
            record_worker(out, &reader.worker);
        } else if (type == RECORD_JOB) {
            record_job(out, &reader.job);
        } else if (type == RECORD_BLOCK) {
            record_block(out, reader.block);
        } else if (type == RECORD_SHARE) {
            reader.share.verdict = VERDICT_BUSY;
            reader.share.hash = (struct span){0};
            record_share(out, &reader.share);
        }
    }
}
