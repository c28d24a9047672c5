/* The header algorithms' vectors, as bare headers and as whole shares, through each engine. */
#include "hashcore/host.h"
#include "hashcore/primitives/sha256.h"
#include "proto/v1_stratum.h"
#include "proto/wide_target.h"
#include "tests/unit/engines.h"

enum { CASES_MAX = 64, LONG_BATCH = 1201, RANDOM_JOBS = 150 };

struct header_case {
    struct hash_item item;
    u8 header[HEADER_BYTES], answer[HASH_BYTES];
    struct header_work *work;
    struct header_share share;
};

static struct header_case cases[RANDOM_JOBS], batch[LONG_BATCH];

static u32 word_at(const json_t *array, size_t index)
{
    u32 word;
    assert_true(v1_read_word(json_array_get(array, index), &word));
    return word;
}

static void load_share(struct header_case *test, const json_t *vector)
{
    const json_t *notify = json_object_get(vector, "notify"),
                 *submit = json_object_get(vector, "submit"), *branch;
    struct buffer extranonce = {0}, coinbase = {0}, branches = {0}, wire = {0};
    assert_true(json_add_hex(&extranonce, json_object_get(vector, "extranonce1")));
    assert_true(json_add_hex(&extranonce, json_array_get(submit, 2)));
    assert_true(json_add_hex(&coinbase, json_array_get(notify, 2)));
    u32 offset = (u32)coinbase.size;
    buffer_add_zeros(&coinbase, extranonce.size);
    assert_true(json_add_hex(&coinbase, json_array_get(notify, 3)));
    size_t i;
    json_array_foreach (json_array_get(notify, 4), i, branch)
        assert_true(json_add_hex(&branches, branch));
    u8 previous[HASH_BYTES];
    assert_true(json_add_hex(&wire, json_array_get(notify, 1)));
    v1_swap_previous(previous, (u8 *)wire.data);
    test->work = must_have(header_work_new(&(struct header_parts){
        (u8 *)coinbase.data, (u32)coinbase.size, offset, (u32)extranonce.size, (u8 *)branches.data,
        (u32)branches.size / HASH_BYTES, previous, word_at(notify, 6)}));
    test->share = header_share_make(test->work, (u8 *)extranonce.data, word_at(notify, 5),
                                    word_at(submit, 3), word_at(submit, 4));
    buffer_free(&extranonce);
    buffer_free(&coinbase);
    buffer_free(&branches);
    buffer_free(&wire);
}

static size_t load_cases(const struct algo *algo)
{
    json_t *vectors = load_vectors(algo->name), *shares = load_vectors("stratum-v1-shares"),
           *vector;
    json_array_extend(vectors, shares);
    size_t count = 0, i;
    json_array_foreach (vectors, i, vector) {
        if (algo_find(json_text_member(vector, "algo")) != algo)
            continue;
        assert_true(count < CASES_MAX);
        struct header_case *test = &cases[count++];
        *test = (struct header_case){0};
        vector_bytes(vector, "hash", test->answer, HASH_BYTES);
        if (json_object_get(vector, "notify"))
            load_share(test, vector);
        else
            vector_bytes(vector, "input", test->header, HEADER_BYTES);
    }
    assert_true(cases[count - 1].work && !cases[0].work);
    json_decref(shares);
    json_decref(vectors);
    return count;
}

/* Goes round the cases from the last, with targets one below, on and one above the hash's word.
 * With no engine, the portable code hashes them. */
static void run_batch(struct engine *engine, const struct algo *algo, size_t case_count,
                      size_t size)
{
    struct queue items = {0};
    for (size_t i = 0; i < size; i++) {
        struct header_case *test = &batch[i];
        *test = cases[case_count - 1 - i / 2 % case_count]; /* in pairs, which SHA-NI interleaves */
        test->item = (struct hash_item){.algo = algo,
                                        .input = test->header,
                                        .length = HEADER_BYTES,
                                        .work = test->work,
                                        .share = &test->share,
                                        .target = load64_le(test->answer + 24) + i % 3 - 1};
        queue_push(&items, &test->item.link);
    }
    if (engine)
        run_items(engine, &items);
    else
        header_portable(&items);
    for (size_t i = 0; i < size; i++) {
        assert_memory_equal(batch[i].item.hash, batch[i].answer, HASH_BYTES);
        assert_int_equal(batch[i].item.meets_target, i % 3 > 0);
    }
}

static void free_cases(size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(cases[i].work);
}

static void reference_sha256d(const u8 *message, u32 length, u8 hash[HASH_BYTES])
{
    sha256(message, length, hash);
    sha256(hash, HASH_BYTES, hash);
}

/* Every alignment of the extranonce, every length of coinbase around a block's end, and more jobs
 * than a device keeps at once. The answers come from plain SHA-256 of the whole bytes. */
