/* RandomX on the CPU engine, in light mode. A cache takes a second to build, so each test checks
 * several things with the few that it has. */
#include "hashcore/cpu_engine.h"
#include "hashcore/probe.h"
#include "hashcore/randomx/seeds.h"
#include "tests/unit/support.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { VECTORS = 16, EVENTS = SEED_DATASET_FREED + 1 };

static struct vector {
    struct hash_item item;
    u8 input[ALGO_MAX_INPUT], seed[HASH_BYTES], hash[HASH_BYTES];
} vectors[VECTORS];

/* The file has two seeds, one after the other. */
static struct vector *const under_a = vectors, *const under_b = vectors + VECTORS / 2;

static struct engine *engine;
static sem_t returned, told[EVENTS], may_build;
static atomic_size_t refusals, caches, most_caches;
static atomic_bool rounding_was_changed, builder_is_held;
static _Atomic u64 spare;

static void on_hashed(void *context, struct engine *from, struct queue *items)
{
    (void)context, (void)from;
    volatile double tiny = 0x1p-60;
    if (1 + tiny != 1 || 1 - tiny != 1)
        rounding_was_changed = true;
    while (queue_pop(items))
        sem_post(&returned);
}

static void on_failed(void *context, struct engine *from, struct queue *items, const char *reason)
{
    (void)reason;
    refusals += items->count;
    on_hashed(context, from, items);
}

static u64 spare_memory(void)
{
    if (builder_is_held)
        sem_wait(&may_build);
    return spare;
}

static void tell(enum seed_event event, const u8 seed[HASH_BYTES])
{
    (void)seed;
    if (event == SEED_CACHE_READY && ++caches > most_caches)
        most_caches = caches;
    caches -= event == SEED_CACHE_FREED;
    sem_post(&told[event]);
}

static void read_vectors(void)
{
    json_t *lines = load_vectors("rx-0");
    assert_int_equal(json_array_size(lines), VECTORS);
    for (size_t i = 0; i < VECTORS; i++) {
        struct vector *vector = &vectors[i];
        const json_t *line = json_array_get(lines, i);
        vector_bytes(line, "seed_hash", vector->seed, HASH_BYTES);
        vector_bytes(line, "hash", vector->hash, HASH_BYTES);
        vector->item = (struct hash_item){
            .algo = algo_find("rx/0"),
            .input = vector->input,
            .length = vector_bytes(line, "input", vector->input, sizeof vector->input),
            .seed = vector->seed,
            .target = load64_le(vector->hash + 24) - i % 2};
    }
    json_decref(lines);
}

static void open_engine(unsigned threads, bool datasets)
{
    read_vectors();
    sem_init(&returned, 0, 0);
    sem_init(&may_build, 0, 0);
    for (size_t i = 0; i < EVENTS; i++)
        sem_init(&told[i], 0, 0);
    refusals = caches = most_caches = 0;
    spare = UINT64_MAX;
    struct failure failure;
    engine =
        cpu_engine_open(threads, (struct engine_callbacks){on_hashed, on_failed, NULL}, &failure);
    assert_non_null(engine);
    cpu_engine_set_randomx(engine, (struct randomx_policy){datasets, spare_memory, tell});
}

static void submit(struct hash_item *item)
{
    struct queue alone = {0};
    memset(item->hash, 0, HASH_BYTES);
    queue_push(&alone, &item->link);
    engine->submit(engine, &alone);
}

static void await(sem_t *semaphore, size_t count)
{
    while (count--)
        sem_wait(semaphore);
}

static void expect_right(const struct vector *vector)
{
    assert_memory_equal(vector->item.hash, vector->hash, HASH_BYTES);
    assert_int_equal(vector->item.meets_target, (vector - vectors) % 2 == 0);
}

static void hash_and_check(struct vector *vector)
{
    submit(&vector->item);
    await(&returned, 1);
    expect_right(vector);
}

static void release_builder(void)
{
    builder_is_held = false;
    sem_post(&may_build);
}

