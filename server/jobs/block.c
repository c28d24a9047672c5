#include "server/jobs/block.h"

#include "proto/cryptonote_job.h"
#include "proto/memory.h"
#include "server/jobs/extranonce.h"

struct block *block_new(const struct algo *algo, u64 id, struct block_template form)
{
    bool is_v1 = algo->family == FAMILY_HEADER;
    struct header_work *work = is_v1 ? v1_work_new(&form, V1_RESERVED_BYTES) : NULL;
    if (is_v1 ? !work
              : form.header.size != CN_HEADER_BYTES ||
                    (u64)form.reserved_offset + EXTRANONCE_BYTES > form.transaction.size) {
        block_template_free(&form);
        return NULL;
    }
    struct block *block = NEW(struct block);
    *block = (struct block){.holders = 1, .id = id, .form = form, .work = work};
    if (is_v1)
        v1_notify_make(&block->notify, &form);
    return block;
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
    return block_new(algo, id, form);
}
