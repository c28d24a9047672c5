#include "server/ledger/history.h"

#include "hashcore/bytes.h"

#include <math.h>

static const u32 steps[HISTORY_TIERS] = {HISTORY_FINEST_SECONDS, 300, 3600};

const struct history_shape pool_history = {COLUMN_ACCEPTED + VERDICT_COUNT, {POOL_BUCKETS}};
const struct history_shape account_history = {COLUMN_REJECTED + 1, {7, 13, 25}};

static size_t bucket_bytes(const struct history *history)
{
    return (1 + history->shape->columns) * sizeof(double);
}

static double *bucket_at(const struct buffer *tier, size_t offset)
{
    return offset < tier->size ? (double *)(tier->data + offset) : NULL;
}

/* The offset of the first bucket that starts no later. */
static size_t find_bucket(const struct history *history, const struct buffer *tier, double start)
{
    size_t offset = 0;
    while (offset<tier->size && * bucket_at(tier, offset)> start)
        offset += bucket_bytes(history);
    return offset;
}

void history_add(struct history *history, u64 unix_seconds, const double *columns)
{
    size_t size = bucket_bytes(history);
    for (size_t i = 0; i < HISTORY_TIERS; i++) {
        struct buffer *tier = &history->tiers[i];
        double start = (double)(unix_seconds - unix_seconds % steps[i]);
        size_t offset = find_bucket(history, tier, start), after = tier->size - offset;
        double *bucket = bucket_at(tier, offset);
        if (!bucket || *bucket != start) {
            bucket = (double *)((char *)buffer_extend(tier, size) - after);
            memmove((char *)bucket + size, bucket, after);
            memset(bucket, 0, size);
            *bucket = start;
        }
        for (size_t column = 0; column < history->shape->columns; column++)
            bucket[1 + column] += columns[column];
        if (tier->size > history->shape->kept[i] * size)
            tier->size -= size;
    }
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < HISTORY_TIERS; i++)
        buffer_free(&history->tiers[i]);
}

u32 history_step(const struct history_shape *shape, u32 seconds)
{
    for (size_t i = 0; i < HISTORY_TIERS; i++)
        if ((shape->kept[i] - 1) * steps[i] >= seconds)
            return steps[i];
    return 0;
}

static const struct buffer *tier_of(const struct history *history, u32 step)
{
    size_t i = 0;
    while (i + 1 < HISTORY_TIERS && steps[i] != step)
        i++;
    return &history->tiers[i];
}

void history_sum(const struct history *history, double now, u32 seconds, double *sums)
{
    u32 step = history_step(history->shape, seconds);
    const struct buffer *tier = tier_of(history, step);
    memset(sums, 0, history->shape->columns * sizeof *sums);
    /* Another node's clock may be a little ahead. */
    for (size_t offset = find_bucket(history, tier, now + steps[0]); offset < tier->size;
         offset += bucket_bytes(history)) {
        const double *bucket = bucket_at(tier, offset);
        double part = fmin((*bucket + step - (now - seconds)) / step, 1);
        for (size_t column = 0; part > 0 && column < history->shape->columns; column++)
            sums[column] += part * bucket[1 + column];
    }
}

const double *history_bucket(const struct history *history, u32 step, u64 start)
{
    static const double zeros[HISTORY_COLUMNS_MAX];
    const struct buffer *tier = tier_of(history, step);
    const double *bucket = bucket_at(tier, find_bucket(history, tier, (double)start));
    return bucket && *bucket == (double)start ? bucket + 1 : zeros;
}

void history_encode(struct buffer *out, const struct history *history)
{
    const double head[] = {history->best, (double)history->last_milliseconds};
    store_le(buffer_extend(out, 1), history->shape->columns, 1);
    buffer_add(out, head, sizeof head);
    put_span(out, span_of(history->address.text)); /* so short that its size is one byte */
    for (size_t i = 0; i < HISTORY_TIERS; i++) {
        store_le(buffer_extend(out, 4), history->shape->kept[i], 4);
        store_le(buffer_extend(out, 4), history->tiers[i].size, 4);
        buffer_add(out, history->tiers[i].data, history->tiers[i].size);
    }
}

void history_decode(struct history *history, struct span encoded)
{
    struct fields fields = {.rest = encoded};
    double head[2];
    u64 columns = take_number(&fields);
    struct span head_bytes = take_bytes(&fields, sizeof head), address = take_span(&fields);
    struct span tiers[HISTORY_TIERS];
    for (size_t i = 0; i < HISTORY_TIERS; i++) {
        const u8 *sizes = take_bytes(&fields, 8).data;
        tiers[i] = take_bytes(&fields, sizes ? load32_le(sizes + 4) : 0);
        fields.broken |= tiers[i].size % bucket_bytes(history) != 0;
    }
    if (fields.broken || !head_bytes.data || !address.data || columns != history->shape->columns ||
        address.size >= sizeof history->address.text)
        return;
    memcpy(head, head_bytes.data, sizeof head);
    history->best = head[0];
    history->last_milliseconds = (u64)fmin(fmax(head[1], 0), 0x1p53);
    memcpy(history->address.text, address.data, address.size);
    for (size_t i = 0; i < HISTORY_TIERS; i++)
        buffer_add(&history->tiers[i], tiers[i].data, tiers[i].size);
}