TEST(unnamed_seeds_are_hashed_with_few_caches_and_hold_up_nothing_else)
{
    open_engine(2, false);
    builder_is_held = true;
    struct queue items = {0};
    for (size_t i = 0; i < VECTORS / 2; i++) {
        queue_push(&items, &under_a[i].item.link);
        queue_push(&items, &under_b[i].item.link);
    }
    struct hash_item third = under_a->item;
    third.seed = (u8[HASH_BYTES]){3};
    queue_push(&items, &third.link);
    engine->submit(engine, &items);

    struct probe other;
    probe_make(&other, algo_find("sha256d"), 0);
    submit(&other.item);
    await(&returned, 1);
    assert_true(probe_passed(&other));
    assert_int_equal(engine->load(engine, third.algo).pending, VECTORS + 1);

    release_builder();
    await(&returned, VECTORS + 1);
    for (size_t i = 0; i < VECTORS; i++)
        expect_right(&vectors[i]);
    assert_int_equal(refusals, 0);
    assert_memory_not_equal(third.hash, under_a->hash, HASH_BYTES);
    assert_int_equal(most_caches, STRAY_SEEDS_MAX);
    assert_false(rounding_was_changed);
    engine->close(engine);
}

TEST(a_seed_change_waits_for_no_cache_and_an_old_seed_is_freed)
{
    open_engine(1, false);
    assert_true(cpu_engine_keep_seeds(engine, 2, under_a->seed, under_b->seed));
    await(&told[SEED_CACHE_READY], 2);
    hash_and_check(under_b);

    builder_is_held = true;
    spare = 0;
    assert_true(cpu_engine_keep_seeds(engine, 2, under_b->seed, NULL));
    assert_true(cpu_engine_keep_seeds(engine, 2, under_b->seed, NULL));
    hash_and_check(under_b + 1);
    hash_and_check(under_a);
    cpu_engine_submit_urgent(engine, &under_a[1].item);
    await(&returned, 1);
    expect_right(under_a + 1);
    assert_int_equal(caches, 2);

    /* One owner moves on twice, while another still has the second seed. */
    assert_true(cpu_engine_keep_seeds(engine, 0, under_b->seed, NULL));
    assert_true(cpu_engine_keep_seeds(engine, 2, (u8[HASH_BYTES]){3}, NULL));
    assert_true(cpu_engine_keep_seeds(engine, 2, (u8[HASH_BYTES]){4}, NULL));
    await(&told[SEED_CACHE_FREED], 1);
    assert_int_equal(cpu_engine_seed_mode(engine, under_a->seed), SEED_ABSENT);
    hash_and_check(under_b + 2);
    release_builder();
    engine->close(engine);
}

/* Reserved huge pages are used whatever the ordinary memory, so they would spoil the test. */
static void skip_if_pages_are_reserved(void)
{
    randomx_cache *cache = rx_cache_new(under_a->seed, 0);
    if (cache) {
        randomx_release_cache(cache);
        print_message("not run: this machine has huge pages reserved\n");
        skip();
    }
}

TEST(without_memory_items_are_refused_and_with_little_they_are_hashed_in_light_mode)
{
    skip_if_pages_are_reserved();
    open_engine(1, true);
    spare = RX_CACHE_BYTES;
    submit(&under_a->item);
    await(&returned, 1);
    assert_int_equal(refusals, 1);
    assert_int_equal(engine->load(engine, under_a->item.algo).pending, 0);
    await(&told[SEED_CACHE_REFUSED], 1);

    spare = RX_DATASET_BYTES;
    assert_true(cpu_engine_keep_seeds(engine, 0, under_a->seed, NULL));
    await(&told[SEED_DATASET_REFUSED], 1);
    hash_and_check(under_a);
    assert_int_equal(cpu_engine_seed_mode(engine, under_a->seed), SEED_LIGHT);
    engine->close(engine);
}

TEST(a_run_of_items_is_hashed_in_one_pipeline)
{
    read_vectors();
    struct rx_tables tables = {.cache = rx_cache_new(under_b->seed, UINT64_MAX)};
    assert_non_null(tables.cache);
    struct rx_machine machine = {0};
    struct queue items = {0};
    for (size_t i = 0; i < VECTORS / 2; i++) {
        under_b[i].item.tables = &tables;
        queue_push(&items, &under_b[i].item.link);
    }
    assert_true(rx_machine_hash(&machine, &items));
    for (size_t i = 0; i < VECTORS / 2; i++)
        expect_right(under_b + i);
    rx_machine_free(&machine);
    randomx_release_cache(tables.cache);
}

RUN_TESTS(cmocka_unit_test(unnamed_seeds_are_hashed_with_few_caches_and_hold_up_nothing_else),
          cmocka_unit_test(a_seed_change_waits_for_no_cache_and_an_old_seed_is_freed),
          cmocka_unit_test(a_run_of_items_is_hashed_in_one_pipeline),
          cmocka_unit_test(
              without_memory_items_are_refused_and_with_little_they_are_hashed_in_light_mode))
