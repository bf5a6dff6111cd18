// Installs the wheel that the extension carries into the extension's own storage.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type ExtensionContext, type LogOutputChannel, ProgressLocation, window, workspace } from "vscode";
import { fromSetting } from "./programs";
import { findPython, findUv, interpreterBehind } from "./pythons";
import { type Run, runner } from "./running";

const COMPLETE = "complete";
const GET_PYTHON: Partial<Record<NodeJS.Platform, string>> = {
  win32: "winget install astral-sh.uv",
  darwin: "brew install uv",
};
const NO_PYTHON =
  "cuda-ls needs uv, or Python 3.11 or later with venv. Install one, for example with " +
  `“${GET_PYTHON[process.platform] ?? "sudo apt install python3-venv"}”, then choose Retry.`;
const NO_NETWORK =
  "Check the connection and the setting http.proxy, then choose Retry. " +
  "With no network, install cuda-ls from wheels and name it in the setting cuda-ls.path.";

function inEnvironment(folder: string, name: string): string {
  return process.platform === "win32" ? join(folder, "Scripts", `${name}.exe`) : join(folder, "bin", name);
}

/** Null leaves it to uv, which can download one. */
async function choosePython(run: Run, hasUv: boolean): Promise<string | null> {
  const chosen = await fromSetting("interpreter");
  const python = await (chosen ? interpreterBehind(chosen, run, !hasUv) : findPython(run, !hasUv));
  if (chosen && !python) {
    throw new Error(`The setting cuda-ls.interpreter names ${chosen}, which is not a 64-bit Python 3.11 or later with venv.`);
  }
  return python;
}

async function installInto(folder: string, wheel: string, run: Run): Promise<void> {
  const step = async (program: string, args: string[], failure: string) => {
    if ((await run(program, args)) === null) {
      throw new Error(failure);
    }
  };
  const uv = await findUv();
  const python = await choosePython(run, uv !== null);
  const own = inEnvironment(folder, "python");
  const noEnvironment = python
    ? `cuda-ls could not make an environment with ${python}. The log says why; the setting cuda-ls.interpreter can name another.`
    : `cuda-ls found no Python 3.11 or later, and uv could not download one. ${NO_NETWORK}`;
  const noPackages = `cuda-ls could not get its dependencies from PyPI. ${NO_NETWORK}`;
  if (uv) {
    await step(uv, ["venv", "--no-project", "--python", python ?? ">=3.11", folder], noEnvironment);
    await step(uv, ["pip", "install", "--compile-bytecode", "--python", own, wheel], noPackages);
  } else if (python) {
    await step(python, ["-I", "-m", "venv", folder], noEnvironment);
    await step(own, ["-I", "-m", "pip", "install", "--no-input", "--retries", "2", wheel], noPackages);
  } else {
    throw new Error(NO_PYTHON);
  }
}

/** With the user's own proxy for VS Code, which pip and uv would not know of. */
function environment(): NodeJS.ProcessEnv {
  const proxy = workspace.getConfiguration("http").inspect<string>("proxy")?.globalValue;
  return proxy ? { ...process.env, HTTPS_PROXY: proxy } : process.env;
}

/** The path of the carried server, which is installed first if need be. */
export async function carriedServer(context: ExtensionContext, log: LogOutputChannel): Promise<string> {
  const storage = context.globalStorageUri.fsPath;
  const wheels = context.asAbsolutePath("server");
  const wheel = join(wheels, ...(await readdir(wheels)));
  const prefix = `server-${createHash("sha256").update(await readFile(wheel)).digest("hex").slice(0, 12)}-`;

  const folders = await readdir(storage);
  // An environment breaks when the Python that it links to is removed.
  const ready = folders
    .filter((name) => name.startsWith(prefix))
    .map((name) => join(storage, name))
    .find((folder) => existsSync(join(folder, COMPLETE)) && existsSync(inEnvironment(folder, "python")));
  if (ready) {
    return inEnvironment(ready, "cuda-ls");
  }

  const options = { location: ProgressLocation.Notification, title: "Installing the cuda-ls server", cancellable: true };
  return window.withProgress(options, async (progress, token) => {
    const abort = new AbortController();
    token.onCancellationRequested(() => {
      abort.abort(new Error("The installation of cuda-ls was cancelled."));
    });
    const run = runner({ cwd: storage, env: environment(), signal: abort.signal }, log.info.bind(log));
    progress.report({ message: "downloading its dependencies, this once…" });
    // A folder of its own, since another window may be installing too.
    const folder = await mkdtemp(join(storage, prefix));
    try {
      await installInto(folder, wheel, run);
    } catch (error) {
      await rm(folder, { recursive: true, force: true, maxRetries: 5 });
      throw error;
    }
    await writeFile(join(folder, COMPLETE), "");
    // On Windows an older server cannot be removed while another window runs it.
    const older = folders.filter((name) => name.startsWith("server-") && !name.startsWith(prefix));
    await Promise.allSettled(older.map((name) => rm(join(storage, name), { recursive: true })));
    return inEnvironment(folder, "cuda-ls");
  });
}
