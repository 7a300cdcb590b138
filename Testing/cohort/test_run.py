import csv
import io
import multiprocessing
import socket
import subprocess
import sys
import time

import psutil
import pytest
import SimpleITK as sitk

import LungNoduleSegLib as lns
from LungNoduleSegLib.cli import main
from LungNoduleSegLib.cohort import Settings, job, read_table, run, run_cohort, workers
from Testing.export import series
from Testing.io import scans

POINT = "-40,31,-102"
MIXTURE = Settings(method="mixture")
BATCH = ["batch", "cases.csv", "-o", "out", "--method", "mixture"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        sitk.WriteImage(scans.clean(), f"{name}.nrrd")
    return tmp_path


@pytest.fixture
def cases(folder):
    def write(*rows, heading="scan,x,y,z"):
        (folder / "cases.csv").write_text("\n".join([heading, *rows]), encoding="utf-8")
        return read_table("cases.csv")

    return write


@pytest.fixture
def results(folder):
    return lambda: list(csv.DictReader(io.StringIO((folder / "out/results.csv").read_text(encoding="utf-8-sig"))))


@pytest.fixture
def reads(monkeypatch):
    """Runs jobs in this process, which spares starting others, and lists the scans that they read."""
    names = []
    monkeypatch.setattr(run, "on_processes", lambda jobs, _: ((one, job.run_job(one)) for one in jobs))
    monkeypatch.setattr(job, "read_ct", lambda path, series: names.append(path.name) or lns.read_ct(path, series))
    return names


def test_bad_cases_are_recorded_and_the_rest_go_on(cases, results, folder, capfd):
    (folder / "broken.nii").write_text("no image")
    rows = ["a.nrrd,900,0,0", f"gone.nii,{POINT}", f"broken.nii,{POINT}", "a.nrrd,,,", "a.nrrd,1,x,3"]
    cases(f"a.nrrd,{POINT},=1+1/../..", *rows, f"b.nrrd,{POINT}", heading="scan,x,y,z,case")
    assert main([*BATCH, "--workers", "2"]) == 1
    first, *failed, last = results()
    for row, cause in zip(failed, ["outside the scan", "no file", "damaged", "No lungs", "not a number"], strict=True):
        assert row["status"] == "failed" and cause in row["error"] and not row["volume_mm3"]
    assert (first["case"], last["case"], last["status"]) == ("'=1+1/../..", "b", "ok")
    mask = sitk.ReadImage(folder / "out" / first["mask"])
    scans.assert_same_grid(mask, scans.clean())
    assert lns.measure(scans.clean(), mask).volume_mm3 == pytest.approx(float(first["volume_mm3"]))
    out, err = capfd.readouterr()
    assert out.startswith("2 done, 0 finished before, 5 failed") and err.count("lungnoduleseg: line") == 5


def test_each_scan_is_read_once_and_a_rerun_does_only_what_changed(cases, results, reads):
    rows = [f"a.nrrd,{POINT}", f"b.nrrd,{POINT}", "./a.nrrd,-41,30,-102"]
    assert run_cohort(cases(*rows), "out", MIXTURE).done == 3 and reads == ["a.nrrd", "b.nrrd"]
    before = results()
    assert main(BATCH) == 0 and len(reads) == 2 and results() == before

    summary = run_cohort(cases("b.nrrd,-39,31,-102", *rows), "out", MIXTURE)
    assert (summary.done, summary.skipped, reads[2:]) == (1, 3, ["b.nrrd"])
    sitk.WriteImage(scans.clean() + 50, "b.nrrd")
    summary = run_cohort(cases(*rows), "out", MIXTURE)
    assert (summary.done, summary.skipped) == (1, 2)
    assert float(results()[1]["max_hu"]) == float(before[1]["max_hu"]) + 50


def test_a_change_beside_the_named_file_is_noticed(cases, reads, folder):
    sitk.WriteImage(scans.clean(), "c.mhd")
    images = scans.slices()
    scans.save(folder / "dicom", images[:11])
    entries = cases(f"c.mhd,{POINT}", f"dicom/001.dcm,{POINT}")
    assert [run_cohort(entries, "dicom", MIXTURE).done for _ in range(2)] == [2, 0]
    (folder / "c.raw").write_bytes((sitk.GetArrayFromImage(scans.clean()) + 50).tobytes())
    for number, image in enumerate(images[11:]):
        image.save_as(folder / "dicom" / f"late{number}", enforce_file_format=True)
    assert run_cohort(entries, "dicom", MIXTURE).done == 2


def test_other_settings_are_not_taken_as_finished(cases, reads, monkeypatch):
    run_cohort(cases(f"a.nrrd,{POINT}"), "out", MIXTURE)
    monkeypatch.setattr("LungNoduleSegLib.cohort.settings.__version__", "99")
    assert run_cohort(cases(f"a.nrrd,{POINT}"), "out", MIXTURE).done == 1
    with pytest.raises(lns.InputError, match="no model"):
        run_cohort(cases(f"a.nrrd,{POINT}"), "out", Settings(model="absent"))


def test_files_changed_by_hand_are_kept(cases, results, reads, folder):
    entries = cases(f"a.nrrd,{POINT}")
    run_cohort(entries, "out", MIXTURE)
    (mask := folder / "out" / results()[0]["mask"]).write_text("corrected")
    assert main([*BATCH, "--export", "html"]) == 0
    assert mask.read_text() == "corrected" and len(list(folder.glob("out/masks/*.html"))) == 1
    (folder / "out/results.csv").write_text("annotated")
    with pytest.raises(lns.InputError, match="was edited"):
        run_cohort(entries, "out", MIXTURE)
    assert run_cohort(entries, "out", MIXTURE, overwrite=True).done == 1 and sitk.ReadImage(mask).GetSize()


def test_the_table_of_cases_is_never_replaced(cases, folder, capfd):
    cases(f"a.nrrd,{POINT}")
    (folder / "cases.csv").rename("results.csv")
    assert main(["batch", "results.csv", "-o", ".", "--overwrite", "--method", "mixture"]) == 2
    assert "one of the inputs" in capfd.readouterr().err


def test_every_export(cases, results, reads, folder):
    series.read(folder / "dicom")
    cases("dicom,40,-31,-102", "a.nrrd,40,-31,-102")
    assert main([*BATCH, "--space", "ras", "--export", "json", "--export", "html", "--export", "dicom"]) == 1
    endings = sorted("".join(path.suffixes) for path in (folder / "out/masks").iterdir())
    assert endings == [".html", ".json", ".nii.gz", ".seg.dcm", ".sr.dcm"]
    assert "not read from DICOM" in results()[1]["error"]
    assert not any(word in str(results()) for word in series.IDENTIFIERS)


def test_a_cancelled_run_leaves_a_true_table(cases, results, reads):
    with pytest.raises(lns.CancelledError):
        run_cohort(cases(f"a.nrrd,{POINT}", f"b.nrrd,{POINT}"), "out", MIXTURE, cancel=lambda: bool(reads))
    assert [row["status"] for row in results()] == ["ok", "failed"] and "stopped" in results()[1]["error"]


def test_a_killed_run_resumes(cases, results, folder, reads):
    for number in range(40):
        (folder / f"{number}.nrrd").hardlink_to("a.nrrd")
    entries = cases(*(f"{number}.nrrd,{POINT}" for number in range(40)))
    batch = psutil.Popen([sys.executable, "-m", "LungNoduleSegLib", *BATCH, "--workers", "1"], stderr=subprocess.PIPE)
    while len(list(folder.glob("out/masks/[!.]*"))) < 2:
        assert batch.poll() is None
        time.sleep(0.005)
    batch.kill()
    batch.communicate(timeout=120)  # The pipe closes only when the worker has gone too.
    finished = {path: path.stat().st_mtime_ns for path in folder.glob("out/masks/[!.]*")}

    summary = run_cohort(entries, "out", MIXTURE)
    assert summary.skipped == len(finished) < 40 and summary.done == len(reads) == 40 - len(finished)
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert len({row["volume_mm3"] for row in results()}) == 1 and len(list((folder / "out/masks").iterdir())) == 40


def test_a_worker_that_dies_takes_only_its_own_scan(cases, monkeypatch):
    others, wait = set(multiprocessing.active_children()), workers.wait

    def kill_the_first(*arguments, **keywords):
        monkeypatch.setattr(workers, "wait", wait)
        (worker,) = set(multiprocessing.active_children()) - others
        worker.kill()
        return wait(*arguments, **keywords)

    monkeypatch.setattr(workers, "wait", kill_the_first)
    summary = run_cohort(cases(f"a.nrrd,{POINT}", f"b.nrrd,{POINT}"), "out", MIXTURE, workers=1)
    assert summary.done == 1 and "killed" in summary.failures[2]


def test_a_dask_cluster(cases, results, folder):
    distributed = pytest.importorskip("distributed")
    cases(f"a.nrrd,{POINT}", f"gone.nrrd,{POINT}", f"b.nrrd,{POINT}")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, local_directory=folder, **loopback) as cluster:
        assert main([*BATCH, "--scheduler", cluster.scheduler_address]) == 1
        assert cluster.scheduler.n_tasks == 3
    assert [row["status"] for row in results()] == ["ok", "failed", "ok"]


def test_no_scheduler_at_the_address(cases, monkeypatch, capfd):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_S", 0.2)
    cases(f"a.nrrd,{POINT}")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert main([*BATCH, "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}"]) == 2
    assert "no Dask scheduler" in capfd.readouterr().err
