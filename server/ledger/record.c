#include "server/ledger/record.h"

static void put_number(struct buffer *payload, u64 value)
{
    u8 bytes[10];
    size_t size = 0;
    for (; value > 127; value >>= 7)
        bytes[size++] = (u8)(value | 128);
    bytes[size++] = (u8)value;
    buffer_add(payload, bytes, size);
}

static void put_span(struct buffer *payload, struct span span)
{
    put_number(payload, span.size);
    buffer_add(payload, span.data, span.size);
}

void record_worker(struct buffer *payload, const struct worker_record *worker)
{
    put_number(payload, RECORD_WORKER);
    put_span(payload, worker->pool);
    put_span(payload, worker->miner);
    put_span(payload, worker->worker);
    put_span(payload, worker->address);
}

void record_job(struct buffer *payload, const struct job_record *job)
{
    put_number(payload, RECORD_JOB);
    put_span(payload, job->algo);
    put_span(payload, job->id);
    put_span(payload, job->blob);
    put_number(payload, job->height);
    put_number(payload, job->target);
    put_number(payload, (u64)job->difficulty.whole);
    put_number(payload, job->difficulty.fraction);
}

void record_share(struct buffer *payload, const struct share_record *share)
{
    put_number(payload, RECORD_SHARE);
    put_number(payload, share->unix_milliseconds);
    put_number(payload, share->verdict);
    put_number(payload, share->has_job);
    put_span(payload, share->nonce);
    put_span(payload, share->claim);
    put_span(payload, share->hash);
}

static struct span take(struct record_reader *reader, u64 size)
{
    struct span rest = reader->rest;
    if (size > rest.size) {
        reader->overrun = true;
        return (struct span){0};
    }
    reader->rest = (struct span){(const u8 *)rest.data + size, rest.size - size};
    return (struct span){rest.data, size};
}

static u64 take_number(struct record_reader *reader)
{
    u64 value = 0;
    const u8 *byte;
    for (unsigned shift = 0; shift < 64 && (byte = take(reader, 1).data); shift += 7) {
        value |= (u64)(*byte & 127) << shift;
        if (*byte < 128)
            return value;
    }
    reader->overrun = true;
    return 0;
}

static struct span take_span(struct record_reader *reader)
{
    return take(reader, take_number(reader));
}

static bool take_worker(struct record_reader *reader, struct worker_record *worker)
{
    worker->pool = take_span(reader);
    worker->miner = take_span(reader);
    worker->worker = take_span(reader);
    worker->address = take_span(reader);
    return worker->pool.size && worker->miner.size;
}

static bool take_job(struct record_reader *reader, struct job_record *job)
{
    job->algo = take_span(reader);
    job->id = take_span(reader);
    job->blob = take_span(reader);
    job->height = take_number(reader);
    job->target = take_number(reader);
    job->difficulty.whole = take_number(reader);
    job->difficulty.fraction = take_number(reader);
    return job->algo.size && job->difficulty.fraction < WORK_ONE;
}

static bool take_share(struct record_reader *reader, struct share_record *share)
{
    share->unix_milliseconds = take_number(reader);
    u64 verdict = take_number(reader);
    share->verdict = (enum verdict)verdict;
    share->has_job = take_number(reader);
    share->nonce = take_span(reader);
    share->claim = take_span(reader);
    share->hash = take_span(reader);
    return verdict < VERDICT_COUNT && reader->worker.pool.size &&
           (share->has_job ? reader->job.algo.size > 0 : verdict != VERDICT_ACCEPTED);
}

enum record_type record_next(struct record_reader *reader)
{
    if (!reader->rest.size)
        return RECORD_END;
    u64 type = take_number(reader);
    bool sound = (type == RECORD_WORKER && take_worker(reader, &reader->worker)) ||
                 (type == RECORD_JOB && take_job(reader, &reader->job)) ||
                 (type == RECORD_SHARE && take_share(reader, &reader->share));
    return sound && !reader->overrun ? (enum record_type)type : RECORD_UNREADABLE;
}
