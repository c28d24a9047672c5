/* Targets and difficulties against OpenSSL's big integers, on numbers from a fixed seed. */
#include "proto/cryptonote_job.h"
#include "proto/json_text.h"
#include "proto/wide_target.h"
#include "server/ledger/worth.h"

#include "tests/unit/support.h"

#include <math.h>
#include <openssl/bn.h>

enum { ROUNDS = 5000 };

/* difficulty_reached reads 128 bits, so past this it has fewer digits than a double. */
#define EXACT_HASHES_MAX 0x1p80

static BN_CTX *arena; /* a round's big numbers */

static bool next_round(int *done)
{
    BN_CTX_free(arena);
    arena = (*done)++ < ROUNDS ? must_have(BN_CTX_new()) : NULL;
    if (arena)
        BN_CTX_start(arena);
    return arena;
}

static BIGNUM *fresh(void)
{
    return must_have(BN_CTX_get(arena));
}

static BIGNUM *of_bytes(const u8 bytes[HASH_BYTES])
{
    return BN_lebin2bn(bytes, HASH_BYTES, fresh());
}

static BIGNUM *big(u128 value)
{
    u8 bytes[HASH_BYTES] = {0};
    store_le(bytes, (u64)value, 8);
    store_le(bytes + 8, (u64)(value >> 64), 8);
    return of_bytes(bytes);
}

static BIGNUM *shifted(const BIGNUM *a, int left)
{
    BIGNUM *result = fresh();
    assert_true(left < 0 ? BN_rshift(result, a, -left) : BN_lshift(result, a, left));
    return result;
}

static BIGNUM *plus(const BIGNUM *a, const BIGNUM *b)
{
    BIGNUM *result = fresh();
    assert_true(BN_add(result, a, b));
    return result;
}

static BIGNUM *times(const BIGNUM *a, const BIGNUM *b)
{
    BIGNUM *result = fresh();
    assert_true(BN_mul(result, a, b, arena));
    return result;
}

static BIGNUM *over(const BIGNUM *a, const BIGNUM *b)
{
    BIGNUM *result = fresh();
    assert_true(BN_div(result, NULL, a, b, arena));
    return result;
}

static bool is_multiple(const BIGNUM *a, const BIGNUM *step)
{
    return BN_cmp(times(over(a, step), step), a) == 0;
}

static BIGNUM *ones(int bits)
{
    BIGNUM *result = shifted(big(1), bits);
    assert_true(BN_sub_word(result, 1));
    return result;
}

static BIGNUM *ten_to(int power)
{
    BIGNUM *result = fresh();
    assert_true(BN_exp(result, big(10), big((u128)power), arena));
    return result;
}

static const BIGNUM *least(const BIGNUM *a, const BIGNUM *b)
{
    return BN_cmp(a, b) < 0 ? a : b;
}

static BIGNUM *units_of(struct work work)
{
    assert_true(work.fraction < WORK_ONE);
    return plus(times(big(work.whole), big(WORK_ONE)), big(work.fraction));
}

static void add_digits(struct buffer *out, const BIGNUM *a)
{
    char *digits = must_have(BN_bn2dec(a));
    buffer_printf(out, "%s", digits);
    OPENSSL_free(digits);
}

static double to_double(const BIGNUM *a)
{
    struct buffer digits = {0};
    add_digits(&digits, a);
    double value = strtod(digits.data, NULL);
    buffer_free(&digits);
    return value;
}

#define assert_same(a, b) assert_int_equal(BN_cmp(a, b), 0)
#define assert_close(a, b) assert_true(fabs((a) / (b)-1) < 1e-14)

/* From 1 to 2^bits - 1, of any length, and often next to a power of two or of ten. */
static u128 draw(unsigned bits)
{
    u128 most = ~(u128)0 >> (127 - seeded_number() % bits), power = 1;
    u128 value = ((u128)seeded_number() << 64 | seeded_number()) & most;
    while (power <= most / 10)
        power *= 10;
    const u128 edges[] = {most, most / 2 + 1, most / 2 + 2, power, power - 1, power + 1};
    u64 pick = seeded_number() % (3 * COUNT_OF(edges));
    value = pick < COUNT_OF(edges) ? edges[pick] & most : value;
    return value ? value : 1;
}

static void draw_hash(u8 hash[HASH_BYTES])
{
    BIGNUM *value = plus(shifted(big(draw(128)), 128), big(draw(128)));
    BN_bn2lebinpad(shifted(value, -(int)(seeded_number() % 129)), hash, HASH_BYTES);
}

static struct work draw_difficulty(void)
{
    return seeded_number() % 2 ? (struct work){.whole = draw(64)} : work_of_units(draw(123));
}

