/* How tenants share a device's scratchpad memory. */
#include "cl/workshop.h"
#include "hashcore/algo.h"
#include "tests/unit/support.h"

enum { BUFFERS = 4, PLACES_MAX = 256, ROUNDS = 1000 };

/* It takes all that it can get, and gives back its oldest scratchpad each round. */
struct glutton {
    const struct algo *algo;
    struct arena_place places[PLACES_MAX];
    size_t taken, returned;
};

static struct workshop workshop;
static struct lane lane;

static void open_arena(unsigned buffers)
{
    struct device devices[MAX_DEVICES];
    struct failure failure;
    assert_true(devices_list(devices) > 0);
    devices->is_gpu = true; /* so that the number of cores does not limit it */
    lane = (struct lane){0};
    assert_true(workshop_open(&workshop, devices,
                              &(struct gpu_options){.memory = buffers * ARENA_GRAIN}, &failure) &&
                lane_open(&lane, workshop.context, devices, &failure));
}

static void close_arena(void)
{
    lane_close(&lane);
    workshop_close(&workshop);
}

static u64 bytes_held(const struct glutton *glutton)
{
    return (glutton->taken - glutton->returned) * glutton->algo->cryptonight.memory;
}

static void play_round(struct glutton *glutton)
{
    if (glutton->returned < glutton->taken)
        arena_give_back(&workshop.arena, glutton->places[glutton->returned++ % PLACES_MAX]);
    for (struct arena_place place;
         arena_take(&workshop.arena, &lane, workshop.patience, glutton->algo,
                    glutton->algo->cryptonight.memory, &place);)
        glutton->places[glutton->taken++ % PLACES_MAX] = place;
}

TEST(a_latecomer_gets_half_whatever_its_size)
{
    const char *const names[] = {"cn/2", "cn-heavy/0", "cn-pico"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct glutton first = {.algo = algo_find("cn/0")}, second = {.algo = algo_find(names[i])};
        open_arena(BUFFERS);
        play_round(&first);
        assert_int_equal(bytes_held(&first), BUFFERS * ARENA_GRAIN);
        for (unsigned round = 0; round < ROUNDS; round++) {
            play_round(&first);
            play_round(&second);
        }
        assert_int_equal(bytes_held(&first), BUFFERS * ARENA_GRAIN / 2);
        assert_int_equal(bytes_held(&second), BUFFERS * ARENA_GRAIN / 2);
        close_arena();
    }
}

TEST(three_tenants_take_turns_at_one_buffer)
{
    struct glutton gluttons[] = {{.algo = algo_find("cn/0")},
                                 {.algo = algo_find("cn-lite/0")},
                                 {.algo = algo_find("cn-heavy/0")}};
    open_arena(1);
    for (unsigned round = 0; round < ROUNDS; round++) {
        u64 total = 0;
        for (size_t i = 0; i < COUNT_OF(gluttons); i++)
            play_round(&gluttons[i]);
        for (size_t i = 0; i < COUNT_OF(gluttons); i++)
            total += bytes_held(&gluttons[i]);
        assert_true(total <= ARENA_GRAIN);
    }
    for (size_t i = 0; i < COUNT_OF(gluttons); i++)
        assert_true(gluttons[i].taken > ROUNDS / 20);
    close_arena();
}

TEST(a_buffer_that_is_renounced_is_free_again)
{
    struct glutton stayer = {.algo = algo_find("cn/0")}, leaver = {.algo = algo_find("cn/2")};
    open_arena(BUFFERS);
    play_round(&stayer);
    play_round(&leaver);
    for (unsigned round = 0; round < ROUNDS; round++)
        play_round(&stayer);
    assert_int_equal(bytes_held(&stayer), (BUFFERS - 1) * ARENA_GRAIN);
    arena_renounce(&workshop.arena, leaver.algo);
    play_round(&stayer);
    assert_int_equal(bytes_held(&stayer), BUFFERS * ARENA_GRAIN);
    close_arena();
}

RUN_TESTS(cmocka_unit_test(a_latecomer_gets_half_whatever_its_size),
          cmocka_unit_test(three_tenants_take_turns_at_one_buffer),
          cmocka_unit_test(a_buffer_that_is_renounced_is_free_again))
