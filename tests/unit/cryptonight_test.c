/* The same CryptoNight vectors and targets through each engine, and through each way of hashing on
 * a core. */
#include "hashcore/cryptonight/arithmetic.h"
#include "hashcore/cryptonight/program.h"
#include "hashcore/interleave.h"
#include "hashcore/probe.h"
#include "tests/unit/engines.h"
#include "tests/unit/rules.h"

enum { SAMPLES_MAX = 64, FINALISERS = 4, DEVICE_SLOTS = 16 };

struct sample {
    struct probe probe;
    bool should_meet;
};

static struct sample samples[SAMPLES_MAX];

static void load_sample(struct sample *sample, const json_t *vector)
{
    struct probe *probe = &sample->probe;
    probe->item =
        (struct hash_item){.algo = algo_find(json_text_member(vector, "algo")),
                           .input = probe->input,
                           .height = (u64)json_integer_value(json_object_get(vector, "height")),
                           .target = UINT64_MAX};
    probe->item.length = vector_bytes(vector, "input", probe->input, sizeof probe->input);
    vector_bytes(vector, "hash", probe->answer, HASH_BYTES);
    sample->should_meet = true;
}

/* From the end of the file, where the lengths vary. */
static size_t load_samples(const struct algo *algo, size_t most)
{
    char name[32];
    snprintf(name, sizeof name, "%s", algo->name);
    char *slash = strchr(name, '/');
    if (slash)
        *slash = '-';
    json_t *vectors = load_vectors(name);
    size_t size = json_array_size(vectors), count = size < most ? size : most;
    for (size_t i = 0; i < count; i++)
        load_sample(&samples[i], json_array_get(vectors, size - 1 - i));
    json_decref(vectors);
    return count;
}

static size_t add_target_cases(size_t count, const json_t *vector)
{
    load_sample(&samples[count], vector);
    u64 word = load64_le(samples[count].probe.answer + 24), upper = word >> 32 << 32;
    assert_true(upper && upper < word && word < (upper | UINT32_MAX));
    const struct {
        u64 target;
        bool met;
    } cases[] = {
        {word - 1, false},
        {word, true},
        {word + 1, true},
        {upper, false},
        {upper | UINT32_MAX, true}, /* the upper halves tie */
        {UINT32_MAX, false},
        {word - upper, false},
        {0, false}, /* the upper half is zero */
        {upper - 1, false},
        {upper + UINT32_MAX + 1, true}, /* the lower half would mislead */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++, count++) {
        load_sample(&samples[count], vector);
        samples[count].probe.item.target = cases[i].target;
        samples[count].should_meet = cases[i].met;
    }
    return count;
}

static size_t load_target_cases(void)
{
    json_t *vectors = load_vectors("cn-0"), *by_finaliser = json_object(), *vector;
    const char *finaliser;
    size_t count = 0, i;
    json_array_foreach (vectors, i, vector)
        json_object_set(by_finaliser, json_text_member(vector, "finalizer"), vector);
    assert_int_equal(json_object_size(by_finaliser), FINALISERS);
    json_object_foreach (by_finaliser, finaliser, vector)
        count = add_target_cases(count, vector);
    json_decref(by_finaliser);
    json_decref(vectors);
    return count;
}

static void check_samples(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_memory_equal(samples[i].probe.item.hash, samples[i].probe.answer, HASH_BYTES);
        assert_int_equal(samples[i].probe.item.meets_target, samples[i].should_meet);
    }
}

static void run_batch(struct engine *engine, size_t count)
{
    struct queue items = {0};
    for (size_t i = 0; i < count; i++)
        queue_push(&items, &samples[i].probe.item.link);
    run_items(engine, &items);
    check_samples(count);
}

static void exercise(struct engine *engine)
{
    prepare_or_fail(engine, algos);
    run_batch(engine, load_samples(algos, 1));
    run_batch(engine, load_samples(algos, 7));
    size_t all = load_samples(algos, SAMPLES_MAX);
    assert_true(all > engine->load(engine, algos).width);
    run_batch(engine, all);
    run_batch(engine, load_target_cases());
}

TEST(every_engine_gets_hashes_and_targets_right)
{
    for_every_engine((u64)DEVICE_SLOTS * algos->cryptonight.memory, exercise);
}

static void hash_interleaved(cryptonight_function *hash, const struct algo *algo, unsigned ways)
{
    struct queue items = {0};
    assert_int_equal(load_samples(algo, ways), ways);
    for (unsigned i = 0; i < ways; i++)
        queue_push(&items, &samples[i].probe.item.link);
    void *scratchpads = must_have(aligned_alloc(64, (size_t)ways * algo->cryptonight.memory));
    hash(&items, scratchpads, (struct breather){0});
    free(scratchpads);
    check_samples(ways);
}

