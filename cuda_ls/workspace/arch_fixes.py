"""Fixes that change the architectures that a file is built for."""

from cuda_ls.lint.finding import ChangeArch, Fix
from cuda_ls.project.retargeting import Retargeting
from cuda_ls.project.settings import Project


def edit_build(project: Project, request: ChangeArch, path: str) -> Fix | None:
    retargeting = Retargeting(project)
    if request.action == "drop":
        change = retargeting.drop_arch(path, request.arch)
    elif request.action == "choose":
        change = retargeting.choose_arch(path, request.arch)
    else:
        change = retargeting.change_arch(path, request.arch, keep=request.action == "add")
    if change:
        # To drop archs that work is never done unasked.
        is_choice = request.is_choice or (request.action == "raise" and change.shortens_list)
        return Fix(change.title, change.edits, safe=False, is_choice=is_choice)
    # This one leaves a step to the user, so it is never applied unasked.
    change = retargeting.state_arch(path, request.arch) if request.action != "drop" else None
    return Fix(change.title, change.edits, safe=False, is_choice=True) if change else None
