#include "server/jobs/job_book.h"

#include "tests/unit/support.h"

static u64 add(struct job_book *book, u64 read, u64 arrived)
{
    static struct block block = {.holders = 1};
    job_book_add(book, job_new(&block, (struct work){.whole = 1}, 0),
                 (struct input_marks){read, arrived});
    return book->newest->id;
}

static enum verdict judge(const struct job_book *book, u64 id, u64 arrival)
{
    struct job *job;
    return job_book_find(book, id, arrival, &job);
}

TEST(a_share_is_judged_by_the_tip_when_it_arrived)
{
    struct job_book book = {.first_id = 7, .next_id = 7};
    u64 first = add(&book, 0, 0);
    job_book_expire(&book, (struct input_marks){100, 500});
    u64 second = add(&book, 100, 500);
    job_book_expire(&book, (struct input_marks){200, 900});
    assert_int_equal(judge(&book, first, 499), VERDICT_ACCEPTED);
    assert_int_equal(judge(&book, first, 500), VERDICT_STALE);
    assert_int_equal(judge(&book, second, 899), VERDICT_ACCEPTED);
    assert_int_equal(judge(&book, second, 900), VERDICT_STALE);
    job_book_expire(&book, (struct input_marks){900, 900});
    assert_null(book.newest);
    assert_int_equal(judge(&book, first, 900), VERDICT_STALE);
    assert_int_equal(judge(&book, first - 1, 900), VERDICT_UNKNOWN_JOB);
    assert_int_equal(judge(&book, second + 1, 900), VERDICT_UNKNOWN_JOB);
}

TEST(a_job_dropped_while_its_shares_waited_is_our_fault)
{
    struct job_book book = {.first_id = 1, .next_id = 1};
    for (int i = 0; i < JOBS_KEPT; i++)
        add(&book, 100, 500);
    assert_int_equal(judge(&book, 1, 100), VERDICT_ACCEPTED);
    add(&book, 100, 500);
    assert_int_equal(judge(&book, 1, 100), VERDICT_BUSY);
    assert_int_equal(judge(&book, 1, 500), VERDICT_STALE);
    job_book_free(&book);
}

TEST(a_full_set_retires_its_job_and_forgets_nothing)
{
    struct job_book book = {.first_id = 1, .next_id = 1};
    u64 id = add(&book, 0, 0);
    struct key_set *set = &book.newest->keys;
    for (u32 nonce = 0; nonce < 2 * JOB_SHARES_TO_RETIRE; nonce++) {
        assert_int_equal(judge(&book, id, 0), VERDICT_ACCEPTED);
        assert_false(key_set_has(set, (u8 *)&nonce, 4));
        key_set_hold(set, (u8 *)&nonce, 4);
        if (nonce % 3 == 0)
            key_set_release(set, (u8 *)&nonce, 4);
    }
    assert_int_equal(judge(&book, id, 0), VERDICT_STALE);
    for (u32 nonce = 0; nonce < 2 * JOB_SHARES_TO_RETIRE; nonce++)
        assert_int_equal(key_set_has(set, (u8 *)&nonce, 4), nonce % 3 != 0);
    job_book_free(&book);
}

TEST(busy_jobs_are_dropped_sooner)
{
    struct job_book book = {.first_id = 1, .next_id = 1};
    for (int i = 0; i < 5; i++) {
        add(&book, 0, 0);
        book.newest->keys.used = JOB_SHARES_TO_RETIRE;
    }
    assert_int_equal(judge(&book, 1, 0), VERDICT_STALE);
    assert_int_equal(judge(&book, 2, 0), VERDICT_ACCEPTED);
    job_book_free(&book);
}

RUN_TESTS(cmocka_unit_test(busy_jobs_are_dropped_sooner),
          cmocka_unit_test(a_share_is_judged_by_the_tip_when_it_arrived),
          cmocka_unit_test(a_job_dropped_while_its_shares_waited_is_our_fault),
          cmocka_unit_test(a_full_set_retires_its_job_and_forgets_nothing))
