"""The table node, the exports and growth."""

import csv
import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from LungNoduleSegLib.io import dicom_files
from LungNoduleSegLib.phantom import chest_phantom
from Testing import data
from Testing.extension.steps import NODULE, count, export, paint, ras, said, segment, slicer, voxels


@pytest.fixture
def panel(panel):
    panel.session.set_option("Method", "mixture")
    return panel


def test_the_table_follows_the_nodules(host, slab, panel):
    nodule = segment(host, panel)
    for _ in range(2):
        host.press("Table")
    table = host.scene.GetFirstNodeByClass("vtkMRMLTableNode")
    assert count("Table") == 1 and slicer.app.applicationLogic().GetSelectionNode().GetActiveTableID() == table.GetID()
    mask = voxels(nodule, slab)
    mask[:8] = False
    paint(nodule.node, nodule.segment_id, slab, mask)
    nodule.segment.SetName("=1+1")
    host.settle()
    row = {table.GetColumnName(n): table.GetCellText(0, n) for n in range(table.GetNumberOfColumns())}
    assert float(row["volume_mm3"]) == pytest.approx(mask.sum() * np.prod(slab.GetSpacing()), rel=1e-4)
    assert (row["name"], row["edited"], row["method"]) == ("'=1+1", "True", "mixture")
    host.press("Delete")
    host.settle()
    assert table.GetNumberOfRows() == 0


def test_files_hold_the_panels_figures_and_name_the_patient_only_when_asked(host, slab, slab_image, panel, tmp_path):
    host.file_in_database(slab, dicom_files(slab_image))
    nodule = segment(host, panel)
    figures = panel.session.measurer.result(nodule).measurements
    assert "DICOM image" in panel.list.details.text
    for button, name in {"CSV…": "a.csv", "JSON…": "a.json", "Report…": "a.html", "Masks…": "a.nii.gz"}.items():
        export(host, button, tmp_path / name)
    [row] = csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert float(row["long_axis_mm"]) == figures.long_axis_mm
    assert json.loads((tmp_path / "a.json").read_text())["nodules"][0]["volume_mm3"] == figures.volume_mm3
    assert (sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.nii.gz")) == voxels(nodule, slab)).all()
    assert not any(b"LIDC-IDRI-0007" in path.read_bytes() for path in tmp_path.iterdir())
    host.press("Name the patient in the report and in CSV and JSON")
    export(host, "Report…", tmp_path / "a.html")
    assert b"LIDC-IDRI-0007" in (tmp_path / "a.html").read_bytes()


def test_a_file_that_the_dialog_did_not_ask_about_is_not_replaced(host, slab, panel, tmp_path):
    segment(host, panel)
    (tmp_path / "sizes.csv").write_text("mine")
    export(host, "CSV…", tmp_path / "sizes")
    assert (tmp_path / "sizes.csv").read_text() == "mine" and "exists" in said(panel)
    export(host, "CSV…", "")
    assert [path.name for path in tmp_path.iterdir()] == ["sizes.csv"]


@pytest.mark.parametrize("loaded", ["by Add Data", "from the database, then moved"])
def test_dicom_objects_lie_on_the_source_images(host, slab_image, panel, tmp_path, loaded):
    shift = np.eye(4)
    if loaded == "by Add Data":
        ct = host.add_dicom(data.SLAB)
    else:
        ct = host.add_volume(slab_image)
        host.file_in_database(ct, dicom_files(slab_image))
        shift[:3, 3] = (3, -2, 2.5)
        transform = host.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        slicer.util.updateTransformMatrixFromArray(transform, shift)
        ct.SetAndObserveTransformNodeID(transform.GetID())
    mask = voxels(segment(host, panel, NODULE + shift[:3, 3]), ct)
    export(host, "DICOM…", tmp_path)
    seg, sr = (pydicom.dcmread(next(tmp_path.glob(f"*-{kind}.dcm"))) for kind in ("SEG", "SR"))
    written = np.zeros_like(mask)
    for frame, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        corner = [float(mm) for mm in frame.PlanePositionSequence[0].ImagePositionPatient]
        written[slab_image.TransformPhysicalPointToIndex(corner)[2]] = pixels
    assert (written == mask).all() and sr.Modality == "SR"
    assert not any(image.ReferencedSOPInstanceUID in str(host.log) for image in seg.SourceImageSequence)


def test_dicom_export_of_a_scan_that_is_not_dicom_is_explained(host, slab, panel, tmp_path):
    segment(host, panel)
    export(host, "DICOM…", tmp_path)
    assert "not read from DICOM" in said(panel) and not list(tmp_path.iterdir())


def test_growth_between_two_loaded_scans(host, phantom, chest, panel, tmp_path):
    centre = ras(phantom.nodule_lps)
    earlier = segment(host, panel, centre)
    host.press("Growth")
    assert not panel.growth.compare.enabled
    later_ct = host.add_volume(chest_phantom(spacing_mm=(1.5, 1.5, 2.0), nodule_diameter_mm=24).ct, "Later")
    later = segment(host, panel, centre)
    assert later.node is not earlier.node and panel.growth.earlier.currentText == "Nodule 1 in Phantom"
    assert not earlier.node.GetDisplayVisibility()
    host.type_into(panel.growth.dates[0], "1 May")
    host.press("Compare")
    assert "YYYY-MM-DD" in said(panel)
    host.type_into(panel.growth.dates[0], "2024-01-01")
    host.type_into(panel.growth.dates[1], "2024-07-19")
    host.press("Compare")
    host.settle()
    doubling_days = 200 / np.log2(voxels(later, later_ct).sum() / voxels(earlier, chest).sum())
    assert f"Doubling time: {doubling_days:.0f} days" in panel.growth.result.text
    export(host, "Growth report…", tmp_path / "growth.json")
    assert json.loads((tmp_path / "growth.json").read_text())["growth"]["days"] == 200
    export(host, "Growth report…", tmp_path / "growth")
    assert (tmp_path / "growth.html").is_file()

    mask = voxels(later, later_ct)
    mask[np.flatnonzero(mask.any(axis=(1, 2)))[0]] = False
    paint(later.node, later.segment_id, later_ct, mask)
    host.settle()
    assert "Doubling time" not in panel.growth.result.text
    panel.scan.selector.setCurrentNode(chest)
    host.settle()
    assert earlier.node.GetDisplayVisibility() and not later.node.GetDisplayVisibility()
