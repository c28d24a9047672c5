/* Seeded random inputs must hash the same on the host and through each device's pipelines.
 * CryptoNight's scratchpads and loops are cut down, so that a simulator can run this too. The
 * environment can set one ALGO, another SEED, the number of INPUTS and a KERNEL_CACHE. */
#include "cl/header_layout.h"
#include "cl/pipeline.h"
#include "hashcore/host.h"
#include "tests/unit/rules.h"
#include "tests/unit/support.h"

#include <inttypes.h>
#include <unistd.h>

enum { SMALL_MEMORY = 512, FEW_ITERATIONS = 16, HEIGHTS = 3 };

struct sample {
    struct hash_item item;
    u8 input[ALGO_MAX_INPUT];
    struct header_share share;
};

static u64 noise;

static u64 setting(const char *name, u64 usual)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

static u32 draw(void)
{
    noise = noise * 6364136223846793005u + 1;
    return (u32)(noise >> 32);
}

static void make_sample(struct sample *sample, const struct algo *algo, u64 height, bool as_share)
{
    u32 least = algo_min_input(algo), lengths = algo_max_input(algo) - least + 1;
    for (size_t i = 0; i < sizeof sample->input; i++)
        sample->input[i] = (u8)draw();
    struct hash_item *item = &sample->item;
    /* A claim keeps away the known answers, which are for the whole of CryptoNight. */
    *item = (struct hash_item){.algo = algo, .input = sample->input, .claim = sample->input};
    item->length = least + draw() % lengths;
    item->height = height + draw() % HEIGHTS;
    item->target = load64_le(sample->input + HEADER_BYTES);
    if (as_share) {
        item->work = sample_work();
        item->share = &sample->share;
        sample->share = header_share_make(item->work, sample->input, load32_le(sample->input + 20),
                                          load32_le(sample->input + 24), draw());
    }
}

static void check_on_host(const struct hash_item *item)
{
    static _Alignas(64) u8 scratchpad[SMALL_MEMORY];
    struct hash_item again = *item;
    struct queue alone = {0};
    queue_push(&alone, &again.link);
    if (item->algo->family == FAMILY_HEADER)
        host_best().header(&alone);
    else
        host_best().cryptonight(&alone, scratchpad, (struct breather){0});
    assert_memory_equal(item->hash, again.hash, HASH_BYTES);
    assert_int_equal(item->meets_target, again.meets_target);
}

static void run_samples(struct pipeline *pipeline, struct sample *samples, size_t count)
{
    struct failure failure;
    struct queue done = {0};
    for (size_t i = 0; i < count; i++)
        queue_push(&pipeline->waiting, &samples[i].item.link);
    for (; done.count < count; usleep(50))
        if (!pipeline->advance(pipeline, &done, &failure))
            fail_msg("%s", failure.text);
}

static void compare(const struct device *device, const struct algo *algo)
{
    bool headers = algo->family == FAMILY_HEADER;
    size_t count = setting("INPUTS", 200);
    struct sample *samples = NEW_ARRAY(struct sample, count);
    u64 height = draw();
    for (size_t i = 0; i < count; i++)
        make_sample(&samples[i], algo, height, headers && i >= count / 2);

    struct workshop workshop;
    struct failure failure;
    struct gpu_options options = {.cache_directory = getenv("KERNEL_CACHE")};
    assert_true(workshop_open(&workshop, device, &options, &failure));
    /* With a buffer for each scratchpad, a simulator sees any step outside one. */
    workshop.arena.buffer_size = headers ? SCRYPT_PLACE_BYTES : SMALL_MEMORY;
    workshop.arena.buffer_limit = headers ? 1 : ARENA_BUFFERS;
    struct pipeline *pipeline =
        (headers ? header_pipeline_open : cryptonight_pipeline_open)(&workshop, algo, &failure);
    if (pipeline) {
        run_samples(pipeline, samples, count);
        pipeline->close(pipeline);
    } else {
        fail_msg("%s", failure.text);
    }
    workshop_close(&workshop);
    for (size_t i = 0; i < count; i++)
        check_on_host(&samples[i].item);
    free(samples);
}

static void compare_on_every_device(const struct algo *algo)
{
    const char *only = getenv("ALGO");
    if (only && strcmp(only, algo->name) != 0)
        return;
    struct device devices[MAX_DEVICES];
    size_t count = devices_list(devices);
    assert_true(count > 0);
    u64 seed = setting("SEED", 1);
    noise = seed;
    for (size_t i = 0; i < count; i++) {
        print_message("%s on %s from seed %" PRIu64 "\n", algo->name, devices[i].name, seed);
        /* Oclgrind divides exactly but does not say so. A device that does not will fail anyway. */
        devices[i].single_precision |= CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | CL_FP_DENORM;
        compare(&devices[i], algo);
    }
}

TEST(cryptonight_kernels_agree_with_the_host)
{
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++) {
        struct algo small = *algo;
        small.cryptonight.memory = SMALL_MEMORY;
        small.cryptonight.address_mask &= SMALL_MEMORY - 1;
        small.cryptonight.iterations = FEW_ITERATIONS;
        if (brings_new_rules(algo))
            compare_on_every_device(&small);
    }
}

TEST(header_kernels_agree_with_the_host)
{
    for (const struct algo *algo = algos; algo < algos + ALGO_COUNT; algo++)
        if (algo->family == FAMILY_HEADER)
            compare_on_every_device(algo);
}

RUN_TESTS(cmocka_unit_test(cryptonight_kernels_agree_with_the_host),
          cmocka_unit_test(header_kernels_agree_with_the_host))
