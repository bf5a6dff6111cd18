"""Which macros a command may define, where its arguments could not all be worked out."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cuda_ls.cuda import flags
from cuda_ls.cuda.predefined import ANY_NAME, Preamble
from cuda_ls.project.builds.doubts import HOLE, Doubts, is_known
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Source

_DEFINE_FLAG = re.compile(r"(?<![\w-])-D\s*(\w+)")
_MACRO_LIKE = re.compile(r"\b(?:(?<=-)D)?([A-Z_]\w*)")


def read_preamble(
    options: Sequence[flags.Option], compiler: flags.Compiler, folder: str, view: View, doubts: Doubts
) -> Preamble:
    defines, _ = flags.read_preprocessor(options, compiler)
    names = [define.partition("=")[0] for define in defines if not is_known(define)]
    loose = " ".join(
        option.value for option in options if option.name in ("", "host") and not is_known(option.value)
    )
    hidden = list(flags.read_options(doubts.possible_words(loose)))
    uncertain = [name for name in names if not is_known(name)]
    uncertain += [define.partition("=")[0] for define in flags.read_preprocessor(hidden, compiler)[0]]
    possible = {pattern for name in uncertain for pattern in _patterns(name, doubts)}
    if doubts.may_be_anything(loose):
        # A value that passed through a command that we do not follow may hold any of the build's flags.
        possible.update(
            name for source in view.sources.values() for name in _DEFINE_FLAG.findall(source.text)
        )
    headers = flags.read_pre_includes(options)
    if flags.read_pre_includes(hidden) or not all(map(is_known, headers)):
        possible.add(ANY_NAME)
    return Preamble(
        compiler == "clang",
        tuple(flags.implied_macros(options)) if compiler == "nvcc" else (),
        tuple(name for name in names if name.isidentifier()),
        tuple(sorted(possible)),
        # The compiler looks in its working folder first, and then along the include path.
        tuple(
            path if view.is_present(path := absolute(folder, name)) else name
            for name in filter(is_known, headers)
        ),
    )


def unfollowed_preamble(build_files: Iterable[Source]) -> Preamble:
    """A build that we did not follow may define any macro that it names."""
    names = {name for source in build_files for name in _MACRO_LIKE.findall(source.text)}
    return Preamble(possible=tuple(sorted(names)))


def name_of(define: str) -> str:
    return re.split(r"\W", define, maxsplit=1)[0]


def _patterns(name: str, doubts: Doubts) -> Iterator[str]:
    for word in doubts.possible_words(name):
        word = word.removeprefix("-D").partition("=")[0]
        if HOLE.sub("", word) or any(doubt.options is None for doubt in doubts.within(word)):
            yield ANY_NAME.join(map(name_of, HOLE.split(word)))
