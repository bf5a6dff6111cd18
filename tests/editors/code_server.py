"""Real VS Code: code-server on loopback, driven through Chromium."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlencode

from playwright.sync_api import Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as NotInTime

from tests.editors.helpers import private_folders, program, run

WAIT_SECONDS = 180
_QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
}
_FLAGS = (
    "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check --disable-proxy "
    "--disable-getting-started-override"
)


def eventually(read: Callable[[], object], expected: object) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while (seen := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert seen == expected


class Window:
    def __init__(self, page: Page, address: str) -> None:
        self.page, self.address = page, address
        self.status = page.locator('.statusbar-item[id="cuda-ls.cuda-ls.target"]')
        self.problems = page.locator(".markers-panel .monaco-list-row", has=page.locator(".marker-source"))

    def load(self, **query: object) -> None:
        self.page.goto(f"http://{self.address}/?{urlencode(query)}")
        self.page.locator(".statusbar-item").first.wait_for()

    def notification(self, text: str) -> Locator:
        return self.page.locator(".notification-toast", has_text=text)

    def pick(self, typed: str, label: str) -> None:
        self.page.locator(".quick-input-box input").fill(typed)
        names = self.page.locator(".quick-input-list .monaco-list-row.focused .label-name")
        expect(names.first).to_have_text(label)
        self.page.keyboard.press("Enter")

    def command(self, title: str) -> None:
        # The palette lists only the commands that there were when it opened, and extensions load late.
        def is_listed() -> bool:
            self.page.keyboard.press("F1")
            self.page.locator(".quick-input-box input").fill(f">{title}")
            self.page.wait_for_timeout(300)
            if self.page.locator(".quick-input-list .label-name", has_text=title).count():
                return True
            self.page.keyboard.press("Escape")
            return False

        eventually(is_listed, True)
        self.pick(f">{title}", title)

    def close_edited(self, title: str) -> None:
        """Puts away the file and the notification that a change of target ends with."""
        expect(self.notification(title)).to_be_visible()
        self.command("Notifications: Clear All Notifications")
        self.command("View: Focus First Editor Group")
        self.command("View: Close Editors in Other Groups")
        expect(self.page.locator(".editor-instance")).to_have_count(1)

    def word(self, text: str) -> Locator:
        """The last piece of the editor's text that is drawn as just this."""
        return self.page.locator(".editor-instance .view-lines").get_by_text(text, exact=True).last

    def expect_problems(self, *problems: str) -> None:
        """Each is a rule and its place, as the Problems panel shows them."""

        def shown() -> list[str]:
            rows = self.problems.all_text_contents()
            return sorted(re.sub(r".*cuda-ls\(?([\w-]+)\)?\[(.*)\]", r"\1 \2", row) for row in rows)

        eventually(shown, sorted(problems))

    def go_to(self, rule: str) -> None:
        self.problems.filter(has_text=rule).locator(".marker-line").dblclick()
        self.page.mouse.move(0, 0)  # Or a tooltip covers the next row.
        expect(
            self.page.locator(":is(.editor-instance, .notebookOverlay) .monaco-editor.focused")
        ).to_be_visible()

    def quick_fix(self, rule: str, title: str) -> None:
        action = self.page.locator(".action-widget .monaco-list-row", has_text=title)

        # VS Code drops the request if the findings are refreshed meanwhile.
        def is_offered() -> bool:
            self.page.keyboard.press("Escape")
            self.go_to(rule)
            self.page.keyboard.press("Control+.")
            with suppress(NotInTime):  # A menu that opened during the next try would block it.
                action.wait_for(timeout=15_000)
            return action.is_visible()

        eventually(lambda: action.is_visible() or is_offered(), True)

        def is_chosen() -> bool:
            if "focused" in (action.get_attribute("class") or ""):
                return True
            self.page.keyboard.press("ArrowDown")
            return False

        eventually(is_chosen, True)
        self.page.keyboard.press("Enter")


def add_extension(folder: Path, publisher: str, name: str, code: str = "", **fields: object) -> None:
    """Before `editing`. Unless its fields say otherwise, it stays off until the workspace is trusted."""
    home = folder / f"extensions/{publisher}.{name}-1.0.0"
    home.mkdir(parents=True)
    manifest = {"publisher": publisher, "name": name, "version": "1.0.0", "engines": {"vscode": "^1.91.0"}}
    (home / "package.json").write_text(json.dumps(manifest | {"main": "main.js"} | fields))
    (home / "main.js").write_text(code)


@contextmanager
def _serving(folder: Path, vsix: Path, path: str, settings: dict[str, object]) -> Iterator[str]:
    launcher = program("code-server")
    (folder / "user/User").mkdir(parents=True)
    (folder / "user/User/settings.json").write_text(json.dumps(_QUIET | settings))
    (folder / "code-server.yaml").write_text("auth: none\n")
    env = os.environ | private_folders(folder)
    # Its own Node comes first. VSCODE_CLI keeps it from taking a login shell's PATH instead of this one.
    env |= {"PATH": f"{launcher.parent}{os.pathsep}{path}", "VSCODE_CLI": "1", "EXTENSIONS_GALLERY": "{}"}
    command = [launcher, "--config", folder / "code-server.yaml", "--user-data-dir", folder / "user"]
    command += ["--extensions-dir", folder / "extensions"]
    run(*command, "--install-extension", vsix, cwd=folder, env=env)

    log = folder / "code-server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, *_FLAGS.split()],
            cwd=folder,
            env=env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        listening = re.compile(r"listening on http://(127\.0\.0\.1:\d+)")
        eventually(lambda: bool(listening.search(log.read_text())), True)
        yield listening.findall(log.read_text())[0]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        for each in [log, *folder.glob("user/logs/*/exthost*/cuda-ls.cuda-ls/*.log")]:
            print(each.read_text())  # pytest shows it if the test fails.


@contextmanager
def browsing(
    folder: Path, vsix: Path, path: str, settings: dict[str, object], scale: int = 1
) -> Iterator[Window]:
    """A new VS Code, kept in `folder`, that has only the extension. It trusts no folder."""
    chromium = program("chromium")
    with _serving(folder, vsix, path, settings) as address, sync_playwright() as playwright:
        expect.set_options(timeout=WAIT_SECONDS * 1000)
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=scale)
        page.set_default_timeout(WAIT_SECONDS * 1000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        try:
            yield Window(page, address)
        finally:
            page.screenshot(path=folder / "last.png")
            browser.close()


@contextmanager
def editing(
    file: Path, folder: Path, vsix: Path, path: str, settings: dict[str, object], scale: int = 1
) -> Iterator[Window]:
    with browsing(folder, vsix, path, settings, scale) as window:
        payload = json.dumps([["openFile", f"vscode-remote://{window.address}{quote(str(file))}"]])
        window.load(folder=file.parent, payload=payload)
        window.page.locator(".editor-instance .view-line").first.wait_for()
        yield window
