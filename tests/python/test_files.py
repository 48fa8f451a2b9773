import gzip
import shutil
import zipfile

import pytest
from stagecue import SparkContext, SparkFiles, TaskContext


def test_lines_are_the_same_for_every_split(sc, tmp_path):
    data = "\ufeffone\r\ntwo\rthré\n\nlast".encode()
    (path := tmp_path / "text").write_bytes(data)
    for partitions in range(1, len(data) + 1):
        assert sc.textFile(path, partitions).collect() == ["one", "two", "thré", "", "last"]
    assert sc.textFile(f"file://{path}", use_unicode=False).first() == b"one"


def test_folders_and_globs_skip_bookkeeping_files(sc, tmp_path, monkeypatch):
    (folder := tmp_path / "odd [name]").mkdir()
    for name in "a", "b", "_SUCCESS", ".hidden":
        (folder / name).write_text(name)
    monkeypatch.chdir(folder)
    for path in folder, "*", "a,b", "{a,b}":
        assert sc.textFile(path).collect() == ["a", "b"]
        assert sc.wholeTextFiles(path).values().collect() == ["a", "b"]
    assert sc.binaryFiles("a").collect() == [(f"file:{folder}/a", b"a")]
    for path, reason in (".hidden", "hidden"), ("z*", "matches no file"), ("c", "/c: "):
        for rdd in sc.textFile(path), sc.binaryFiles(path):
            with pytest.raises(OSError, match=reason):
                rdd.count()
    for path in "z*", "c":
        with pytest.raises(FileNotFoundError):
            sc.textFile(path).count()


def test_saved_text_appears_whole_and_never_overwrites(sc, tmp_path):
    out = tmp_path / "out"
    rdd = sc.parallelize([1, "é", b"raw", ("a", None), ""], 2)
    rdd.saveAsTextFile(out)
    assert sorted(p.name for p in out.iterdir()) == ["_SUCCESS", "part-00000", "part-00001"]
    assert sc.textFile(out).collect() == ["1", "é", "raw", "('a', None)", ""]
    with pytest.raises(FileExistsError):
        rdd.saveAsTextFile(out)
    with pytest.raises(ZeroDivisionError):
        sc.range(4).map(lambda x: 1 / (3 - x)).saveAsTextFile(tmp_path / "failed")
    assert [p.name for p in tmp_path.iterdir()] == ["out"]
    rdd.saveAsTextFile(tmp_path / "packed", "org.apache.hadoop.io.compress.GzipCodec")
    assert gzip.decompress((tmp_path / "packed/part-00000.gz").read_bytes()) == "1\né\n".encode()
    assert sc.textFile(tmp_path / "packed").count() == 5
    sc.emptyRDD().saveAsTextFile(tmp_path / "empty")
    assert [p.name for p in (tmp_path / "empty").iterdir()] == ["_SUCCESS"]


def test_a_worker_that_dies_while_saving_leaves_no_trace(sc, tmp_path):
    def die_once(number):
        if number == 2999 and TaskContext.get().attemptNumber() == 0:
            import os

            os._exit(1)
        return f"{number:0500}"

    sc.range(4000, numSlices=4).map(die_once).saveAsTextFile(tmp_path / "out")
    assert len([*tmp_path.rglob("*")]) == 6
    assert sc.textFile(tmp_path / "out").map(int).collect() == list(range(4000))


def test_pickle_files_come_back_and_damage_is_named(sc, tmp_path):
    records = [{"n": n, "text": "x" * n} for n in range(900)]
    sc.parallelize(records, 2).saveAsPickleFile(tmp_path / "out")
    for partitions in 1, 2, 7:
        assert sc.pickleFile(tmp_path / "out", partitions).collect() == records
    part = tmp_path / "out/part-00001"
    part.write_bytes(part.read_bytes()[:-1])
    with pytest.raises(ValueError, match="part-00001 is cut short"):
        sc.pickleFile(part).count()


def test_binary_records(sc, tmp_path):
    (path := tmp_path / "data").write_bytes(b"abcdef")
    assert sc.binaryRecords(path, 2).collect() == [b"ab", b"cd", b"ef"]
    with pytest.raises(ValueError, match="whole number of 4-byte records"):
        sc.binaryRecords(path, 4).collect()


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,512]"])
def test_added_files_reach_every_worker(start, tmp_path, master):
    sc = start(master)
    sc.range(4).count()
    (folder := tmp_path / "given").mkdir()
    (folder / "note.txt").write_text("note")
    (folder / "added_module.py").write_text("VALUE = 1")
    with zipfile.ZipFile(folder / "bundle.zip", "w") as bundle:
        bundle.writestr("added_package/__init__.py", "VALUE = 2")
    sc.addFile(folder / "note.txt")
    sc.addFile(folder, recursive=True)
    sc.addPyFile(folder / "added_module.py")
    sc.addPyFile(folder / "bundle.zip")
    sc.addArchive(f"{folder}/bundle.zip#unpacked")
    shutil.rmtree(folder)

    def look(_):
        import added_module
        import added_package

        texts = []
        for name in "note.txt", "given/note.txt", "unpacked/added_package/__init__.py":
            with open(SparkFiles.get(name)) as file:
                texts.append(file.read())
        return added_module.VALUE, added_package.VALUE, *texts

    found = {look(0), *sc.range(8, numSlices=8).map(look).collect()}
    assert found == {(1, 2, "note", "note", "VALUE = 2")}
    assert (len(sc.listFiles), len(sc.listArchives)) == (4, 1)


def test_a_name_stands_for_one_added_thing(start, tmp_path):
    sc = start()
    zipfile.ZipFile(bundle := tmp_path / "bundle.zip", "w").close()
    for add in sc.addFile, sc.addPyFile, sc.addFile:
        add(bundle)
    assert sc.listFiles == [f"file:{bundle}"]
    with pytest.raises(ValueError, match="was added as"):
        sc.addArchive(bundle)
    with pytest.raises(ValueError, match="no name for a file"):
        sc.addArchive(f"{bundle}#folder/")
    with pytest.raises(TypeError, match="list of paths"):
        SparkContext(pyFiles="module.py")


def test_a_url_with_two_slashes_is_not_taken_for_a_path(sc):
    with pytest.raises(ValueError, match="another host"):
        sc.textFile("file://data/text")


def test_a_pickle_file_of_the_first_release_still_opens(sc, tmp_path):
    frame = b"\0\0\0\0\0\0\0\x0c\x80\x05](K\x01\x8c\x02abe."
    (tmp_path / "part-00000").write_bytes(b"stagecue pickles 1\n" + 2 * frame)
    assert sc.pickleFile(tmp_path).collect() == [1, "ab"] * 2


@pytest.mark.parametrize("codec", ["GzipCodec", "BZip2Codec", "DefaultCodec"])
def test_what_any_codec_saved_is_read_back(sc, tmp_path, codec):
    sc.parallelize(["\ufeffé\r", "a\rb", "", "c\fd"], 1).saveAsTextFile(tmp_path / "out", codec)
    assert sc.textFile(tmp_path / "out").collect() == ["é", "a", "b", "", "c\fd"]
    assert sc.wholeTextFiles(tmp_path / "out").values().collect() == ["\ufeffé\r\na\rb\n\nc\fd\n"]


def test_an_empty_text_file_has_no_partition(sc, tmp_path):
    (tmp_path / "empty").touch()
    assert sc.textFile(tmp_path).glom().collect() == []
    (tmp_path / "full[1]").write_text("a\n")
    assert sc.textFile(tmp_path, 1).glom().collect() == [["a"]]
