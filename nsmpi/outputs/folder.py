"""A folder of results, in which a command replaces its own files and leaves the user's alone.

A hidden list in the folder holds the SHA-256 of each file that the command wrote. A file with
other content, a file that is not listed and a symlink are the user's.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from nsmpi.errors import InputError
from nsmpi.outputs import disk
from nsmpi.outputs.drafts import (
    draft_folder,
    flush_to_disk,
    refuse_input,
    signals_deferred,
    unwinding_on_signals,
    writing,
)

Checksums = dict[str, list[str]]  # by path within the folder; two while a file is being replaced


class OutputFolder:
    """Plans the replacement of a command's files in a folder, and refuses what is not safe.

    Parameters
    ----------
    folder : Path
        Made if it is missing.
    command : str
        Each command keeps its own list, so that several can share a folder.
    names : iterable of str
        The files that will be written, as paths within the folder.
    inputs : iterable of Path
        Files that are never replaced or removed.
    unlisted : callable
        Gives the files that this command wrote in a folder without listing them.
    supersedes : callable
        Whether an earlier file that is not written again is removed, as it would pass for part
        of the new results.

    Raises
    ------
    InputError
        If one of `names` is an input, or the user's.
    """

    def __init__(
        self,
        folder: Path,
        command: str,
        names: Iterable[str],
        inputs: Iterable[Path] = (),
        unlisted: Callable[[Path], Iterable[Path]] = lambda folder: (),
        supersedes: Callable[[str], bool] = lambda name: True,
    ) -> None:
        self.folder, self._command, self._supersedes = folder, command, supersedes
        self._list = folder / f".nsmpi-{command}"
        self._inputs = tuple(inputs)
        with writing(folder):
            if os.path.lexists(folder) and not folder.is_dir():
                raise InputError(f"cannot write the {command} in {folder}: it is not a folder")
            self._recognised: Checksums = {}
            listed = self._earlier()
            with suppress(OSError, ValueError, KeyError, TypeError):  # Then it is not nsmpi's.
                for file in unlisted(folder):
                    name = file.relative_to(folder).as_posix()
                    if name not in listed and self._is_plain_file(name):
                        self._recognised[name] = [_sha256(file)]
            self._require_free(names, listed | self._recognised)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty folder to write in. Once the block has succeeded, its files are moved in.

        After a failure or a signal the folder is as it was. An OSError becomes an InputError.
        """
        with (
            unwinding_on_signals(),
            writing(self.folder),
            _made(self.folder),
            draft_folder(self._list) as drafts,
        ):
            (drafts / "new").mkdir()
            yield drafts / "new"
            self._publish(drafts)

    def _publish(self, drafts: Path) -> None:
        written: Checksums = {}
        for file in sorted(x for x in (drafts / "new").rglob("*") if x.is_file()):
            flush_to_disk(file)
            written[file.relative_to(drafts / "new").as_posix()] = [_sha256(file)]
        earlier = self._earlier()
        ours = self._require_free(written, earlier)  # Again, since the work may have been long.
        stale = [
            name
            for name in earlier
            if name not in written and self._supersedes(name) and self._is_removable(name, earlier)
        ]
        # The list goes in first and covers both states, since SIGKILL may come between two moves.
        listed = {name: x for name, x in earlier.items() if self._is_plain_file(name)}
        listed |= {name: sorted({*x, *ours.get(name, ())}) for name, x in written.items()}
        moves = [(self.folder / x, drafts / f"old {i}") for i, x in enumerate([*ours, *stale])]
        moves += [(drafts / "new" / name, self.folder / name) for name in written]
        with signals_deferred(), ExitStack() as undo:
            self._replace_list(listed, drafts, undo)
            for source, target in moves:
                undo.enter_context(_made(target.parent))
                source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()

    def _replace_list(self, listed: Checksums, drafts: Path, undo: ExitStack) -> None:
        new, old = drafts / "new list", drafts / "old list"
        new.write_text(json.dumps(listed, indent=1) + "\n")
        flush_to_disk(new)
        if self._list.exists():
            old.write_bytes(self._list.read_bytes())
        new.rename(self._list)
        undo.callback(partial(old.rename, self._list) if old.exists() else self._list.unlink)

    def _earlier(self) -> Checksums:
        if not os.path.lexists(self._list):
            return dict(self._recognised)
        try:
            listed = json.loads(b"" if self._list.is_symlink() else self._list.read_bytes())
            return self._recognised | {name: list(map(str, x)) for name, x in listed.items()}
        except (ValueError, TypeError, AttributeError):
            raise self._refusal(self._list, "is not the list that nsmpi wrote") from None

    def _require_free(self, names: Iterable[str], earlier: Mapping[str, list[str]]) -> Checksums:
        """The present checksums of those of `names` that exist, all of which are the command's."""
        ours = {}
        for name in names:
            path = self.folder / name
            refuse_input(path, self._inputs)
            if link := self._link_on_the_way(name):
                raise self._refusal(link, "is a symlink, which nsmpi does not write through")
            if path.parent.exists() and not path.parent.is_dir():
                raise self._refusal(path.parent, "is not a folder")
            if not disk.exists(path):
                continue
            if name not in earlier or not path.is_file():
                raise self._refusal(path, f"is not from nsmpi's {self._command}")
            ours[name] = [_sha256(path)]
            if ours[name][0] not in earlier[name]:
                raise self._refusal(path, "has changed since nsmpi wrote it")
        return ours

    def _is_removable(self, name: str, earlier: Mapping[str, list[str]]) -> bool:
        try:
            return self._is_plain_file(name) and bool(self._require_free([name], earlier))
        except InputError:
            return False

    def _is_plain_file(self, name: str) -> bool:
        # A folder may come from someone else, so its list must not reach outside it.
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return inside and not self._link_on_the_way(name) and (self.folder / name).is_file()

    def _link_on_the_way(self, name: str) -> Path | None:
        paths = (self.folder / x for x in (Path(name), *Path(name).parents[:-1]))
        return next((path for path in paths if path.is_symlink()), None)

    def _refusal(self, path: Path, fault: str) -> InputError:
        return InputError(f"{path} {fault}: move it away, or choose another folder with -o")


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Makes the folder, and takes it back if the block fails."""
    missing = [x for x in (folder, *folder.parents) if not x.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        raise


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
