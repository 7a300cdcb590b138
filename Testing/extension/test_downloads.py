"""Installing onnxruntime and PyTorch, and the sample CT. Processes and Sample Data are replaced by recorders."""

import hashlib
import importlib.machinery
import inspect
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from Testing.extension.steps import NODULE, Held, choose, count, said, segment, slicer


def fake_module(monkeypatch, name, **members):
    module = types.ModuleType(name)
    vars(module).update(members, __spec__=importlib.machinery.ModuleSpec(name, None))
    monkeypatch.setitem(sys.modules, name, module)
    return module


@pytest.fixture
def pip(host, monkeypatch):
    """Records each process as (arguments, folder), and ends it at `pip.end(status)`. Nothing is installed at first."""
    from LungNoduleSegApp.install import installation, onnx_runtime, pytorch

    pip = types.SimpleNamespace(calls=[], installed=set(), is_in_use_elsewhere=False, has_driver=True)
    real_launch = inspect.signature(slicer.util.launchConsoleProcess)

    def run(arguments, blocking, logCallback, completedCallback, cwd=None):
        assert not blocking
        pip.calls.append((arguments, cwd))

        def end(status):
            if status == 0:
                pip.installed.update(argument.partition(">")[0] for argument in arguments)
            logCallback("ERROR: No matching distribution found" if status else "Successfully installed")
            completedCallback(status)
            host.settle()

        pip.end = end

    def launch(arguments, useStartupEnvironment, **how):
        real_launch.bind(arguments, **how)
        assert not useStartupEnvironment
        run(arguments, **how)

    packaging = fake_module(
        monkeypatch,
        "slicer.packaging",
        pip_install=lambda requirements, show_progress, **how: run(requirements, **how),
        isPipInstallInProgress=lambda: pip.is_in_use_elsewhere,
    )
    monkeypatch.setattr(slicer, "packaging", packaging, raising=False)
    monkeypatch.setattr(slicer.util, "launchConsoleProcess", launch)
    monkeypatch.setattr(installation.Installation, "running", None)
    monkeypatch.setattr(onnx_runtime, "has_runtime", lambda: "onnxruntime" in pip.installed)
    monkeypatch.setattr(pytorch, "has_torch", lambda: "torch" in pip.installed)
    monkeypatch.setattr(pytorch, "has_nvidia_driver", lambda: pip.has_driver)
    return pip


def keeps_numpy(arguments):
    [pins] = [argument.removeprefix("--constraint=") for argument in arguments if "--constraint=" in argument]
    return f"numpy=={np.__version__}" in Path(pins).read_text().splitlines()


def test_first_use_asks_once_pins_what_is_installed_and_keeps_the_click(host, slab, panel, pip):
    host.person.answers.append(True)
    host.press("Segment nodule")
    host.wait(lambda: pip.calls)
    host.click(NODULE)
    assert "Installing" in said(panel)
    pip.end(0)
    [(requirements, _)] = pip.calls
    assert "onnxruntime>=1.23" in requirements and keeps_numpy(requirements)
    assert len(panel.session.nodules) == 1
    host.press("Segment nodule")
    host.press("Segment nodule")
    assert len(host.person.asked) == 1


def test_cancel_stops_the_wait_and_a_second_press_starts_no_second_pip(host, slab, panel, pip):
    host.person.answers.append(True)
    host.press("Segment nodule")
    host.wait(lambda: pip.calls)
    host.press("Cancel")
    host.press("Segment nodule")
    host.press("Segment nodule")
    pip.end(0)
    assert len(pip.calls) == 1 and segment(host, panel)


@pytest.mark.parametrize("offline", [False, True])
def test_declined_or_offline_it_explains_and_the_mixture_still_works(host, slab, panel, pip, offline):
    host.person.answers.append(offline)
    host.press("Segment nodule")
    host.wait(lambda: host.person.asked)
    if offline:
        pip.end(1)
        assert "internet" in said(panel) and "No matching distribution" in said(panel)
    assert len(pip.calls) == offline and segment(host, panel) is None
    assert "onnxruntime" in said(panel) and "mixture" in said(panel)
    choose(host, panel.advanced.method, "Logistic mixture (no download)")
    assert segment(host, panel) and len(host.person.asked) == 1


def ask_for_gpu(host, panel, *answers):
    host.person.answers.extend(answers)
    panel.advanced.widget.collapsed = False
    host.press("Use a GPU…")
    return panel.advanced.gpu_state.text


