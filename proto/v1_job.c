#include "proto/v1_job.h"

#include <string.h>

static void add_number(struct buffer *out, u64 value, u32 size)
{
    store_le(buffer_extend(out, size), value, size);
}

static void add_empty_output(struct buffer *out, u8 script_size)
{
    enum { OP_RETURN = 0x6a };
    buffer_add_zeros(out, 8); /* value */
    buffer_add(out, (u8[]){script_size, OP_RETURN, (u8)(script_size - 2)}, 3);
    buffer_add_zeros(out, script_size - 2u);
}

void v1_template_generate(struct block_template *block, u64 height, u32 time, const u8 *noise,
                          u8 reserved)
{
    /* Long enough that the extranonce starts a SHA-256 block, and all before it is hashed once. */
    static const char tag[] = "\x10/assay demo job/";
    *block = (struct block_template){.height = height};
    add_number(&block->header, 0x20000000, 4);
    buffer_add(&block->header, noise, HASH_BYTES);
    buffer_add_zeros(&block->header, HASH_BYTES);
    add_number(&block->header, time, 4);
    add_number(&block->header, 0x17030000, 4); /* bits: far out of reach */
    buffer_add_zeros(&block->header, 4);
    buffer_add(&block->branches, noise + HASH_BYTES, V1_GENERATED_BRANCHES * HASH_BYTES);

    struct buffer *coinbase = &block->transaction;
    add_number(coinbase, 1, 4); /* version */
    add_number(coinbase, 1, 1); /* inputs */
    buffer_add_zeros(coinbase, HASH_BYTES);
    add_number(coinbase, UINT32_MAX, 4);
    add_number(coinbase, 4 + strlen(tag) + 1 + reserved, 1); /* the script: three pushes */
    add_number(coinbase, 3 | height << 8, 4);
    buffer_add_text(coinbase, tag);
    add_number(coinbase, reserved, 1);
    block->reserved_offset = (u32)coinbase->size;
    buffer_add_zeros(coinbase, reserved);
    add_number(coinbase, UINT32_MAX, 4); /* sequence */
    add_number(coinbase, 2, 1); /* outputs, the sizes of a payment and of a witness commitment */
    add_empty_output(coinbase, 25);
    add_empty_output(coinbase, 38);
    buffer_add_zeros(coinbase, 4); /* lock time */
}

struct header_work *v1_work_new(const struct block_template *block, u32 reserved)
{
    if (block->header.size != HEADER_BYTES)
        return NULL;
    return header_work_new(&(struct header_parts){
        .coinbase = (const u8 *)block->transaction.data,
        .coinbase_size = (u32)block->transaction.size,
        .extranonce_offset = block->reserved_offset,
        .extranonce_size = reserved,
        .branches = (const u8 *)block->branches.data,
        .branch_count = (u32)(block->branches.size / HASH_BYTES),
        .previous_block = (const u8 *)block->header.data + V1_PREVIOUS,
        .bits = v1_header_field(block, V1_BITS),
    });
}

/* Long division. All but the top 48 bits come a bit at a time, as the divisor fills 124 of 128. */
void v1_target(u8 target[HASH_BYTES], struct work difficulty, u32 multiplier)
{
    enum { LOW_BITS = 208 };
    u128 divisor = work_units(difficulty), dividend = (u128)0xffff * multiplier * WORK_ONE;
    u128 top = dividend / divisor, rest = dividend % divisor;
    bool overflows = top >> (256 - LOW_BITS);
    memset(target, overflows ? 0xff : 0, HASH_BYTES);
    if (overflows)
        return;
    store_le(target + LOW_BITS / 8, (u64)top, HASH_BYTES - LOW_BITS / 8);
    for (unsigned bit = LOW_BITS; bit-- > 0;) {
        rest *= 2;
        if (rest >= divisor) {
            rest -= divisor;
            target[bit / 8] |= (u8)(1u << bit % 8);
        }
    }
}

bool v1_meets_target(const u8 hash[HASH_BYTES], const u8 target[HASH_BYTES])
{
    unsigned at = HASH_BYTES - 8;
    while (at && load64_le(hash + at) == load64_le(target + at))
        at -= 8;
    return load64_le(hash + at) <= load64_le(target + at);
}
