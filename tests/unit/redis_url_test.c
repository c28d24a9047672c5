#include "server/config/redis_url.h"

#include "tests/unit/support.h"

static void expect(const char *text, const char *expected)
{
    struct redis_url url;
    assert_null(redis_url_parse(&url, text));
    struct buffer seen = {0};
    buffer_printf(&seen, "%s|%s|%s|%u|%d", url.user, url.password, url.place.host, url.place.port,
                  (int)url.database);
    assert_buffer_is(&seen, expected);
}

TEST(every_form_is_read)
{
    expect("redis://db.example", "||db.example|6379|0");
    expect("redis://127.0.0.1:7000/", "||127.0.0.1|7000|0");
    expect("redis://:p%40ss@[::1]:7000/3", "|p@ss|::1|7000|3");
    expect("redis://secret@[::1]", "|secret|::1|6379|0");
    expect("redis://pool:a:b@c/d@host/15", "pool|a:b@c/d|host|6379|15");
    expect("unix:///run/a@b.sock", "||/run/a@b.sock|0|0");
    expect("unix://:secret@/run/redis.sock?db=2", "|secret|/run/redis.sock|0|2");
}

TEST(a_sentinel_group_is_read)
{
    struct redis_url url;
    assert_null(redis_url_parse(&url, "redis+sentinel://:secret@a,[::1]:7000/my%20pool/2"));
    struct buffer seen = {0};
    buffer_printf(&seen, "%s|%zu|%s|%u|%s|%u|%s|%d", url.password, url.sentinel_count,
                  url.sentinels[0].host, url.sentinels[0].port, url.sentinels[1].host,
                  url.sentinels[1].port, url.master, (int)url.database);
    assert_buffer_is(&seen, "secret|2|a|26379|::1|7000|my pool|2");
}

TEST(mistakes_are_refused)
{
    const char *texts[] = {"",
                           "host:6379",
                           "rediss://host",
                           "redis://",
                           "redis://host:0",
                           "redis://host:65536",
                           "redis://host/x",
                           "redis://host/-1",
                           "redis://[::1",
                           "redis://:100%@host",
                           "redis://:%00@host",
                           "redis+sentinel://a,b",
                           "redis+sentinel://a,,b/m",
                           "unix://redis.sock",
                           "unix:///s?x=1"};
    struct redis_url url;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_non_null(redis_url_parse(&url, texts[i]));
}

RUN_TESTS(cmocka_unit_test(a_sentinel_group_is_read), cmocka_unit_test(every_form_is_read),
          cmocka_unit_test(mistakes_are_refused))