/* One more than host.c unrolls. */
static unsigned ways_to_try(struct cn_variant variant)
{
    if (variant.base == CN_BASE_R || variant.base == CN_BASE_GPU)
        return 2;
    return variant.base != CN_BASE_2 && !variant.tweaks ? CN_MAX_WAYS : 3;
}

TEST(every_interleaving_agrees)
{
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++)
        for (unsigned ways = 1; brings_new_rules(algo) && ways <= ways_to_try(algo->cryptonight);
             ways++)
            hash_interleaved(host_best().cryptonight, algo, ways);
}

TEST(portable_aes_agrees)
{
    hash_interleaved(cryptonight_portable, algos, CN_MAX_WAYS);
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++)
        if (brings_new_rules(algo))
            hash_interleaved(cryptonight_portable, algo, 1);
}

TEST(no_two_algorithms_share_a_name)
{
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++) {
        assert_ptr_equal(algo_find(algo->name), algo);
        for (size_t i = 0; i < COUNT_OF(algo->aliases) && algo->aliases[i]; i++)
            assert_ptr_equal(algo_find(algo->aliases[i]), algo);
    }
}

static void check_root(u64 n, u64 root)
{
    assert_int_equal(cn_root(n), root);
    assert_int_equal(cn_root_from_guess(n, cn_root_guess_single(n)), root);
}

/* Random hashes almost never land on a step, where a rounded guess is most likely wrong. */
TEST(roots_are_exact_on_both_sides_of_each_step)
{
    enum { STRIDE = 1777 };
    const u64 last = 3558067407;
    check_root(0, 0);
    check_root(UINT64_MAX, last);
    for (u64 root = 1; root <= last; root += root < STRIDE || root > last - STRIDE ? 1 : STRIDE) {
        u128 whole = ((u128)1 << 33) + root;
        u64 least = (u64)((whole * whole + 3) / 4 - ((u128)1 << 64));
        check_root(least - 1, root - 1);
        check_root(least, root);
    }
}

TEST(the_most_negative_dividend_over_minus_one_wraps)
{
    volatile i32 minus_one = -1;
    assert_int_equal(cn_signed_quotient((u64)INT64_MIN, minus_one), (u64)INT64_MIN);
    assert_int_equal(cn_signed_quotient(7, minus_one), (u64)-7);
    assert_int_equal(cn_signed_quotient((u64)-9, 5), (u64)-1);
}

TEST(programs_stay_within_their_registers_and_length)
{
    for (u64 i = 0; i < 2000; i++) {
        struct cn_program program;
        cn_program_for_height(&program, i % 2 ? i : UINT64_MAX - i);
        assert_in_range(program.length, 30, CN_PROGRAM_MAX);
        for (u32 at = 0; at < 2 * program.length; at++) {
            struct cn_instruction instruction = program.pairs[at / 2][at % 2];
            assert_in_range(instruction.target & ~CN_MARK, 0, CN_REGISTERS - 1);
            assert_in_range(instruction.source & ~CN_MARK, 0, CN_REGISTERS - 1);
        }
    }
}

static unsigned settle(struct interleave *tuner, unsigned ideal)
{
    for (unsigned i = 0; i < 20000; i++) {
        unsigned ways = interleave_choose(tuner, 100, 2);
        interleave_record(tuner, ways, (double)ways * (1 + abs((int)ways - (int)ideal)));
    }
    return interleave_best(tuner);
}

TEST(the_tuner_finds_and_follows_the_best_interleaving)
{
    struct interleave tuner = {0};
    assert_int_equal(settle(&tuner, 6), 6);
    assert_int_equal(settle(&tuner, 1), 1);
    assert_int_equal(settle(&tuner, CN_MAX_WAYS), CN_MAX_WAYS);
    for (unsigned available = 1; available <= CN_MAX_WAYS; available++)
        assert_in_range(interleave_choose(&tuner, available, 2), 1, available);
}

RUN_TESTS(cmocka_unit_test(every_engine_gets_hashes_and_targets_right),
          cmocka_unit_test(every_interleaving_agrees), cmocka_unit_test(portable_aes_agrees),
          cmocka_unit_test(no_two_algorithms_share_a_name),
          cmocka_unit_test(roots_are_exact_on_both_sides_of_each_step),
          cmocka_unit_test(the_most_negative_dividend_over_minus_one_wraps),
          cmocka_unit_test(programs_stay_within_their_registers_and_length),
          cmocka_unit_test(the_tuner_finds_and_follows_the_best_interleaving))
