#include "proto/vardiff.h"

#include "tests/unit/support.h"

#include <math.h>

#define SHARE_SECONDS 10.0

/* A steady miner for `seconds`, reviewed twice a second. Returns the last difficulty. */
static double simulate(double difficulty, double hash_rate, int seconds, bool overloaded,
                       unsigned *changes)
{
    struct vardiff vardiff = {0};
    double hashes = 0;
    *changes = 0;
    for (int tick = 1; tick <= 2 * seconds; tick++) {
        hashes += hash_rate / 2;
        double work = difficulty * (double)(uint64_t)(hashes / difficulty);
        hashes -= work;
        vardiff.work += work;
        double factor = vardiff_review(&vardiff, difficulty, SHARE_SECONDS, tick / 2.0, overloaded);
        assert_true(factor >= VARDIFF_MOST_DOWN && factor <= VARDIFF_MOST_UP);
        difficulty *= factor;
        *changes += factor != 1;
    }
    return difficulty;
}

TEST(it_converges_from_both_sides)
{
    unsigned changes;
    assert_in_range((uint64_t)simulate(1, 1e4, 1200, false, &changes), 70000, 140000);
    assert_in_range((uint64_t)simulate(1e7, 1e4, 3600, false, &changes), 70000, 140000);
}

TEST(it_leaves_a_right_difficulty_alone)
{
    unsigned changes;
    simulate(1e5, 1e4, 7200, false, &changes);
    assert_int_equal(changes, 0);
}

TEST(it_falls_without_any_share)
{
    unsigned changes;
    assert_int_equal(simulate(1024, 0, 90, false, &changes), 256);
}

TEST(overload_raises_it_and_never_lowers_it)
{
    unsigned changes;
    assert_true(simulate(1e5, 1e4, 600, true, &changes) > 3e5);
    assert_int_equal(simulate(1024, 0, 3600, true, &changes), 1024);
}

/* The rule in whole numbers, which need no square root. It must hold at any scale of difficulty. */
TEST(it_moves_only_for_more_than_two_deviations_and_toward_the_pace)
{
    for (int round = 0; round < 20000; round++) {
        int64_t expected = 1 + (int64_t)(seeded_number() % 100),
                seen = (int64_t)(seeded_number() % (u64)(expected * (1 + round % 9))),
                excess = seen - expected;
        bool overloaded = round % 2, is_luck = excess * excess <= 4 * expected;
        double difficulty = ldexp(1 + (double)(seeded_number() % 1000), round % 114 - 60);
        struct vardiff vardiff = {.work = (double)seen * difficulty};
        double now = (double)expected * SHARE_SECONDS * (overloaded ? 4 : 1);
        double factor = vardiff_review(&vardiff, difficulty, SHARE_SECONDS, now, overloaded);
        if (is_luck || (excess > 0 ? seen < 8 : overloaded))
            assert_true(factor == 1);
        else if (seen >= 4 * expected || 2 * seen <= expected)
            assert_true(factor == (excess > 0 ? VARDIFF_MOST_UP : VARDIFF_MOST_DOWN));
        else
            assert_int_equal(llround(factor * (double)expected), seen);
    }
}

RUN_TESTS(cmocka_unit_test(it_converges_from_both_sides),
          cmocka_unit_test(it_leaves_a_right_difficulty_alone),
          cmocka_unit_test(it_falls_without_any_share),
          cmocka_unit_test(overload_raises_it_and_never_lowers_it),
          cmocka_unit_test(it_moves_only_for_more_than_two_deviations_and_toward_the_pace))
