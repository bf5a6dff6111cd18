// The commands that have the server edit files.
import { type QuickPickItem, QuickPickItemKind, type Uri, window } from "vscode";
import { ExecuteCommandRequest, type LanguageClient } from "vscode-languageclient/node";
import { isServed } from "./documents";
import { targetChoicesRequest } from "./protocol";
import type { Status } from "./status";

function activeFile(): Uri | undefined {
  const document = window.activeTextEditor?.document;
  if (document && isServed(document)) {
    return document.uri;
  }
  void window.showInformationMessage("Open a CUDA file first.");
  return undefined;
}

async function execute(client: LanguageClient, name: string, ...args: string[]): Promise<void> {
  await client.sendRequest(ExecuteCommandRequest.type, { command: `cuda-ls.server.${name}`, arguments: args });
}

export async function fixAll(client: LanguageClient): Promise<void> {
  const file = activeFile();
  if (file) {
    await execute(client, "fixAll", file.toString());
  }
}

export async function chooseTarget(client: LanguageClient, status: Status): Promise<void> {
  const file = activeFile();
  if (!file) {
    return;
  }
  const { archs, cards } = await client.sendRequest(targetChoicesRequest, { uri: file.toString() });
  const current = status.targetOf(file)?.cubin ?? [];
  const describe = (arch: string): string => {
    const examples = cards.filter((card) => card.arch === arch).map((card) => card.name);
    return current.includes(arch) ? "current" : examples.slice(0, 3).join(", ");
  };
  // The first entry is preselected, so a stray Enter should find the one that changes nothing.
  archs.sort((a, b) => Number(current.includes(b)) - Number(current.includes(a)));
  const items: (QuickPickItem & { command?: string })[] = [
    { label: "Build for (edits the build file)", kind: QuickPickItemKind.Separator },
    ...archs.map((arch) => ({ label: arch, description: describe(arch), command: "setArch" })),
    { label: "Runs on (edits cuda-ls.toml)", kind: QuickPickItemKind.Separator },
    ...cards.map((card) => ({ label: card.name, description: card.arch, command: "setGpu" })).reverse(),
  ];
  const picked = await window.showQuickPick(items, {
    title: "CUDA Target",
    placeHolder: "Type an architecture to build for, or the card that the code runs on",
  });
  if (picked?.command) {
    await execute(client, picked.command, file.toString(), picked.label);
  }
}
