/* Works out every lookup table from its definition and writes hashcore/tables.h to the path given.
 * It runs at build time, so the host and the devices get the same constants. */
#include "hashcore/primitives/cubehash_rounds.h"
#include "hashcore/primitives/skein_block.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_table(FILE *out, const char *type, const char *name, const u64 *values,
                        unsigned count)
{
    fprintf(out, "TABLE %s %s[%u] = {", type, name, count);
    for (unsigned i = 0; i < count; i++)
        fprintf(out, "%s0x%" PRIx64 ",", i % 8 ? "" : "\n", values[i]);
    fprintf(out, "\n};\n");
}

/* In GF(256), modulo x^8 + `reduction`. */
static u8 field_multiply(u8 a, u8 b, u8 reduction)
{
    u8 product = 0;
    for (; b; b >>= 1) {
        if (b & 1)
            product ^= a;
        a = (u8)(a << 1 ^ (a & 0x80 ? reduction : 0));
    }
    return product;
}

enum { AES_FIELD = 0x1b };

static u8 aes_sbox(u8 x)
{
    u8 inverse = 1;
    for (unsigned i = 0; i < 254; i++)
        inverse = field_multiply(inverse, x, AES_FIELD);
    unsigned twice = inverse * 0x101u; /* so that a shift rotates */
    return (u8)(twice ^ twice >> 4 ^ twice >> 5 ^ twice >> 6 ^ twice >> 7 ^ 0x63);
}

/* Byte i is `x` times `factors[i]`. */
static u64 scaled_column(u8 x, const u8 *factors, unsigned rows, u8 reduction)
{
    u64 column = 0;
    for (unsigned row = 0; row < rows; row++)
        column |= (u64)field_multiply(x, factors[row], reduction) << 8 * row;
    return column;
}

/* The S-box times the first column of each cipher's mixing matrix. */
static void print_aes_and_groestl(FILE *out)
{
    u64 aes[1024], groestl[256];
    for (unsigned x = 0; x < 256; x++) {
        u8 substituted = aes_sbox((u8)x);
        u32 column = (u32)scaled_column(substituted, (u8[]){2, 1, 1, 3}, 4, AES_FIELD);
        for (unsigned row = 0; row < 4; row++)
            aes[256 * row + x] = rotl32(column, 8 * row);
        groestl[x] = scaled_column(substituted, (u8[]){2, 7, 5, 3, 5, 4, 3, 2}, 8, AES_FIELD);
    }
    print_table(out, "u32", "aes_columns", aes, 1024);
    print_table(out, "u64", "groestl_column", groestl, 256);
}

