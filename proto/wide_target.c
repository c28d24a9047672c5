#include "proto/wide_target.h"

#include <math.h>
#include <string.h>

/* Long division for the low `bits` of a quotient. Each bit that is brought down is `digit`. */
static void divide_on(u8 target[HASH_BYTES], unsigned bits, u128 rest, unsigned digit, u128 divisor)
{
    for (unsigned bit = bits; bit-- > 0;) {
        bool carried = rest >> 127;
        rest = 2 * rest + digit;
        if (carried || rest >= divisor) {
            rest -= divisor;
            target[bit / 8] |= (u8)(1u << bit % 8);
        }
    }
}

void cn_network_target(u8 target[HASH_BYTES], u128 difficulty)
{
    memset(target, 0, HASH_BYTES);
    divide_on(target, 8 * HASH_BYTES, 0, 1, difficulty);
}

void v1_target(u8 target[HASH_BYTES], struct work difficulty, u32 multiplier)
{
    enum { LOW_BITS = 208 };
    u128 divisor = work_units(difficulty), dividend = (u128)0xffff * multiplier * WORK_ONE;
    u128 top = dividend / divisor;
    bool overflows = top >> (256 - LOW_BITS);
    memset(target, overflows ? 0xff : 0, HASH_BYTES);
    if (overflows)
        return;
    store_le(target + LOW_BITS / 8, (u64)top, HASH_BYTES - LOW_BITS / 8);
    divide_on(target, LOW_BITS, dividend % divisor, 0, divisor);
}

/* The top byte counts the number's bytes, and the other three are its highest. */
enum { MANTISSA_BYTES = 3, SIGN = 0x800000 };

bool v1_target_of_bits(u8 target[HASH_BYTES], u32 bits)
{
    u8 wide[256 + MANTISSA_BYTES] = {0}, low = 0, high = 0;
    store_le(wide + (bits >> 24), bits, MANTISSA_BYTES);
    memcpy(target, wide + MANTISSA_BYTES, HASH_BYTES);
    for (size_t i = MANTISSA_BYTES; i < sizeof wide; i++)
        *(i < MANTISSA_BYTES + HASH_BYTES ? &low : &high) |= wide[i];
    return low && !high && !(bits & SIGN);
}

u32 v1_bits_of_target(const u8 target[HASH_BYTES])
{
    u8 wide[MANTISSA_BYTES + HASH_BYTES + 2] = {0};
    memcpy(wide + MANTISSA_BYTES, target, HASH_BYTES);
    u32 size = HASH_BYTES + 1;
    while (size && load32_le(wide + size - 1) < SIGN)
        size--;
    return size << 24 | load32_le(wide + size);
}

double wide_target_hashes(const u8 target[HASH_BYTES])
{
    double part = 0x1p-256;
    for (size_t word = 0; word < HASH_BYTES / 8; word++)
        part += ldexp((double)load64_le(target + 8 * word), 64 * (int)word - 256);
    return 1 / part;
}
