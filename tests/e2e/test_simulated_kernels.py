"""The kernels under Oclgrind, which reports races, stray accesses and divergent barriers."""
import os
import subprocess

import pytest

from harness import BUILD

pytestmark = pytest.mark.plain
# The other variants differ from one of these only in arithmetic.
VARIANTS = ["cn/0", "cn/2", "cn/r", "cn-heavy/tube", "cn/gpu"]
HEADERS = ["sha256d", "scrypt", "skein", "skein2", "whirlpoolx", "lyra2re", "lyra2rev2"]
ROOM_FOR_TABLE_COPIES = str(64 << 10)


def test_kernels_have_no_race_and_stay_in_bounds(tmp_path):
    log = tmp_path / "oclgrind.log"
    for algo in VARIANTS + HEADERS:
        # Three leave a work-group partly filled. Two are a header and a share.
        inputs = "3" if algo in VARIANTS else "2"
        done = subprocess.run(
            ["oclgrind", "--data-races", "--local-mem-size", ROOM_FOR_TABLE_COPIES, "--log", log,
             BUILD / "tests/kernels_test"], capture_output=True, text=True, timeout=600,
            env={**os.environ, "ALGO": algo, "INPUTS": inputs, "KERNEL_CACHE": str(tmp_path)})
        assert log.read_text() == ""
        assert done.returncode == 0 and f"{algo} on Oclgrind" in done.stdout, done.stderr
