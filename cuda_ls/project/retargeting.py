"""Edits that give a source another arch or card, in its build or in its configuration."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.cards import parse_gpus
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.target import Target
from cuda_ls.project import goal as goals
from cuda_ls.project.config import remove_key, spell_images, write_key
from cuda_ls.project.options import NATIVE
from cuda_ls.project.settings import Project, contradicts
from cuda_ls.text.edits import Edit


class ArchChange(NamedTuple):
    title: str
    edits: list[Edit]
    shortens_list: bool = False
    """It drops some of several architectures."""
    note: str = ""
    """What else the user should know before it is applied."""


def listed_archs(images: Images) -> list[Arch]:
    """As a user would list them: the PTX that goes with a cubin does not count apart."""
    return sorted({*images.cubin, *set(images.ptx).difference(arch.virtual for arch in images.cubin)})


class Retargeting:
    def __init__(self, project: Project) -> None:
        self.project = project

    def change_arch(self, path: str, arch: Arch, *, keep: bool = False) -> ArchChange | None:
        """Build `path` for `arch`: in place of every lower one, or with `keep`, beside those that are there.

        None, here and below, if no edit would have that effect.
        """
        return self._change(path, goals.adding(arch) if keep else goals.raising(arch))

    def drop_arch(self, path: str, arch: Arch) -> ArchChange | None:
        """The only arch cannot be dropped."""
        return self._change(path, goals.dropping(arch))

    def choose_arch(self, path: str, arch: Arch) -> ArchChange | None:
        """Build `path` for exactly this arch."""
        return self._change(path, goals.choosing(arch))

    def set_arch(self, path: str, arch: Arch) -> ArchChange | None:
        """Replace the only arch, or add to several. One that is there already changes nothing."""
        present = self.present_archs(path)
        if arch in present and self.project.settings(path).target.contradiction is None:
            return None
        return self.change_arch(path, arch, keep=True) if len(present) > 1 else self.choose_arch(path, arch)

    def present_archs(self, path: str) -> list[Arch]:
        """Those of the build, even if the configuration has only some of them checked."""
        _, _, settings, _, found = self.project.resolve(path)
        built = listed_archs(found.summary.target.images) if found else []
        return built or listed_archs(settings.target.images)

    def clear(self, path: str, key: str) -> ArchChange | None:
        """Take `arch` or `gpu` out of the configuration."""
        config = self.project.resolve(path).config
        if not (config and getattr(config.options, key) and (edit := remove_key(config, key))):
            return None
        return ArchChange(f"Remove {key} from {os.path.basename(edit.span.path)}", [edit])

    def state_arch(self, path: str, arch: Arch) -> ArchChange | None:
        """Where only `overrides` set the arch: record the right one, for when the user drops theirs."""
        _, _, settings, config, found = self.project.resolve(path)
        is_stated = config and config.options.arch and arch in config.options.arch.named
        is_sole = self.project.overrides.arch is not None and len(self.project.overrides.arch.named) == 1
        if not is_sole or settings.errors or (found and found.source) or is_stated:
            return None
        if not (edit := write_key(config, settings.root, "arch", [str(arch)])):
            return None
        steps = f"build with nvcc -arch={arch}, and take the arch out of {self.project.overrides_label}"
        return ArchChange(f"Set arch to {arch} in {os.path.basename(edit.span.path)} ({steps})", [edit])

    def choose_gpu(self, path: str, card: str) -> ArchChange | None:
        """Raises `InputError` for a name that is no card."""
        if card != NATIVE:
            parse_gpus([card])
        resolved = self.project.resolve(path)
        if resolved.settings.errors or self.project.overrides.gpu is not None:
            return None
        if not (edit := write_key(resolved.config, resolved.settings.root, "gpu", [card])):
            return None
        if edit.span.start == edit.span.end and not edit.text:
            return None
        return ArchChange(f"Set gpu to {card} in {os.path.basename(edit.span.path)}", [edit])

    def _change(self, path: str, goal: goals.Goal) -> ArchChange | None:
        _, _, settings, config, found = self.project.resolve(path)
        if settings.errors or (found and found.is_provisional):
            return None
        edits: list[Edit] = []
        built = found.summary.target if found and found.source else Target()
        before, lost_keywords = listed_archs(built.images), tuple[str, ...]()
        if found and found.source and found.written:
            from cuda_ls.project.arch_edits import edit_build

            outcome = edit_build(found.written, found.source, goal, settings.target.gpus)
            if outcome and (outcome.edits or outcome.target.images == built.images):
                edits, built, lost_keywords = outcome
            elif built.archs:
                return None
        elif built.archs:
            return None

        stated, hint, note = config.options.arch if config else None, "", ""
        after = listed_archs(built.images)
        if built.archs:
            new = goal.applied_to_images(stated) if stated else None
            new = built.images if new and (not new.archs or contradicts(new, built)) else new
        elif self.project.overrides.arch is None:
            # No build file can take the change, so the configuration says what the user builds with.
            new = goal.applied_to_images(stated or settings.target.images)
            hint = f" (build with nvcc -arch={goal.add})" if goal.add else ""
            before, after = listed_archs(stated or settings.target.images), listed_archs(new)
            why = found.summary.target.unknown_reason if found else None
            note = f"This changes what cuda-ls checks, not the build{f': {why}' if why else ''}."
        else:
            return None
        if new and new.archs and not (stated and stated[:2] == new[:2]):
            if not (edit := write_key(config, settings.root, "arch", spell_images(new))):
                return None
            edits = [*edits, edit]
        if not edits:
            return None
        dropped = [arch for arch in before if arch not in after]
        shortens_list = len(before) > 1 and bool(dropped)
        action = (
            _dropping(dropped, [arch for arch in after if arch not in before])
            if shortens_list
            else goal.action
        )
        if dropped and not shortens_list:
            note = f"Drops {dropped[0]}. {note}".strip()
        if lost_keywords:
            hint = f" (a fixed list replaces {_listed([f'`{word}`' for word in lost_keywords])})"
        names = dict.fromkeys(os.path.basename(edit.span.path) for edit in edits)
        return ArchChange(f"{action} in {' and '.join(names)}{hint}", edits, shortens_list, note)


def _dropping(dropped: list[Arch], added: list[Arch]) -> str:
    """The start of a title that names every arch that goes."""
    return f"Replace {_listed(dropped)} with {_listed(added)}" if added else f"Drop {_listed(dropped)}"


def _listed(items: Sequence[object]) -> str:
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last
