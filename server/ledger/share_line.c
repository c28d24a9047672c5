#include "server/ledger/share_line.h"

static void add_word(struct buffer *line, const char *word)
{
    buffer_add(line, " ", 1);
    buffer_add_text(line, word);
}

static void add_hex_word(struct buffer *line, struct span bytes)
{
    add_word(line, bytes.size ? "" : "-");
    buffer_add_hex(line, bytes.data, bytes.size);
}

void share_line_add(struct buffer *line, const struct record_reader *records, const char *miner,
                    const char *worker, unsigned node)
{
    const struct share_record *share = &records->share;
    buffer_add_decimal(line, share->unix_milliseconds);
    add_word(line, verdict_name(share->verdict));
    add_word(line, miner);
    add_word(line, worker);
    if (share->has_job) {
        add_word(line, "");
        work_format(line, records->job.difficulty);
        add_word(line, "");
        buffer_add_decimal(line, records->job.height);
        add_hex_word(line, records->job.id);
    } else {
        add_word(line, "- - -");
    }
    add_hex_word(line, share->nonce);
    add_word(line, "");
    buffer_add_decimal(line, node);
}
