#include "proto/fields.h"

#include "tests/unit/support.h"

TEST(a_number_of_any_length_comes_back)
{
    for (unsigned bits = 0; bits < 64; bits++) {
        const u64 values[] = {(u64)1 << bits, UINT64_MAX >> bits, ((u64)1 << bits) - 1};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            struct buffer bytes = {0};
            buffer_add_varint(&bytes, values[i]);
            struct fields fields = {span_of_buffer(&bytes), false};
            assert_int_equal(take_number(&fields), values[i]);
            assert_false(fields.broken || fields.rest.size);
            buffer_free(&bytes);
        }
    }
}

TEST(a_number_that_is_padded_cut_or_too_large_is_refused)
{
    static const struct span bad[] = {{"\x81", 2},
                                      {"\x81", 1},
                                      {"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", 10},
                                      {"\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11}};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct fields fields = {bad[i], false};
        assert_int_equal(take_number(&fields), 0);
        assert_true(fields.broken);
    }
}

RUN_TESTS(cmocka_unit_test(a_number_of_any_length_comes_back),
          cmocka_unit_test(a_number_that_is_padded_cut_or_too_large_is_refused))
