"""Findings as a TID 1500 measurement report: one volumetric group (TID 1411) for each segment of the SEG."""

from collections.abc import Sequence

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..measurement import NoduleType
from ..terminology import LEFT, LUNG, NODULE, RIGHT
from ..version import __version__
from .dicom_seg import SERIES_NUMBER, SOFTWARE
from .dicom_source import Source
from .findings import Finding
from .wording import describe_method

_DEVICE_UID = hd.UID("2.25.113364071294368920455306217480533718211")
"""Stands for this software as the report's observer."""

_MM = Code("mm", "UCUM", "millimeter")
_MM3 = Code("mm3", "UCUM", "cubic millimeter")
_HU = Code("[hnsf'U]", "UCUM", "Hounsfield unit")

_LOBES = {
    "upper": codes.SCT.UpperLobeOfLung,
    "middle": codes.SCT.MiddleLobeOfRightLung,
    "lower": codes.SCT.LowerLobeOfLung,
}
_TYPES = {
    NoduleType.SOLID: Code("RID50151", "RADLEX", "solid pulmonary nodule"),
    NoduleType.PART_SOLID: Code("RID50152", "RADLEX", "part-solid pulmonary nodule"),
    NoduleType.GROUND_GLASS: Code("RID50153", "RADLEX", "non-solid pulmonary nodule"),
}


def measurement_report(
    source: Source, seg: hd.seg.Segmentation, findings: Sequence[Finding]
) -> hd.sr.Comprehensive3DSR:
    device = hd.sr.DeviceObserverIdentifyingAttributes(uid=_DEVICE_UID, name=SOFTWARE)
    report = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=codes.LN.CTUnspecifiedBodyRegion,
        imaging_measurements=[_group(source, seg, number, finding) for number, finding in enumerate(findings, start=1)],
        title=codes.DCM.ImagingMeasurementReport,
    )
    return hd.sr.Comprehensive3DSR(
        evidence=[*source.headers, seg],
        content=report[0],
        series_instance_uid=hd.UID(),
        series_number=SERIES_NUMBER + 1,
        series_description="Lung nodule measurements",
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=SOFTWARE,
        manufacturer_model_name=SOFTWARE,
        software_versions=__version__,
        is_complete=True,
    )


def _group(
    source: Source, seg: hd.seg.Segmentation, number: int, finding: Finding
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    m, segment = finding.measurements, seg.SegmentSequence[number - 1]
    side = {"right": RIGHT, "left": LEFT}.get(m.side or "")
    hu = (
        (m.mean_hu, codes.SCT.Mean),
        (m.sd_hu, codes.SCT.StandardDeviation),
        (m.min_hu, codes.SCT.Minimum),
        (m.max_hu, codes.SCT.Maximum),
    )
    group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(uid=segment.TrackingUID, identifier=segment.TrackingID),
        referenced_segment=hd.sr.ReferencedSegment(
            sop_class_uid=seg.SOPClassUID,
            sop_instance_uid=seg.SOPInstanceUID,
            segment_number=number,
            source_series=hd.sr.SourceSeriesForSegmentation(source.headers[0].SeriesInstanceUID),
        ),
        finding_category=Code(*NODULE.category),
        finding_type=Code(*NODULE.type),
        finding_sites=[hd.sr.FindingSite(_LOBES[m.lobe.split()[1]] if m.lobe else Code(*LUNG), side and Code(*side))],
        algorithm_id=hd.sr.AlgorithmIdentification(SOFTWARE, __version__, [describe_method(finding)]),
        measurements=[
            _number(codes.SCT.Volume, m.volume_mm3, _MM3, method=codes.DCM.SumOfSegmentedVoxelMethodForVolume),
            _number(codes.SCT.LongAxis, m.long_axis_mm, _MM),
            _number(codes.SCT.ShortAxis, m.short_axis_mm, _MM),
            _number(codes.SCT.Diameter, m.mean_diameter_mm, _MM, derivation=codes.SCT.Mean),
            _number(codes.IBSI.Maximum3DDiameterOfAMesh, m.max_diameter_mm, _MM),
            *(_number(codes.DCM.AttenuationCoefficient, value, _HU, derivation=how) for value, how in hu),
        ],
        qualitative_evaluations=[hd.sr.QualitativeEvaluation(codes.DCM.OpacityDescriptor, _TYPES[m.nodule_type])],
    )
    remarks = [*finding.scan_notes, *finding.notes]
    if m.solid_long_axis_mm is not None:
        remarks.append(f"Solid part: {m.solid_long_axis_mm:.1f} mm long, from {m.solid_threshold_hu:.0f} HU.")
    if m.calcified:
        remarks.append("Possibly calcified.")
    if remarks:
        group[0].ContentSequence.append(hd.sr.TextContentItem(codes.DCM.Comment, " ".join(remarks), "CONTAINS"))
    return group


def _number(name: Code, value: float, unit: Code, **details: Code) -> hd.sr.Measurement:
    # A decimal string holds 16 characters at most.
    return hd.sr.Measurement(name, round(value, 6), unit, **details)  # type: ignore[arg-type]
