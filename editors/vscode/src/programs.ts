// Finding the programs that the settings name.
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { workspace } from "vscode";
import { onPath } from "./running";

/** Null if the setting is empty. VS Code itself withholds an untrusted workspace's value. */
export async function fromSetting(key: "path" | "interpreter"): Promise<string | null> {
  const setting = workspace.getConfiguration("cuda-ls").get(key, "").trim();
  if (!setting) {
    return null;
  }
  let program = setting.replace(/^(?:~|\$\{userHome\})(?=[\\/])/, homedir);
  if (/[\\/]/.test(program) && !isAbsolute(program)) {
    // The user's own setting, but the workspace's program.
    const folder = workspace.workspaceFolders?.[0];
    if (!folder || !workspace.isTrusted) {
      return null;
    }
    program = resolve(folder.uri.fsPath, program.replace("${workspaceFolder}", "."));
  }
  const found = await onPath(program);
  if (!found) {
    throw new Error(`The setting cuda-ls.${key} names ${program}, which is not a program.`);
  }
  return found;
}