def test_the_panel_works_while_pytorch_is_installed_and_slicers_packages_stay(host, slab, panel, pip):
    pip.installed.add("onnxruntime")
    assert "Installing" in ask_for_gpu(host, panel, True) and segment(host, panel)
    host.scene.Clear(0)
    assert "Installing" in ask_for_gpu(host, panel) and len(pip.calls) == 1
    pip.end(0)
    (fetch, _), (install, folder) = pip.calls
    assert f"--target={folder}" in fetch and install[:4] == [sys.executable, "-m", "light_the_torch", "install"]
    assert "torch>=2.6" in install and keeps_numpy(install)
    pip.end(0)
    assert "Restart" in panel.advanced.gpu_state.text and not Path(folder).exists()
    assert "is installed" in ask_for_gpu(host, panel) and len(pip.calls) == 2


@pytest.mark.parametrize("statuses", [[1], [0, 1]])
def test_a_failed_pytorch_installation_says_why_and_can_be_tried_again(host, panel, pip, statuses):
    ask_for_gpu(host, panel, True)
    for status in statuses:
        pip.end(status)
    assert "No matching distribution" in panel.advanced.gpu_state.text and len(pip.calls) == len(statuses)
    assert "Installing" in ask_for_gpu(host, panel, True) and len(pip.calls) == len(statuses) + 1


def test_a_process_that_cannot_start_ends_the_installation(host, panel, pip, monkeypatch, tmp_path):
    monkeypatch.setattr(slicer.util, "launchConsoleProcess", lambda *_, **__: (tmp_path / "PythonSlicer").stat())
    ask_for_gpu(host, panel, True)
    pip.end(0)
    assert "PythonSlicer" in panel.advanced.gpu_state.text and "Installing" in ask_for_gpu(host, panel, True)


def test_pytorch_is_not_fetched_when_declined_or_with_no_driver(host, panel, pip):
    ask_for_gpu(host, panel, False)
    pip.has_driver = False
    assert "No NVIDIA driver" in ask_for_gpu(host, panel) and not pip.calls


def test_two_installations_never_run_at_once(host, slab, panel, pip):
    pip.is_in_use_elsewhere = True
    assert "Try again" in ask_for_gpu(host, panel)
    pip.is_in_use_elsewhere = False
    ask_for_gpu(host, panel, True)
    host.press("Segment nodule")
    host.settle()
    assert "Try again" in said(panel) and len(pip.calls) == 1


@pytest.fixture
def sample(host, phantom, monkeypatch, tmp_path):
    """The file at the sample's address, and its place in the cache."""
    remote = tmp_path / "chest.nrrd"
    sitk.WriteImage(phantom.ct, remote)
    checksum = f"SHA256:{hashlib.sha256(remote.read_bytes()).hexdigest()}"

    class SampleDataLogic:
        rewriteUrl = staticmethod(str)

        def sourceForSampleName(self, name):
            return types.SimpleNamespace(uris=[remote.as_uri()], fileNames=["CT-chest.nrrd"], checksums=[checksum])

    fake_module(monkeypatch, "SampleData", SampleDataLogic=SampleDataLogic)
    cached = Path(host.scene.GetCacheManager().GetRemoteCacheDirectory()) / "CT-chest.nrrd"
    cached.unlink(missing_ok=True)
    return remote, cached


def load_sample(host):
    host.press("Load sample CT")
    host.settle()


def test_the_sample_is_read_in_the_background_and_lies_where_slicer_would_put_it(host, panel, sample, monkeypatch):
    held = Held(monkeypatch, "read_ct")
    host.press("Load sample CT")
    host.wait(lambda: "Reading" in said(panel))
    held.release(host)
    ct = panel.session.ct
    assert held.thread is not threading.main_thread()
    assert (ct.GetName(), ct.GetDisplayNode().GetLevel()) == ("CTChest", -500)
    assert host.view().mrmlSliceCompositeNode().GetBackgroundVolumeID() == ct.GetID()
    slicers = slicer.modules.volumes.logic().AddArchetypeVolume(str(sample[1]), "Slicer's", 0)
    assert slicer.modules.volumes.logic().CompareVolumeGeometry(ct, slicers) == ""
    assert (slicer.util.arrayFromVolume(ct) == slicer.util.arrayFromVolume(slicers)).all()


def test_a_damaged_sample_is_fetched_again_and_a_whole_one_needs_no_connection(host, panel, sample):
    remote, cached = sample
    cached.parent.mkdir(exist_ok=True)
    cached.write_bytes(remote.read_bytes()[:1000])
    load_sample(host)
    assert cached.read_bytes() == remote.read_bytes()
    remote.unlink()
    host.scene.Clear(0)
    host.settle()
    load_sample(host)
    assert count("ScalarVolume") == 1


@pytest.mark.parametrize("answer", [None, "<html>Sign in to use this network</html>"])
def test_a_sample_that_does_not_arrive_is_explained_and_not_kept(host, panel, sample, answer):
    remote, cached = sample
    remote.write_text(answer) if answer else remote.unlink()
    load_sample(host)
    assert "could not be downloaded" in said(panel) and count("ScalarVolume") == 0 and not cached.exists()
