"""From a preset or a TOML file to a checked study."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nsmpi.constraints.catalogue import refuse_duplicates
from nsmpi.errors import InputError
from nsmpi.format_versions import FORMAT_VERSION, migrate_study
from nsmpi.inputs.files import read_bytes
from nsmpi.inputs.settings import Table, as_table, located, parse_table, require, require_known
from nsmpi.inputs.trust import remember
from nsmpi.study.sections import MAX_WALKERS, SamplerSettings, ScenarioSettings
from nsmpi.study.study import Part, Study

PRESETS = Path(__file__).with_name("presets")
MAX_STUDY_BYTES = 2**20
MAX_SCENARIOS = 200
MAX_CONSTRAINTS = 1000
_TABLES = ("solver", "filters", "priors", "constraints", "scenarios", "sampler")


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def preset_text(name: str) -> str:
    require_known("preset", name, preset_names())
    return (PRESETS / f"{name}.toml").read_text(encoding="utf-8")


def load_study(source: str | Path | Mapping[str, Any] | Study, **options: Any) -> Study:
    """A preset, a TOML file or a dict, with its data read. Options are those of `parse_study`."""
    if isinstance(source, Study):
        changes = {key: value for key, value in options.items() if value is not None}
        return _changed(source, **changes) if changes else source
    if isinstance(source, Mapping):
        return parse_study(source, **options)
    path = Path(source)
    # A run's results may well be in a folder named after the preset.
    if isinstance(source, str) and not path.is_file() and path.stem == source:
        with located(f"no file {source}"):
            text = preset_text(source)
        name, folder = source, PRESETS
    else:
        require(path.suffix != ".h5", f"{path} is a run file; a study is a preset or a TOML file")
        text = read_bytes(path, MAX_STUDY_BYTES).decode("utf-8-sig", errors="replace")
        require("\0" not in text, f"{path} is not a study: that is a TOML file, in UTF-8")
        # The file's full name, so that an edited paper.toml is not taken for the preset.
        name, folder = path.name if path.stem in preset_names() else path.stem, path.parent
    with located(str(source)):
        study = parse_study(text, name=name, folder=folder, **options)
    own = folder / f"{source}.toml" if folder is PRESETS else path
    return replace(study, inputs=(own.absolute(), *study.inputs))


def parse_study(
    text: str | Mapping[str, Any],
    *,
    name: str = "study",
    folder: str | Path = ".",
    steps: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    seed: int | None = None,
    walkers: int | None = None,
    scenarios: Sequence[str] | None = None,
    reuse: Study | None = None,
    sampled: bool = True,
    format_version: int = FORMAT_VERSION,
) -> Study:
    """A study from TOML text, whose paths start from `folder`.

    The numbers override the text's, and `scenarios` keeps only those named. Where an input file
    is absent, `reuse` lends the data that it read with the same settings. A study that is not
    `sampled`, but only evaluated at given parameters, may fix them all. With an older
    `format_version`, the text has the meaning that it had when run files were of that version.
    """
    document = _document(text)
    _borrow_constraints(document)
    _settle_mass_cut(document)
    migrate_study(document, format_version)
    with located("sampler"):
        given = {"steps": steps, "burn_in": burn_in, "thin": thin, "seed": seed}
        overrides = {key: value for key, value in given.items() if value is not None}
        document["sampler"] = as_table(
            parse_table(SamplerSettings, document["sampler"] | overrides)
        )
    for scenario in scenarios or ():
        require_known("scenario", scenario, document["scenarios"])
    document["scenarios"] = {
        key: table | ({} if walkers is None else {"walkers": walkers})
        for key, table in document["scenarios"].items()
        if not scenarios or key in scenarios
    }
    study = Study.from_document(name, document, lambda p, part: _load(p, part, Path(folder), reuse))
    require(study.priors.free or not sampled, "priors: every parameter is fixed: nothing to sample")
    _check(study)
    paths = (part.locate(Path(folder)) for part in study.parts.values())
    return replace(study, inputs=tuple(path.absolute() for path in paths if path))


def _changed(study: Study, **changes: Any) -> Study:
    changed = parse_study(study.document(), **{"name": study.name, "reuse": study} | changes)
    return replace(changed, inputs=study.inputs)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _document(text: str | Mapping[str, Any]) -> Table:
    document: Table
    try:
        if isinstance(text, str):
            document = tomllib.loads(re.sub("\r\n?", "\n", text).replace("\xa0", " "))
        else:
            document = _plain(text)
    except (ValueError, RecursionError) as error:
        in_escape = re.search("escaped|hex value", str(error))
        hint = "; put a Windows path in 'single quotes'" if in_escape else ""
        raise InputError(f"not valid TOML: {error}{hint}") from None
    for key in document:
        require_known("table or key", key, ("constraints_from", "model", *_TABLES))
    for key in _TABLES:
        require(isinstance(document.setdefault(key, {}), dict), f"{key} must be a table, [{key}]")
    require(document["scenarios"], "no scenario: add one, such as [scenarios.filter]")
    for key, most in (("scenarios", MAX_SCENARIOS), ("constraints", MAX_CONSTRAINTS)):
        require(len(document[key]) <= most, f"more than the limit of {most} {key}")
    return document


def _borrow_constraints(document: Table) -> None:
    """Adds the constraints that the scenarios take from presets, and refuses any left unused."""
    presets = document.pop("constraints_from", [])
    known: Table = {}
    with located("constraints_from"):
        for preset in presets if isinstance(presets, list) else [presets]:
            offered = tomllib.loads(preset_text(preset)).get("constraints", {})
            require(not offered.keys() & known.keys(), "two of these presets use the same names")
            known |= offered
    known |= document["constraints"]
    used: dict[str, Table] = {}
    for key, table in document["scenarios"].items():
        with located(f"scenarios.{key}"):
            for listed in parse_table(ScenarioSettings, table).constraints:
                require_known("constraint", listed, known)
                used[listed] = known[listed]
    for key in document["constraints"]:
        require(key in used, f"constraints.{key} has no effect: no scenario lists it")
    document["constraints"] = used


def _settle_mass_cut(document: Table) -> None:
    """Pulsar masses take the place of the hard cut on M_TOV, unless the study states one."""
    pulsars = {
        key
        for key, table in document["constraints"].items()
        if isinstance(table, dict) and table.get("type") == "pulsar_mass"
    }
    if pulsars and "min_M_TOV" not in document["filters"]:
        require(
            all(pulsars & set(s.get("constraints", ())) for s in document["scenarios"].values()),
            "only some scenarios have a pulsar mass, which replaces the hard cut on M_TOV: "
            "set min_M_TOV in [filters], to 0 for no cut",
        )
        document["filters"]["min_M_TOV"] = 0.0


def _load(place: str, part: Part, folder: Path, reuse: Study | None) -> Part:
    path = part.locate(folder)
    old = reuse.parts.get(place) if reuse else None
    if path and old and not path.exists() and as_table(old) == as_table(part):
        return replace(part, data=old.data)
    return remember(part.load(folder))


def _check(study: Study) -> None:
    model = study.solver.model
    for name in study.priors:
        require(
            name.isidentifier()
            and name not in (*study.solver.quantities, "status", "chain", "draw")
            and not name.startswith("lnL"),
            f"priors: {name!r} cannot be the name of a parameter",
        )
        (first, last), (low, high) = study.priors[name].bounds, model.limits(name)
        require(
            low <= first and last <= high and first < high and last > low,
            f"priors.{name} runs from {first:g} to {last:g}, but {name} has a meaning only between "
            f"{low:g} and {high:g}" + ("; add a cut" if study.priors[name].normal else ""),
        )
    require(
        not study.solver.filters.positive_symmetry_energy
        or model.nuclear_matter(np.empty((0, len(model.parameters))), []),
        f"filters: the {model.name} model has no symmetry energy to keep positive",
    )
    walkers = sum(scenario.walkers for scenario in study.scenarios.values())
    require(walkers <= MAX_WALKERS, f"{walkers:,} walkers in all; the limit is {MAX_WALKERS:,}")
    for constraint in study.constraints.values():
        with located(f"constraints.{constraint.name}"):
            constraint.check(study.solver, study.priors)
    for scenario in study.scenarios.values():
        with located(f"scenarios.{scenario.name}"):
            refuse_duplicates(scenario.constraints)
