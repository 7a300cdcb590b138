"""Which scans to prepare, from what a folder holds."""

from collections import defaultdict
from pathlib import Path

from ..lidc.annotations import read_series
from ..lidc.names import patient_named_in
from ..lidc.scan import UID_ROOT, LidcScan
from ..plain.pairs import find_pairs, is_mask
from ..plain.patients import Register
from ..plain.scan import PlainScan
from ..split import split_of
from .images import Image, ImageFile
from .scan import Scan, Skip
from .survey import Survey


def plan(
    source: Path, found: Survey, register: Register, *, test_patients: bool, label: int | None
) -> tuple[list[Scan], list[Skip]]:
    """The scans and what is left out. New patients of the user's own are entered in `register`."""
    named_by_uid = any(UID_ROOT in str(path) for path in found.images)
    known = read_series() if named_by_uid or any(series.uid.startswith(UID_ROOT) for series in found.series) else {}
    copies: dict[str, list[Image]] = defaultdict(list)
    images: list[Image] = []
    masks, skipped = [], []
    for series in found.series:
        (copies[series.uid] if series.uid in known else images).append(series)
    for path in found.images:
        luna = path.stem in known and path.suffix.lower() in (".mhd", ".mha")
        if luna and is_mask(path, path.parent.parent):
            skipped.append((str(path), "It is a mask named after a series, such as LUNA16's of the lungs: not needed."))
        elif luna:
            copies[path.stem].append(ImageFile(path))
        elif is_mask(path, source):
            masks.append(path)
        else:
            images.append(ImageFile(path))

    scans: list[Scan] = [LidcScan(known[uid], copies[uid], found.xml.get(uid, [])) for uid in copies]
    pairs, unpaired = find_pairs(source, images, masks)

    def lidc_patient(path: Path) -> str | None:
        return patient_named_in(str(path.relative_to(source.parent)))

    register.admit({pair.name[0] for pair in pairs if not lidc_patient(pair.image.path)})
    for pair in pairs:
        patient = lidc_patient(pair.image.path) or register.patients[pair.name[0]]
        number = register.scan_number("/".join(pair.name))
        scans.append(PlainScan(f"{patient}_m{number}", patient, pair.image, pair.mask, label))

    kept = []
    for scan in sorted(scans, key=lambda scan: scan.id):
        if test_patients or split_of(scan.patient) != "test":
            kept.append(scan)
        else:
            skipped.append((str(scan.path), "It is of a test patient of LIDC-IDRI; --test-patients prepares those."))
    return kept, skipped + unpaired
