#include "server/audit/counts.h"

#include <stdio.h>

/* The counters by number: a verdict's, and then these. */
enum { REJECTED = VERDICT_COUNT, WORK, COUNTERS };
enum { WHOLE_DIGITS_MAX = 36 }; /* so that sums of them fit in 128 bits */

struct counter_name {
    char text[32];
};

static struct counter_name name_of(unsigned counter)
{
    struct counter_name name;
    bool is_reason = counter != VERDICT_ACCEPTED && counter < VERDICT_COUNT;
    stpcpy(stpcpy(name.text, is_reason ? "rejected:" : ""), counter == WORK ? "work"
                                                            : counter == REJECTED
                                                                ? "rejected"
                                                                : verdict_name(counter));
    return name;
}

static struct work value_of(const struct counts *counts, unsigned counter)
{
    if (counter == WORK)
        return counts->work;
    return (struct work){.whole =
                             counter == REJECTED ? counts->rejected : counts->verdicts[counter]};
}

static void set_value(struct counts *counts, unsigned counter, struct work value)
{
    if (counter == WORK)
        counts->work = value;
    else
        *(counter == REJECTED ? &counts->rejected : &counts->verdicts[counter]) =
            value.whole > UINT64_MAX ? UINT64_MAX : (u64)value.whole;
}

static bool is_less(struct work a, struct work b)
{
    return a.whole != b.whole ? a.whole < b.whole : a.fraction < b.fraction;
}

void counts_add_share(struct counts *counts, const struct record_reader *records)
{
    counts->verdicts[records->share.verdict]++;
    if (records->share.verdict == VERDICT_ACCEPTED)
        work_add(&counts->work, records->job.difficulty);
    else
        counts->rejected++;
}

void counts_add(struct counts *sum, const struct counts *term)
{
    for (unsigned counter = 0; counter < COUNTERS; counter++) {
        struct work value = value_of(sum, counter);
        work_add(&value, value_of(term, counter));
        set_value(sum, counter, value);
    }
}

void counts_take_off(struct counts *counts, const struct counts *part)
{
    for (unsigned counter = 0; counter < COUNTERS; counter++) {
        struct work from = value_of(counts, counter), off = value_of(part, counter);
        bool borrows = from.fraction < off.fraction;
        struct work left = {from.whole - off.whole - borrows,
                            from.fraction + borrows * WORK_ONE - off.fraction};
        set_value(counts, counter, is_less(from, off) ? (struct work){0} : left);
    }
}

/* Not work_parse, which takes exponents and stops at 2^64. */
struct work amount_read(const char *text, const char *place, const char *name,
                        struct findings *findings)
{
    static const char digits[] = "0123456789";
    size_t whole = strspn(text, digits);
    const char *fraction = text + whole + (text[whole] == '.');
    size_t places = strspn(fraction, digits);
    struct work amount = {0};
    if (!whole || whole > WHOLE_DIGITS_MAX || places > WORK_FRACTION_DIGITS || fraction[places]) {
        findings_add(findings, "%s: %s is \"%.60s\", which Assay did not write", place, name, text);
        return amount;
    }
    for (size_t i = 0; i < whole; i++)
        amount.whole = amount.whole * 10 + (unsigned)(text[i] - '0');
    for (size_t i = 0; i < WORK_FRACTION_DIGITS; i++)
        amount.fraction = amount.fraction * 10 + (i < places ? (unsigned)(fraction[i] - '0') : 0);
    return amount;
}

struct counts counts_read(const json_t *object, const char *place, struct findings *findings)
{
    struct counts counts = {0};
    for (unsigned counter = 0; counter < COUNTERS; counter++) {
        struct counter_name name = name_of(counter);
        const char *text = json_string_value(json_object_get(object, name.text));
        if (!text)
            continue;
        struct work value = amount_read(text, place, name.text, findings);
        if (value.fraction && counter != WORK)
            findings_add(findings, "%s: %s is %s, which is not a count", place, name.text, text);
        set_value(&counts, counter, value);
    }
    return counts;
}

void amount_check(struct work stored, struct work least, struct work most, const char *place,
                  const char *name, const char *source, struct findings *findings)
{
    bool is_low = is_less(stored, least);
    if (!is_low && !is_less(most, stored))
        return;
    struct buffer text = {0};
    work_format(&text, stored);
    buffer_printf(&text, ", but by %s it is %s", source,
                  !is_less(least, most) ? ""
                  : is_low              ? "at least "
                                        : "at most ");
    work_format(&text, is_low ? least : most);
    findings_add(findings, "%s: %s is %.*s", place, name, (int)text.size, text.data);
    buffer_free(&text);
}

void counts_check(const struct counts *stored, const struct bounds *bounds, const char *place,
                  struct findings *findings)
{
    for (unsigned counter = 0; counter < COUNTERS; counter++)
        amount_check(value_of(stored, counter), value_of(&bounds->least, counter),
                     value_of(&bounds->most, counter), place, name_of(counter).text, bounds->source,
                     findings);
}
