"""Reads and rewrites journal segments, from the format in docs/storage.md."""
import ctypes
import struct

_xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
_xxh64.restype = ctypes.c_uint64
_xxh64.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]

WORKER, JOB, SHARE, BLOCK, SEEDED_JOB, FIND = range(1, 7)
# b for bytes and n for a number
FIELDS = {WORKER: "bbbb", JOB: "bbbnnnn", SHARE: "nnnbbb", BLOCK: "b", SEEDED_JOB: "bbbbnnnn",
          FIND: "bbbbbbbbnnnnn"}


def take_number(stream):
    number, shift = 0, 0
    for byte in stream:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            return number


def encode(value):
    if isinstance(value, bytes):
        return encode(len(value)) + value
    return bytes([value & 127 | 128]) + encode(value >> 7) if value > 127 else bytes([value])


def records_of(payload):
    """Each is a list: its type, then its fields."""
    stream, records = iter(payload), []
    while (kind := take_number(stream)) is not None:
        records.append([kind])
        for form in FIELDS[kind]:
            number = take_number(stream)
            records[-1].append(bytes(next(stream) for _ in range(number)) if form == "b"
                               else number)
    return records


class Segment:
    """`frames` holds the sequence, the one before, and the records of each."""

    def __init__(self, path):
        contents, at = path.read_bytes(), 32
        self.path, self.header, self.frames = path, contents[:32], []
        self.format, self.node, self.journal_id = struct.unpack_from("<IIQ", contents, 8)
        while at < len(contents):
            size, *sequences = struct.unpack_from("<IQQ", contents, at + 12)
            self.frames.append((*sequences, records_of(contents[at + 32:at + 32 + size])))
            at += 32 + size

    def records(self, kind):
        return [record for *_, records in self.frames for record in records if record[0] == kind]

    def save(self):
        """With sound checksums."""
        contents = self.header
        for *sequences, records in self.frames:
            payload = b"".join(encode(value) for record in records for value in record)
            checked = struct.pack("<IQQ", len(payload), *sequences) + payload
            checksum = _xxh64(checked, len(checked), self.journal_id)
            contents += b"FRAM" + struct.pack("<Q", checksum) + checked
        self.path.write_bytes(contents)
