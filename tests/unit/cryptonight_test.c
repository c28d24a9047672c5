/* The same CryptoNight vectors and targets through each engine, and through each way of hashing on
 * a core. */
#include "hashcore/interleave.h"
#include "hashcore/probe.h"
#include "tests/unit/engines.h"

enum { SAMPLES_MAX = 64, FINALISERS = 4, DEVICE_SLOTS = 16 };

struct sample {
    struct probe probe;
    bool should_meet;
};

static struct sample samples[SAMPLES_MAX];

static void load_sample(struct sample *sample, const json_t *vector)
{
    struct probe *probe = &sample->probe;
    probe->item = (struct hash_item){.algo = algo_find(json_text_member(vector, "algo")),
                                     .input = probe->input,
                                     .target = UINT64_MAX};
    probe->item.length = vector_bytes(vector, "input", probe->input, sizeof probe->input);
    vector_bytes(vector, "hash", probe->answer, HASH_BYTES);
    sample->should_meet = true;
}

/* From the end of the file, where the lengths vary. */
static size_t load_samples(size_t most)
{
    json_t *vectors = load_vectors("cn-0");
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
    run_batch(engine, load_samples(1));
    run_batch(engine, load_samples(7));
    size_t all = load_samples(SAMPLES_MAX);
    assert_true(all > engine->load(engine, algos).width);
    run_batch(engine, all);
    run_batch(engine, load_target_cases());
}

TEST(every_engine_gets_hashes_and_targets_right)
{
    for_every_engine((u64)DEVICE_SLOTS * algos->cryptonight.memory, exercise);
}

static void hash_interleaved(cryptonight_function *hash, unsigned ways)
{
    struct queue items = {0};
    load_samples(ways);
    for (unsigned i = 0; i < ways; i++)
        queue_push(&items, &samples[i].probe.item.link);
    void *scratchpads = must_have(aligned_alloc(64, (size_t)ways * algos->cryptonight.memory));
    hash(&items, scratchpads);
    free(scratchpads);
    check_samples(ways);
}

TEST(every_interleaving_agrees)
{
    for (unsigned ways = 1; ways <= CN_MAX_WAYS; ways++)
        hash_interleaved(host_best().cryptonight, ways);
}

TEST(portable_aes_agrees)
{
    hash_interleaved(cryptonight_portable, 1);
    hash_interleaved(cryptonight_portable, CN_MAX_WAYS);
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
          cmocka_unit_test(the_tuner_finds_and_follows_the_best_interleaving))
