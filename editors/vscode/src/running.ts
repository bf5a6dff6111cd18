// Finding and starting programs.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import which from "which";

export interface Surroundings {
  /** Never the workspace, whose uv.toml or .python-version would choose what runs. */
  cwd: string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** The program's output, or null if it fails. */
export type Run = (program: string, args: string[], input?: string) => Promise<string | null>;

export function onPath(name: string): Promise<string | null> {
  return which(name, { nothrow: true });
}

/** A batch file, such as a shim of pyenv-win, starts only through cmd.exe. Give it only plain words. */
export function commandLine<Options>(program: string, args: string[], options: Options) {
  const shell = process.platform === "win32" && /\.(?:bat|cmd)$/i.test(program);
  return {
    command: shell ? [`"${program}"`, ...args].join(" ") : program,
    args: shell ? [] : args,
    options: { ...options, shell, windowsHide: true },
  };
}

export function runner(surroundings: Surroundings, log: (line: string) => void): Run {
  return async (program, words, input) => {
    log([program, ...words].join(" "));
    const { command, args, options } = commandLine(program, words, surroundings);
    try {
      const running = promisify(execFile)(command, args, options);
      // A program that fails may close its input unread.
      running.child.stdin?.on("error", () => undefined).end(input);
      return (await running).stdout;
    } catch (error) {
      surroundings.signal?.throwIfAborted();
      log(String(error));
      return null;
    }
  };
}
