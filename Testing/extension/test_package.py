import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from LungNoduleSegLib import shipped_models
from Testing.data import ROOT
from Utilities.package_extension import module_files

MODULES = "lib/Slicer-5.12/qt-scripted-modules"

RECORDING_SLICER = """
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/empty.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
macro(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_SUBDIR;WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(name ${MY_SCRIPTS} ${MY_RESOURCES})
    if(MY_WITH_SUBDIR)
      set(name "${MY_NAME}/${name}")
    endif()
    file(APPEND "${CMAKE_BINARY_DIR}/installed.txt" "${name}\\n")
  endforeach()
endmacro()
"""


def install(out_dir, *options, inner=""):
    """Make the archive, and unpack it as qSlicerExtensionsManagerModel does."""
    command = [sys.executable, ROOT / "Utilities" / "package_extension.py", out_dir, *options]
    made = subprocess.run(command, cwd=out_dir, capture_output=True, text=True, check=True).stdout.strip()
    with tarfile.open(made) as archive:
        names = archive.getnames()
        archive.extractall(out_dir / "unpacked", filter="data")
    [top] = {Path(name).parts[0] for name in names}
    name = next(Path(name).stem for name in names if name.endswith(".s4ext"))
    return shutil.copytree(out_dir / "unpacked" / top / inner, out_dir / name)


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_cmake_installs_every_file_on_disk(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(RECORDING_SLICER)
    (tmp_path / "empty.cmake").touch()
    no_compiler_checks = [f"-DCMAKE_{language}_COMPILER_FORCED=ON" for language in ("C", "CXX")]
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}", *no_compiler_checks]
    subprocess.run(command, check=True, capture_output=True)
    installed = (tmp_path / "build" / "installed.txt").read_text().splitlines()
    assert sorted(installed) == sorted(module_files())
    models = {f"LungNoduleSegLib/models/{name}/model.{kind}" for name in shipped_models() for kind in ("json", "onnx")}
    assert models and {*models, "LungNoduleSegEffects/LungsEffect.png"} <= set(installed)
    assert [name for name in installed if "/" not in name] == ["LungNoduleSeg.py"]


def test_the_catalogue_entry_has_only_keys_of_the_schema():
    entry = json.loads((ROOT / "Resources" / "LungNoduleSeg.json").read_text())
    required = {"$schema", "category", "scm_url"}
    assert required <= set(entry) <= required | {"scm_revision", "build_dependencies", "build_subdirectory", "tier"}


def test_the_macos_archive_is_laid_out_for_its_revision(tmp_path):
    folder = install(tmp_path, "--macos-revision", "34567", inner="Slicer.app/Contents/Extensions-34567/LungNoduleSeg")
    assert (folder / MODULES / "LungNoduleSeg.py").is_file()
    lines = (folder / "share" / "Slicer-5.12" / "LungNoduleSeg.s4ext").read_text().splitlines()
    assert {"category Segmentation", "depends NA"} <= set(lines) and not any("${" in line for line in lines)


def test_the_self_test_passes_from_the_unpacked_archive_with_only_slicers_packages(tmp_path):
    pytest.importorskip("slicer", reason="slicer-core is not installed")
    modules = install(tmp_path) / MODULES
    command = [sys.executable, "-I", Path(__file__).with_name("run_installed.py"), modules]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