/* FIPS 202, algorithms 2 and 5. */
static void print_keccak(FILE *out)
{
    u64 constants[24] = {0}, rotations[25] = {0};
    u8 shift_register = 1;
    for (unsigned t = 0, x = 1, y = 0; t < 24; t++) {
        for (unsigned j = 0; j < 7; j++) {
            constants[t] |= (u64)(shift_register & 1) << ((1u << j) - 1);
            shift_register = field_multiply(shift_register, 2, 0x71);
        }
        rotations[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        unsigned next_y = (2 * x + 3 * y) % 5;
        x = y;
        y = next_y;
    }
    print_table(out, "u64", "keccak_round_constants", constants, 24);
    print_table(out, "u8", "keccak_rotations", rotations, 25);
}

static unsigned next_prime(unsigned after)
{
    for (unsigned candidate = after + 1;; candidate++) {
        unsigned divisor = 2;
        while (candidate % divisor)
            divisor++;
        if (divisor == candidate)
            return candidate;
    }
}

/* The first 64 fractional bits of the square roots of the first primes, found bit by bit. */
static void print_square_roots(FILE *out)
{
    u64 fractions[8];
    for (unsigned i = 0, prime = 2; i < 8; i++, prime = next_prime(prime)) {
        u128 root = 1;
        while ((root + 1) * (root + 1) <= prime)
            root++;
        u128 rest = prime - root * root;
        for (unsigned bit = 0; bit < 64; bit++) {
            bool set = 4 * rest > 4 * root;
            rest = 4 * rest - (set ? 4 * root + 1 : 0);
            root = 2 * root + set;
        }
        fractions[i] = (u64)root;
    }
    print_table(out, "u64", "prime_square_roots", fractions, 8);
}

/* The first 32 fractional bits of their cube roots. */
static void print_cube_roots(FILE *out)
{
    u64 fractions[64];
    for (unsigned i = 0, prime = 2; i < 64; i++, prime = next_prime(prime)) {
        u128 root = 0;
        for (u64 bit = (u64)1 << 36; bit; bit >>= 1)
            if ((root | bit) * (root | bit) * (root | bit) <= (u128)prime << 96)
                root |= bit;
        fractions[i] = (u32)root;
    }
    print_table(out, "u32", "prime_cube_roots", fractions, 64);
}

/* Whirlpool's S-box, from its 4-bit boxes E and R, times the first row of its matrix. */
static void print_whirlpool(FILE *out)
{
    static const u8 e[16] = {1, 11, 9, 12, 13, 6, 15, 3, 14, 8, 7, 4, 10, 2, 5, 0};
    static const u8 r[16] = {7, 12, 11, 13, 14, 4, 9, 15, 6, 3, 8, 10, 2, 5, 1, 0};
    u8 e_inverse[16];
    for (u8 x = 0; x < 16; x++)
        e_inverse[e[x]] = x;
    u64 rows[256], constants[10] = {0};
    for (unsigned x = 0; x < 256; x++) {
        unsigned high = e[x >> 4], low = e_inverse[x & 15], both = r[high ^ low];
        u8 substituted = (u8)(e[high ^ both] << 4 | e_inverse[low ^ both]);
        rows[x] = scaled_column(substituted, (u8[]){1, 1, 4, 1, 8, 5, 2, 9}, 8, 0x1d);
        if (x < 80)
            constants[x / 8] |= (u64)substituted << 8 * (x % 8);
    }
    print_table(out, "u64", "whirlpool_row", rows, 256);
    print_table(out, "u64", "whirlpool_round_constants", constants, 10);
}

static void print_cubehash_initial(FILE *out)
{
    u32 state[32] = {32 /* bytes out */, 32 /* bytes in a block */, CUBEHASH_ROUNDS};
    cubehash_rounds(state, 10 * CUBEHASH_ROUNDS);
    u64 words[32];
    for (unsigned i = 0; i < 32; i++)
        words[i] = state[i];
    print_table(out, "u32", "cubehash256_initial", words, 32);
}

/* pi = 2 + 1/3 (2 + 2/5 (2 + 3/7 (...))), in base 2^32. Each term yields one more bit. */
static void print_pi(FILE *out)
{
    enum { WORDS = 20 };
    u64 pi[WORDS] = {0};
    for (u64 term = (u64)32 * WORDS; term > 0; term--) {
        u64 carry = 0;
        for (unsigned i = WORDS; i-- > 0; carry >>= 32) {
            carry += pi[i] * term;
            pi[i] = (u32)carry;
        }
        for (unsigned i = 0; i < WORDS; i++) {
            carry = carry << 32 | pi[i];
            pi[i] = carry / (2 * term + 1);
            carry %= 2 * term + 1;
        }
        pi[0] += 2;
    }
    print_table(out, "u32", "pi_words", pi + 1, 16);
}

/* JH's permutation P_d of `count` elements. */
static void jh_permute(u8 *elements, unsigned count)
{
    u8 before[256];
    memcpy(before, elements, count);
    for (unsigned i = 0; i < count; i++) {
        unsigned swapped = i & 2 ? i ^ 1 : i;
        elements[swapped & 1 ? (count / 2 + swapped / 2) ^ 1 : swapped / 2] = before[i];
    }
}

static u8 jh_double(u8 x)
{
    return (u8)(x << 1 ^ (x & 8 ? 0x13 : 0));
}

/* Each round constant is round function R6, with S-box S0, of the one before. */
static void jh_next_constant(u8 nibbles[64])
{
    static const u8 sbox[16] = {9, 0, 4, 11, 13, 12, 3, 15, 1, 10, 2, 6, 7, 5, 8, 14};
    for (unsigned i = 0; i < 64; i += 2) {
        nibbles[i + 1] = sbox[nibbles[i + 1]] ^ jh_double(sbox[nibbles[i]]);
        nibbles[i] = sbox[nibbles[i]] ^ jh_double(nibbles[i + 1]);
    }
    jh_permute(nibbles, 64);
}

/* The bit-sliced rounds leave elements elsewhere than P8 does. So follow where each of the 256
 * elements lives (odd rows in bit 7, the column below), and put its constant bit there. */
static void print_jh(FILE *out)
{
    static const u64 root_of_two[4] = {0x6a09e667f3bcc908, 0xb2fb1366ea957d3e, 0x3adec17512775099,
                                       0xda2f590b0667322a};
    u8 nibbles[64], place[256];
    u64 constants[42 * 4] = {0};
    for (unsigned i = 0; i < 64; i++)
        nibbles[i] = root_of_two[i / 16] >> (60 - 4 * (i % 16)) & 15;
    for (unsigned i = 0; i < 256; i++)
        place[i] = (u8)(i % 2 << 7 | (i / 2 ^ 7)); /* JH counts a byte's bits from the top */
    for (unsigned round = 0; round < 42; round++) {
        for (unsigned i = 0; i < 256; i++) {
            u64 bit = nibbles[i / 4] >> (3 - i % 4) & 1;
            constants[4 * round + place[i] / 64u] |= bit << place[i] % 64;
            if (place[i] & 128)
                place[i] ^= (u8)(1u << round % 7);
        }
        jh_permute(place, 256);
        jh_next_constant(nibbles);
    }
    print_table(out, "u64", "jh_round_constants", constants, 42 * 4);
}

static void print_skein_initial(FILE *out, const char *name, u64 output_bits)
{
    u64 chain[8] = {0}, config[8] = {0x133414853 /* "SHA3", version 1 */, output_bits};
    skein_block(chain, config, 32, SKEIN_CONFIG | SKEIN_FIRST | SKEIN_FINAL);
    print_table(out, "u64", name, chain, 8);
}

int main(int argc, char **argv)
{
    FILE *out = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!out) {
        perror("generate_tables OUTPUT");
        return EXIT_FAILURE;
    }
    fprintf(out, "#ifndef HASHCORE_TABLES_H\n#define HASHCORE_TABLES_H\n"
                 "#include \"hashcore/dialect.h\"\n");
    print_aes_and_groestl(out);
    print_keccak(out);
    print_square_roots(out);
    print_cube_roots(out);
    print_whirlpool(out);
    print_cubehash_initial(out);
    print_skein_initial(out, "skein512_512_initial", 512);
    print_pi(out);
    print_jh(out);
    print_skein_initial(out, "skein512_256_initial", 256);
    fprintf(out, "#endif\n");
    return fclose(out) ? EXIT_FAILURE : EXIT_SUCCESS;
}
