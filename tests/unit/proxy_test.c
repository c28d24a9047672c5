#include "proto/proxy.h"

#include "server/base/network.h"
#include "tests/unit/support.h"

#include <arpa/inet.h>

#define BINARY "\r\n\r\n\0\r\nQUIT\n"
#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

static void expect_client(const uint8_t *bytes, size_t size, const char *client)
{
    struct proxy_header header;
    for (size_t part = 0; part < size; part++)
        assert_int_equal(proxy_read(&header, bytes, part), PROXY_NEEDS_MORE);
    assert_int_equal(proxy_read(&header, bytes, size + 1), PROXY_READ);
    assert_int_equal(header.size, size);
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(header.family, header.address, host, sizeof host);
    struct buffer text = {0};
    buffer_printf(&text, "%s %u", host, header.port);
    assert_buffer_is(&text, client);
}

TEST(each_kind_of_header_is_read_in_any_pieces)
{
    expect_client(BYTES("PROXY TCP4 192.0.2.1 10.0.0.1 65535 3333\r\n"), "192.0.2.1 65535");
    expect_client(BYTES("PROXY TCP6 2001:db8::1 ::1 7 3333\r\n"), "2001:db8::1 7");
    expect_client(BYTES("PROXY UNKNOWN\r\n"), " 0");
    expect_client(BYTES("PROXY UNKNOWN a b c d e f\r\n"), " 0");
    expect_client(BYTES(BINARY "\x21\x11\0\x0f\xc0\0\2\1\12\0\0\1\1\2\15\5\4\0\0"),
                  "192.0.2.1 258");
    expect_client(BYTES(BINARY "\x21\x21\0\x24\x20\1\0\0\0\0\0\0\0\0\0\0\0\0\0\2"
                               "0123456789abcdef\0\7\15\5"),
                  "2001::2 7");
    expect_client(BYTES(BINARY "\x20\x11\0\0"), " 0");
}

static void expect_bad(const uint8_t *bytes, size_t size)
{
    assert_int_equal(proxy_read(&(struct proxy_header){0}, bytes, size), PROXY_BAD);
}

TEST(anything_else_is_refused)
{
    expect_bad(BYTES("{"));
    expect_bad(BYTES("PROXY \n"));
    expect_bad(BYTES("PROXY \r\n"));
    expect_bad(BYTES("PROXY TCP4 192.0.2.1 10.0.0.1 1 2\n"));
    expect_bad(BYTES("PROXY TCP4 192.0.2.1 10.0.0.1 1\r\n"));
    expect_bad(BYTES("PROXY TCP4 192.0.2.1 10.0.0.1 1 2 3\r\n"));
    expect_bad(BYTES("PROXY TCP4 192.0.2.1 10.0.0.1 65536 2\r\n"));
    expect_bad(BYTES("PROXY TCP4 192.0.2.1 10.0.0.1 1 2\0\r\n"));
    expect_bad(BYTES("PROXY TCP4 ::1 ::1 1 2\r\n"));
    expect_bad(BYTES("PROXY UDP4 192.0.2.1 10.0.0.1 1 2\r\n"));
    expect_bad(BYTES(BINARY "\x11\x11\0\x0c"));
    expect_bad(BYTES(BINARY "\x21\x11\0\x0b"));
    expect_bad(BYTES(BINARY "\x21\x11\xff\xff"));
    expect_bad(BYTES(BINARY "\x21\x41\0\0"));
    expect_bad(BYTES(BINARY "\x21\x13\0\0"));
    uint8_t endless[107] = "PROXY ";
    expect_bad(endless, sizeof endless);
}

static bool holds(const char *text, const char *address_text)
{
    struct network network;
    union address address;
    assert_true(network_parse(&network, text) && address_parse(&address, address_text));
    return networks_hold((struct networks){&network, 1}, host_of(&address));
}

TEST(a_network_holds_its_addresses_in_either_spelling)
{
    assert_true(holds("10.0.0.0/9", "10.127.255.255:1"));
    assert_false(holds("10.0.0.0/9", "10.128.0.0:1"));
    assert_true(holds("10.0.0.1", "[::ffff:10.0.0.1]:1"));
    assert_false(holds("10.0.0.1", "10.0.0.0:1"));
    assert_false(holds("0.0.0.0/0", "[::1]:1"));
    assert_true(holds("2001:db8::/33", "[2001:db8:7fff::1]:1"));
    assert_false(holds("2001:db8::/33", "[2001:db8:8000::]:1"));
}

RUN_TESTS(cmocka_unit_test(each_kind_of_header_is_read_in_any_pieces),
          cmocka_unit_test(anything_else_is_refused),
          cmocka_unit_test(a_network_holds_its_addresses_in_either_spelling))
