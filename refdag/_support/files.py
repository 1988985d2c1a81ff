"""Writing a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from refdag._support.signals import exiting_on_sigterm


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds."""
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)
        return
    target = Path(path).resolve()
    check_writable(path)
    draft = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
    old = target.stat() if target.exists() else None
    with exiting_on_sigterm():
        try:
            # Until it is whole, a replacement is for its owner alone.
            draft.touch(old.st_mode & 0o600 if old else 0o666, exist_ok=False)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if old:
                _copy_access(old, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:
        try:
            shutil.chown(draft, group=old.st_gid)
        except PermissionError:  # another group must not get the old one's rights
            mode &= ~stat.S_IRWXG
    draft.chmod(mode)


def write_text(path: Path, text: str) -> None:
    """Replace `path` by the text and a final newline, in UTF-8."""
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise if no file can be put at `path`."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: permission denied")
