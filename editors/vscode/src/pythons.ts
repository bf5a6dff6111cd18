// Finding uv and Python. An editor that was started from the desktop often has neither on its PATH.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import which from "which";
import { onPath, type Run } from "./running";

const NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const CONDA_HOMES = ["miniforge3", "miniconda3", "anaconda3"];
const IS_WINDOWS = process.platform === "win32";

export async function findUv(): Promise<string | null> {
  return (await onPath("uv")) ?? onPath(join(homedir(), ".local", "bin", "uv"));
}

/** The interpreter behind a launcher or a shim, if it is Python 3.11 or later for 64 bits. */
export async function interpreterBehind(program: string, run: Run, needsPip: boolean): Promise<string | null> {
  const probe = [
    `import json, sys${needsPip ? ", ensurepip, venv" : ""}`,
    "sys.exit(1) if sys.version_info < (3, 11) or sys.maxsize < 2**32 else print(json.dumps(sys.executable))",
  ];
  // Through the input, since a shim would take the quotes of an argument apart.
  const path = /^".*"\r?$/m.exec((await run(program, ["-I", "-"], probe.join("\n"))) ?? "");
  return path ? (JSON.parse(path[0]) as string) : null;
}

export async function findPython(run: Run, needsPip: boolean): Promise<string | null> {
  for await (const program of candidates()) {
    const python = await interpreterBehind(program, run, needsPip);
    if (python) {
      return python;
    }
  }
  return null;
}

async function* candidates(): AsyncGenerator<string> {
  const local = IS_WINDOWS ? process.env.LOCALAPPDATA : undefined;
  const conda = (await condaEnvironments()).map((folder) => join(folder, IS_WINDOWS ? "python" : "bin/python"));
  for (const name of [...NAMES, ...(local ? [join(local, "Programs/Python/Launcher/py")] : []), ...conda]) {
    yield* (await which(name, { all: true, nothrow: true })) ?? [];
  }
  if (local) {
    // The Microsoft Store's is an alias that can be run, but that Node does not see as a file.
    yield join(local, "Microsoft/WindowsApps/python3.exe");
  }
}

async function condaEnvironments(): Promise<string[]> {
  const registered = await readFile(join(homedir(), ".conda", "environments.txt"), "utf8").catch(() => "");
  const folders = [...CONDA_HOMES.map((name) => join(homedir(), name)), ...registered.split(/\r?\n/)];
  return [...new Set(folders)].filter((folder) => isAbsolute(folder));
}
