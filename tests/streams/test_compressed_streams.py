"""A compressed input is read to its very end, or refused."""

import bz2
import gzip
import lzma
import os
import threading
from contextlib import suppress

import pytest

import sparsel
from sparsel.runtime.job import Job
from sparsel.streams import outputs
from sparsel.streams.compression import COMPRESSIONS, zstd_module
from sparsel.streams.inputs import open_input

zstd = zstd_module()
CHECKSUM = {zstd.CompressionParameter.checksum_flag: 1}
PACK = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: zstd.compress(data, options=CHECKSUM),
}
SKIPPABLE = b"\x2a\x4d\x18\x04\0\0\0skip"
codecs = pytest.mark.parametrize("codec", COMPRESSIONS)


@pytest.fixture(params=["file", "pipe"])
def values_of(request, tmp_path):
    path = tmp_path / "a.tns"

    def feed(data):
        with suppress(BrokenPipeError):
            path.write_bytes(data)

    def read(data):
        path.unlink(missing_ok=True)
        if request.param == "pipe":
            os.mkfifo(path)
            threading.Thread(target=feed, args=(data,), daemon=True).start()
        else:
            feed(data)
        return sparsel.read(path).values.tolist()

    return read


@codecs
@pytest.mark.parametrize("padding", [0, 1, 4, 300_000])
def test_every_member_is_read(codec, padding, values_of):
    members = [PACK[codec](text) for text in (b"1 1 1\n2 2", b"", b" 2\n", b"3 3 3\n")]
    assert values_of(b"".join(member + bytes(padding) for member in members)) == [1, 2, 3]


@codecs
def test_whatever_else_follows_a_member_is_refused(codec, values_of):
    first, second = PACK[codec](b"1 1 1\n"), PACK[codec](b"2 2 2\n")
    flipped = [second[:at] + bytes([second[at] ^ 0x55]) + second[at + 1 :] for at in (0, 2, 15)]
    cut = [second[:length] for length in (1, 2, 7, len(second) - 1)]
    other = PACK["xz" if codec == "gz" else "gz"](b"2 2 2\n")
    for tail in (b"x", b"2 2 2\n", bytes(9) + b"x", other, *flipped, *cut):
        with pytest.raises(sparsel.DataError, match=f"a.tns: the {codec} stream is (corr|trunc)"):
            values_of(first + tail)


@pytest.mark.parametrize("mark", [b"\x50", b"\x5f"])
def test_skippable_frames_mean_zstd(mark, values_of):
    frames = [mark + SKIPPABLE + PACK["zst"](text) for text in (b"1 1 1\n", b"2 2 2\n")]
    assert values_of(b"".join(frames) + mark + SKIPPABLE) == [1, 2]


@codecs
@pytest.mark.parametrize("inner", COMPRESSIONS)
def test_compressing_twice_is_named(codec, inner, values_of):
    with pytest.raises(sparsel.DataError, match=f"twice: its {codec} stream holds a {inner} "):
        values_of(PACK[codec](PACK[inner](b"1 1 1\n")))


def with_window(kind, data):
    if kind == "xz":
        lzma2 = {"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 2**25}
        return lzma.compress(data, filters=[{"id": lzma.FILTER_DELTA, "dist": 1}, lzma2])
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 25})
    if kind == "sized zst":
        return packer.compress(data, packer.FLUSH_FRAME)
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize(("kind", "needs"), [("xz", 32), ("zst", 32), ("sized zst", 20)])
def test_a_window_beyond_the_budget_is_refused_once_it_is_used(kind, needs, tmp_path):
    path = tmp_path / "a"

    def read(memory):
        with sparsel.resources(memory=memory), Job() as job, open_input(str(path), job) as file:
            return file.stream.read()

    path.write_bytes(with_window(kind, b"short"))
    assert read("8M") == b"short"
    path.write_bytes(with_window(kind, bytes(20 * 2**20)))
    assert read("200M") == bytes(20 * 2**20)
    with pytest.raises(sparsel.ResourceError, match=rf"window .* needs {needs}(\.0)? MiB"):
        read("8M")


@codecs
def test_compressors_keep_to_the_budget_and_change_no_byte(codec, tmp_path, monkeypatch):
    compress, threads, path = outputs.compress, set(), tmp_path / f"a.{codec}"

    def noted(*arguments):
        threads.add(threading.get_ident())
        return compress(*arguments)

    def written(**resources):
        threads.clear()
        with sparsel.resources(**resources), Job() as job:
            output = outputs.open_output(str(path), job)
            output.write(b"".join(b"%d\n" % number for number in range(10_000)))
            output.finish()
            output.commit()
        return path.read_bytes()

    monkeypatch.setattr(outputs, "compress", noted)
    monkeypatch.setattr(outputs, "_MEMBER_BYTES", 1000)
    results = [written(threads=1), written(threads=32, memory="200M")]
    if codec == "gz":  # ISA-L now and then picks another match for the same input.
        results = [(data.count(data[:10]), gzip.decompress(data)) for data in results]
    assert results[0] == results[1]
    assert len(threads - {threading.get_ident()}) <= 10
