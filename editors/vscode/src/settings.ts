// The settings as the server gets them: `features` decided, and `compileOnSave` only where the user trusts the code.
import { Disposable, extensions, workspace } from "vscode";

/** Each extension that serves C++, with the setting and the value that switch its server off. */
const CPP_SERVERS = [
  { id: "llvm-vs-code-extensions.vscode-clangd", setting: "clangd.enable", off: "false" },
  { id: "ms-vscode.cpptools", setting: "C_Cpp.intelliSenseEngine", off: "disabled" },
];

export function isBesideCppServer(): boolean {
  const settings = workspace.getConfiguration();
  const features = settings.get<string>("cuda-ls.features", "auto");
  if (features !== "auto") {
    return features === "cuda";
  }
  return CPP_SERVERS.some(
    ({ id, setting, off }) => extensions.getExtension(id) && String(settings.get<unknown>(setting)).toLowerCase() !== off,
  );
}

export function serverSettings(): object {
  const settings = workspace.getConfiguration().get<Record<string, unknown>>("cuda-ls", {});
  // A default is left out, so that an older server on PATH does not complain of the key.
  return {
    ...settings,
    platform: settings.platform === "" ? undefined : settings.platform,
    features: isBesideCppServer() ? "cuda" : undefined,
    compileOnSave: settings.compileOnSave === true && workspace.isTrusted ? true : undefined,
  };
}

/** What changes `serverSettings`, other than our own settings. */
export function onDidChangeSurroundings(listener: () => void): Disposable {
  return Disposable.from(
    extensions.onDidChange(listener),
    workspace.onDidGrantWorkspaceTrust(listener),
    workspace.onDidChangeConfiguration((change) => {
      if (CPP_SERVERS.some(({ setting }) => change.affectsConfiguration(setting))) {
        listener();
      }
    }),
  );
}
