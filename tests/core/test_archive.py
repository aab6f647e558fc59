"""Damaged archives."""

import io
import zipfile

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.io.archive import pack, unpack
from decisiongym.core.records import digest

RECORD = {"name": "walls", "weights": np.arange(5.0)}
HUGE_ARRAY = b"\x93NUMPY\x01\x00\x48\x00" + b"{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000000000,), }"


def test_no_flipped_bit_changes_a_record_or_escapes_as_another_error():
    clean = pack(RECORD)
    refused = 0
    for bit in range(8 * len(clean)):
        data = bytearray(clean)
        data[bit // 8] ^= 1 << bit % 8
        try:
            record = unpack(bytes(data), "a.zip")
        except dg.InputError:
            refused += 1
        else:
            assert record is None or digest(record) == digest(RECORD)
    assert refused > 4 * len(clean)


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ("[" * 100_000, "recursion"),
        ('{"seed": 1, "seed": 2}', "'seed' is given twice"),
        ('{"$array": "huge.npy"}', "allocate"),
        ('{"$array": []}', "list"),
    ],
    ids=["nested", "repeated key", "declared size", "no member"],
)
def test_a_malformed_record_is_refused_by_name(index, cause):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("record.json", index)
        archive.writestr("huge.npy", HUGE_ARRAY)
    with pytest.raises(dg.InputError, match=rf"a\.zip: damaged.*{cause}"):
        unpack(buffer.getvalue(), "a.zip")
