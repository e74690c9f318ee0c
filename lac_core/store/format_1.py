"""Read the record of a format 1 run as one of today's. The run's files stay as they are.

Format 1 kept a copy of the plant's own file, the hashes of the modules that it imported, and
nothing of its data files.
"""

from pathlib import Path
from typing import Any

from lac_core.config.presets import split_plant_file
from lac_core.errors import StoreError
from lac_core.plants.project.manifest import Manifest, PlantFile, hashed, normalised

_PLANT_COPY = "plant.py"


def migrated(record: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    profile, directory = dict(record["plant"]), normalised(record["provenance"]["directory"])
    plant = split_plant_file(settings["env"])
    home = plant[0].parent if plant else directory
    manifest = Manifest(str(home), str(directory))
    for text, digest in profile.pop("sources").items():
        original = Path(text)
        is_copied = plant is not None and original == plant[0]
        name = manifest.name(original)
        manifest.files[name] = PlantFile(digest, copy=_PLANT_COPY if is_copied else "")
        if original.is_relative_to(home) and not is_copied:
            parts = Path(name).with_suffix("").parts
            manifest.modules[".".join(parts).removesuffix(".__init__")] = name
    return record | {"settings": settings, "plant": profile, "manifest": manifest.as_data()}


def check_settings(file: Path, settings: dict[str, Any], manifest: Manifest, known: str) -> None:
    """Only the condition's id tells of an edit, since the record does not repeat the settings."""
    # The schema takes a tenth of a second to load, which viewers do without.
    from lac_core.config.schema import validate

    if condition_id(validate(settings).changes(), manifest) != known:
        raise StoreError(
            f"{file} was edited since the run was made. Undo that. To train other settings, give "
            "a copy of the file to `lac run --preset`."
        )


def condition_id(changes: dict[str, Any], manifest: Manifest) -> str:
    return hashed([changes, sorted(manifest.digests(late=False).values())])