static void make_random_jobs(void)
{
    for (u32 n = 0; n < RANDOM_JOBS; n++) {
        u8 coinbase[400], noise[HASH_BYTES * 4], pair[2 * HASH_BYTES], *header = cases[n].header;
        u32 size = 1 + n % EXTRANONCE_MAX, length = n + size + n * 7 % 131, branches = n % 4;
        for (u32 i = 0; i < sizeof coinbase; i++)
            noise[i % sizeof noise] = coinbase[i] = (u8)(i * i * 31 + n);
        memset(coinbase + n, 0, size);
        cases[n].work = must_have(header_work_new(
            &(struct header_parts){coinbase, length, n, size, noise, branches, noise + 1, 3}));
        cases[n].share = header_share_make(cases[n].work, noise + 2, 1, 2, 4);
        memcpy(coinbase + n, noise + 2, size);
        reference_sha256d(coinbase, length, pair);
        for (u32 i = 0; i < branches; i++) {
            memcpy(pair + HASH_BYTES, noise + HASH_BYTES * i, HASH_BYTES);
            reference_sha256d(pair, sizeof pair, pair);
        }
        store_le(header, 1, 4);
        memcpy(header + V1_PREVIOUS, noise + 1, HASH_BYTES);
        memcpy(header + V1_PREVIOUS + HASH_BYTES, pair, HASH_BYTES);
        store_words32_le(header + V1_TIME, (u32[]){2, 3, 4}, 3);
        reference_sha256d(header, HEADER_BYTES, cases[n].answer);
    }
}

static void exercise(struct engine *engine)
{
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++) {
        if (algo->family != FAMILY_HEADER)
            continue;
        if (engine)
            prepare_or_fail(engine, algo);
        size_t count = load_cases(algo);
        run_batch(engine, algo, count, 1);
        run_batch(engine, algo, count, 7);
        run_batch(engine, algo, count, LONG_BATCH);
        free_cases(count);
    }
    make_random_jobs();
    run_batch(engine, algo_find("sha256d"), RANDOM_JOBS, LONG_BATCH);
    free_cases(RANDOM_JOBS);
}

TEST(every_engine_gets_hashes_and_targets_right)
{
    for_every_engine(8 << 20, exercise);
}

TEST(the_portable_code_does_too)
{
    exercise(NULL);
}

static void expect_target(const char *difficulty, u32 multiplier, const char *big_endian)
{
    struct work parsed;
    u8 target[HASH_BYTES];
    struct buffer text = {0};
    work_parse(&parsed, difficulty);
    v1_target(target, parsed, multiplier);
    for (size_t i = HASH_BYTES; i-- > 0;)
        buffer_add_hex(&text, target + i, 1);
    assert_buffer_is(&text, big_endian);
}

/* The expected values are from Python's integers. */
TEST(targets_are_exact)
{
    expect_target("1", 1, "00000000ffff0000000000000000000000000000000000000000000000000000");
    expect_target("0.001", 1, "000003e7fc180000000000000000000000000000000000000000000000000000");
    expect_target("3", 65536, "0000555500000000000000000000000000000000000000000000000000000000");
    expect_target("0.37", 128, "00000159f0cf914c1bacf914c1bacf914c1bacf914c1bacf914c1bacf914c1ba");
    expect_target("1234567.891", 256,
                  "00000000000d96ded61a27c10028cb78630f200c202fce015f5558158d786b36");
    expect_target("18446744073709551615", 1,
                  "000000000000000000000000ffff000000000000ffff000000000000ffff0000");
    expect_target("0.00000000023283", 1,
                  "ffff2e612b7ba99401738c497dd6e66fb04ea3255f5c64685dadbbfbe8e90257");
    expect_target("0.00000000023282", 1,
                  "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff");
    expect_target("1e-18", 65536,
                  "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff");
}

TEST(a_tie_on_the_top_word_is_settled_on_all_256_bits)
{
    u8 target[HASH_BYTES], hash[HASH_BYTES];
    memset(target, 0x80, sizeof target);
    assert_true(meets_wide_target(target, target));
    for (size_t at = 0; at < HASH_BYTES; at++) {
        memcpy(hash, target, sizeof hash);
        memset(hash, 0xff, at);
        hash[at] = 0x7f;
        assert_true(meets_wide_target(hash, target));
        memset(hash, 0, at);
        hash[at] = 0x81;
        assert_false(meets_wide_target(hash, target));
    }
}

RUN_TESTS(cmocka_unit_test(every_engine_gets_hashes_and_targets_right),
          cmocka_unit_test(the_portable_code_does_too), cmocka_unit_test(targets_are_exact),
          cmocka_unit_test(a_tie_on_the_top_word_is_settled_on_all_256_bits))