TEST(a_cryptonote_share_target_is_worth_its_difficulty)
{
    for (int round = 0; next_round(&round);) {
        bool short_form = round % 2;
        u64 asked = (u64)draw(short_form ? 32 : 64);
        struct cn_target target = cn_target_make(asked, short_form), read;
        BIGNUM *worth = short_form ? over(ones(32), over(ones(32), big(asked))) : big(asked);
        assert_same(big(target.difficulty), worth);
        assert_same(big(target.value), over(ones(64), worth));
        assert_true(cn_target_read(&read, target.wire, target.wire_size));
        assert_true(read.value == target.value && read.difficulty >= asked);
    }
}

TEST(a_hash_meets_a_target_that_it_does_not_exceed)
{
    for (int round = 0; next_round(&round);) {
        u8 hash[HASH_BYTES], target[HASH_BYTES];
        draw_hash(hash);
        draw_hash(target);
        size_t same_from = seeded_number() % (HASH_BYTES + 1);
        memcpy(hash + same_from, target + same_from, HASH_BYTES - same_from);
        assert_int_equal(meets_wide_target(hash, target),
                         BN_cmp(of_bytes(hash), of_bytes(target)) <= 0);
        assert_int_equal(hash_meets_target(hash, load64_le(target + 24)),
                         BN_cmp(shifted(of_bytes(hash), -192), shifted(of_bytes(target), -192)) <=
                             0);
    }
}

TEST(a_cryptonote_network_target_is_the_last_whose_product_fits)
{
    for (int round = 0; next_round(&round);) {
        u128 difficulty = draw(128), read;
        u8 target[HASH_BYTES];
        cn_network_target(target, difficulty);
        assert_same(of_bytes(target), over(ones(256), big(difficulty)));
        assert_close(wide_target_hashes(target), (double)difficulty);

        char *digits = must_have((round % 2 ? BN_bn2hex : BN_bn2dec)(big(difficulty)));
        json_t *text = json_sprintf("%s%s", round % 2 ? round % 4 == 1 ? "0x" : "0X" : "", digits);
        assert_true(json_whole(text, &read) && read == difficulty);
        json_decref(text);
        OPENSSL_free(digits);
    }
}

TEST(a_v1_target_is_exact_and_worth_its_difficulty)
{
    for (int round = 0; next_round(&round);) {
        const struct algo *algo = algo_find(
            (const char *[]){"sha256d", "lyra2re", "lyra2rev2", "scrypt"}[seeded_number() % 4]);
        struct work difficulty = draw_difficulty();
        u8 target[HASH_BYTES];
        v1_target(target, difficulty, algo->multiplier);
        BIGNUM *easiest = times(shifted(big(0xffff), 208), big(algo->multiplier));
        BIGNUM *exact = over(times(easiest, big(WORK_ONE)), units_of(difficulty));
        assert_same(of_bytes(target), least(exact, ones(256)));
        if (BN_num_bits(exact) > 256)
            continue;
        double unit = hashes_per_difficulty(algo), hashes = unit * work_to_double(difficulty);
        assert_close(hashes, 0x1p256 / to_double(exact));
        assert_close(hashes, wide_target_hashes(target));
        if (hashes < EXACT_HASHES_MAX)
            assert_close(difficulty_reached((struct span){target, HASH_BYTES}, unit),
                         work_to_double(difficulty));
    }
}

TEST(the_difficulty_that_a_hash_reaches_is_its_inverse)
{
    for (int round = 0; next_round(&round);) {
        u8 hash[HASH_BYTES];
        draw_hash(hash);
        double inverse = 0x1p256 / to_double(plus(of_bytes(hash), big(1)));
        assert_close(wide_target_hashes(hash), inverse);
        if (inverse < EXACT_HASHES_MAX)
            assert_close(difficulty_reached((struct span){hash, HASH_BYTES}, 1), inverse);
    }
}

/* The compact form is the start of OpenSSL's MPI format: its length, and its first three bytes. */
TEST(compact_targets_are_openssls)
{
    for (int round = 0; next_round(&round);) {
        u8 target[HASH_BYTES], mpi[4 + 255] = {0};
        draw_hash(target);
        BN_bn2mpi(of_bytes(target), mpi);
        assert_int_equal(v1_bits_of_target(target), load32_be(mpi + 3));

        u32 size = (u32)(seeded_number() % (round % 8 ? 37 : 256));
        u32 bits = size << 24 | (u32)draw(24);
        memset(mpi, 0, sizeof mpi);
        store_be(mpi + 3, bits, 4);
        BIGNUM *value = BN_mpi2bn(mpi, 4 + (int)size, fresh());
        bool is_target = !BN_is_zero(value) && !BN_is_negative(value) && BN_num_bits(value) <= 256;
        assert_int_equal(v1_target_of_bits(target, bits), is_target);
        if (is_target)
            assert_same(of_bytes(target), value);
    }
}

