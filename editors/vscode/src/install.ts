// Installs the wheel that the extension carries into the extension's own storage.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { type ExtensionContext, type LogOutputChannel, ProgressLocation, window } from "vscode";
import { fromSetting, onPath } from "./programs";

const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const IS_SUITABLE = "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))";
const COMPLETE = "complete";

type Run = (program: string, ...args: string[]) => Promise<boolean>;
interface Installer {
  uv: string | null;
  python: string;
}

function inEnvironment(folder: string, name: string): string {
  return process.platform === "win32" ? join(folder, "Scripts", `${name}.exe`) : join(folder, "bin", name);
}

async function findInstaller(run: Run): Promise<Installer> {
  const [uv, chosen] = await Promise.all([onPath("uv"), fromSetting("interpreter")]);
  if (uv) {
    return { uv, python: chosen ?? ">=3.11" };
  }
  for (const name of chosen ? [chosen] : PYTHONS) {
    const python = await onPath(name);
    if (python && (await run(python, "-I", "-c", IS_SUITABLE))) {
      return { uv, python };
    }
  }
  throw new Error(
    chosen
      ? `The setting cuda-ls.interpreter names ${chosen}, which is not Python 3.11 or later with venv.`
      : "cuda-ls needs uv, or Python 3.11 or later with venv. Install one of them, then choose Retry.",
  );
}

async function installInto(folder: string, wheel: string, { uv, python }: Installer, run: Run): Promise<boolean> {
  const own = inEnvironment(folder, "python");
  return uv
    ? (await run(uv, "venv", "--no-project", "--python", python, folder)) &&
        run(uv, "pip", "install", "--compile-bytecode", "--python", own, wheel)
    : (await run(python, "-I", "-m", "venv", folder)) && run(own, "-I", "-m", "pip", "install", "--no-input", wheel);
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
      abort.abort();
    });
    const run: Run = async (program, ...args) => {
      log.info([program, ...args].join(" "));
      try {
        // Never in the workspace, whose uv.toml or .python-version would choose what runs.
        await promisify(execFile)(program, args, { cwd: storage, signal: abort.signal, windowsHide: true });
        return true;
      } catch (error) {
        if (abort.signal.aborted) {
          throw new Error("The installation of cuda-ls was cancelled.", { cause: error });
        }
        log.warn(String(error));
        return false;
      }
    };
    const installer = await findInstaller(run);
    progress.report({ message: "downloading its dependencies, this once…" });
    // A folder of its own, since another window may be installing too.
    const folder = await mkdtemp(join(storage, prefix));
    try {
      if (!(await installInto(folder, wheel, installer, run))) {
        throw new Error("cuda-ls could not be installed. It needs to reach PyPI. See the log.");
      }
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
    await writeFile(join(folder, COMPLETE), "");
    // On Windows an older server cannot be removed while another window runs it.
    await Promise.allSettled(
      folders.filter((name) => !name.startsWith(prefix)).map((name) => rm(join(storage, name), { recursive: true })),
    );
    return inEnvironment(folder, "cuda-ls");
  });
}
