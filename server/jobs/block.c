#include "server/jobs/block.h"

#include "proto/cryptonote_block.h"
#include "proto/memory.h"
#include "proto/wide_target.h"
#include "server/jobs/extranonce.h"

static bool can_be_mined(const struct algo *algo, const struct block_template *form,
                         struct failure *failure)
{
    if (form->header.size != CN_HEADER_BYTES || form->other_transactions >= CN_TRANSACTIONS_MAX ||
        (u64)form->reserved_offset + EXTRANONCE_BYTES > form->transaction.size)
        return FAIL(failure, "the block is not a CryptoNote one");
    return form->has_seed || !algo_needs_seed(algo) ||
           FAIL(failure, "%s needs a seed_hash, and the block has none", algo->name);
}

struct block *block_new(const struct algo *algo, u64 id, struct block_template *form,
                        struct failure *failure)
{
    bool is_v1 = algo->family == FAMILY_HEADER;
    struct header_work *work = is_v1 ? v1_work_new(form, V1_RESERVED_BYTES) : NULL;
    if (is_v1 && !work)
        failure_set(failure, "the coinbase is longer than %d bytes or has more than %d branches",
                    COINBASE_MAX, BRANCHES_MAX);
    if (is_v1 ? !work : !can_be_mined(algo, form, failure))
        return NULL;
    struct block *block = NEW(struct block);
    *block = (struct block){.holders = 1, .id = id, .algo = algo, .form = *form, .work = work};
    *form = (struct block_template){0};
    if (is_v1)
        v1_notify_make(&block->notify, &block->form);
    return block;
}

bool block_has_parent_of(const struct block *block, const struct block *other)
{
    size_t at = block->work ? V1_PREVIOUS : CN_PREVIOUS_OFFSET;
    return other &&
           memcmp(block->form.header.data + at, other->form.header.data + at, HASH_BYTES) == 0;
}

double block_difficulty(const struct block *block)
{
    double hashes = wide_target_hashes(block->form.target);
    return block->work ? hashes * block->algo->multiplier * 0xffff / 0x1p48 : hashes;
}

struct block *block_hold(struct block *block)
{
    block->holders++;
    return block;
}

void block_release(struct block *block)
{
    if (!block || --block->holders)
        return;
    block_template_free(&block->form);
    v1_notify_free(&block->notify);
    free(block->work);
    free(block);
}

void block_encode(struct buffer *out, const struct block *block)
{
    buffer_add_varint(out, block->id);
    buffer_add_varint(out, block->form.height);
    buffer_add_varint(out, block->form.reserved_offset);
    put_span(out, span_of_buffer(&block->form.header));
    put_span(out, span_of_buffer(&block->form.transaction));
    put_span(out, span_of_buffer(&block->form.branches));
    put_span(out, span_of(block->algo->name));
    buffer_add_varint(out, block->form.other_transactions);
    put_span(out, (struct span){block->form.target, HASH_BYTES});
    put_span(out, (struct span){block->form.seed, block->form.has_seed ? HASH_BYTES : 0});
}

static bool take_hash(struct fields *fields, u8 hash[HASH_BYTES])
{
    struct span bytes = take_span(fields);
    return bytes.size == HASH_BYTES && memcpy(hash, bytes.data, HASH_BYTES);
}

/* What format 2 added. Returns the algorithm, or NULL. */
static const struct algo *take_later_fields(struct fields *fields, struct block_template *form)
{
    char name[32];
    struct span text = take_span(fields);
    snprintf(name, sizeof name, "%.*s", (int)text.size, text.size ? (const char *)text.data : "");
    form->other_transactions = take_number(fields);
    take_hash(fields, form->target);
    form->has_seed = take_hash(fields, form->seed);
    return algo_find(name);
}

struct block *block_decode(const struct algo *algo, struct span encoded)
{
    struct fields fields = {encoded, false};
    u64 id = take_number(&fields);
    struct block_template form = {.height = take_number(&fields)};
    form.reserved_offset = (u32)take_number(&fields);
    struct buffer *parts[] = {&form.header, &form.transaction, &form.branches};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct span part = take_span(&fields);
        buffer_add(parts[i], part.data, part.size);
    }
    if (fields.rest.size)
        algo = take_later_fields(&fields, &form);
    struct failure failure;
    struct block *block = algo && !fields.broken ? block_new(algo, id, &form, &failure) : NULL;
    block_template_free(&form);
    return block;
}