static void expect_printed(struct work work, const BIGNUM *units)
{
    struct buffer text = {0};
    work_format(&text, work);
    buffer_printf(&text, "%s", "");
    char *point = strchr(text.data, '.');
    int places = point ? (int)strlen(point + 1) : 0;
    assert_true(!point || (places && point[places] != '0'));
    assert_true(text.data[0] != '0' || text.size == 1 || point == text.data + 1);
    if (point)
        memmove(point, point + 1, (size_t)places + 1);
    BIGNUM *digits = fresh();
    assert_int_equal(BN_dec2bn(&digits, text.data), strlen(text.data));
    assert_same(times(digits, ten_to(WORK_FRACTION_DIGITS - places)), units);
    buffer_free(&text);
}

TEST(sums_of_work_are_exact_and_print_in_full)
{
    for (int round = 0; next_round(&round);) {
        struct work sum = {draw(127), (u64)draw(64) % WORK_ONE};
        BIGNUM *exact = units_of(sum);
        for (int i = 0; i < 4; i++) {
            struct work term = draw_difficulty();
            assert_same(big(work_units(term)), units_of(term));
            assert_close(work_to_double(term), to_double(units_of(term)) / 1e18);
            work_add(&sum, term);
            exact = plus(exact, units_of(term));
        }
        assert_same(units_of(sum), exact);
        expect_printed(sum, exact);
    }
}

TEST(a_decimal_is_read_to_18_places)
{
    for (int round = 0; next_round(&round);) {
        BIGNUM *digits = big(draw(128));
        struct buffer written = {0}, text = {0};
        add_digits(&written, digits);
        int places = (int)(seeded_number() % written.size), exponent = 0;
        buffer_printf(&text, "%.*s%s%s", (int)written.size - places, written.data,
                      places ? "." : "", written.data + written.size - places);
        if (round % 2)
            buffer_printf(&text, round % 4 == 1 ? "e%d" : "E%+03d",
                          exponent = (int)(seeded_number() % 100) - 65);
        int power = WORK_FRACTION_DIGITS + exponent - places;
        BIGNUM *exact = power < 0 ? over(digits, ten_to(-power)) : times(digits, ten_to(power));
        struct work work;
        assert_ptr_equal(work_parse(&work, text.data), text.data + text.size);
        assert_same(units_of(work), least(exact, times(ones(64), big(WORK_ONE))));
        buffer_free(&written);
        buffer_free(&text);
    }
}

TEST(a_difficulty_comes_through_a_double_no_longer_than_it_was_written)
{
    for (int round = 0; next_round(&round);) {
        u64 digits = (u64)draw(64) % (WORK_ONE / 100);
        int power = (int)(seeded_number() % 21);
        char text[32];
        snprintf(text, sizeof text, "%llue%d", (unsigned long long)digits,
                 power - WORK_FRACTION_DIGITS);
        struct work work = work_of_double(strtod(text, NULL));
        struct buffer again = {0};
        add_digits(&again, units_of(work));
        buffer_printf(&again, "e-%d", WORK_FRACTION_DIGITS);
        assert_true(strtod(again.data, NULL) == strtod(text, NULL));
        buffer_free(&again);
        BIGNUM *step = ten_to(power);
        assert_true(is_multiple(units_of(work), step));
        if (digits < WORK_ONE / 1000) /* up to 15 digits, no two decimals share a double */
            assert_same(units_of(work), times(big(digits), step));
    }
}

TEST(a_retarget_is_rounded_to_the_nearest_of_its_digits)
{
    for (int round = 0; next_round(&round);) {
        u64 number = (u64)draw(53);
        int kept = 1 + round % 15, dropped = snprintf(NULL, 0, "%.0f", (double)number) - kept;
        BIGNUM *step = ten_to(WORK_FRACTION_DIGITS + (dropped > 0 ? dropped : 0));
        BIGNUM *rounded = units_of(work_rounded((double)number, kept)), *error = fresh();
        assert_true(BN_sub(error, rounded, times(big(number), big(WORK_ONE))));
        assert_true(BN_ucmp(error, shifted(step, -1)) <= 0 && is_multiple(rounded, step));
    }
}

RUN_TESTS(cmocka_unit_test(a_cryptonote_share_target_is_worth_its_difficulty),
          cmocka_unit_test(a_hash_meets_a_target_that_it_does_not_exceed),
          cmocka_unit_test(a_cryptonote_network_target_is_the_last_whose_product_fits),
          cmocka_unit_test(a_v1_target_is_exact_and_worth_its_difficulty),
          cmocka_unit_test(the_difficulty_that_a_hash_reaches_is_its_inverse),
          cmocka_unit_test(compact_targets_are_openssls),
          cmocka_unit_test(sums_of_work_are_exact_and_print_in_full),
          cmocka_unit_test(a_decimal_is_read_to_18_places),
          cmocka_unit_test(a_difficulty_comes_through_a_double_no_longer_than_it_was_written),
          cmocka_unit_test(a_retarget_is_rounded_to_the_nearest_of_its_digits))
