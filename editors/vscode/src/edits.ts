// The commands that have the server edit files.
import { type QuickPickItem, QuickPickItemKind, type Uri, window } from "vscode";
import { ExecuteCommandRequest, type LanguageClient } from "vscode-languageclient/node";
import { isServed } from "./documents";
import { type TargetChange, targetChangesRequest, targetChoicesRequest, type TargetWish } from "./protocol";
import { withoutIcons, withoutLinks } from "./text";

function activeFile(): Uri | undefined {
  const document = window.activeTextEditor?.document;
  if (document && isServed(document)) {
    return document.uri;
  }
  void window.showInformationMessage("Open a CUDA file first.");
  return undefined;
}

export async function fixAll(client: LanguageClient): Promise<void> {
  const file = activeFile();
  if (file) {
    await client.sendRequest(ExecuteCommandRequest.type, { command: "cuda-ls.server.fixAll", arguments: [file.toString()] });
  }
}

interface Entry extends QuickPickItem {
  wish?: TargetWish;
  change?: TargetChange;
}

function separator(label: string): Entry {
  return { label, kind: QuickPickItemKind.Separator };
}

function entryOf(change: TargetChange): Entry {
  const [label, description, detail] = [change.title.replaceAll("`", ""), change.note.replaceAll("`", ""), change.writes.join("   ")];
  return { label: withoutIcons(label), description: withoutIcons(description), detail: withoutIcons(detail), change };
}

/** The first entry is selected at first, so in each list it is one that loses nothing. */
async function pickChange(client: LanguageClient, uri: string): Promise<TargetChange | undefined> {
  const { archs, cards, current, clear } = await client.sendRequest(targetChoicesRequest, { uri });
  const keep: Entry = { label: current.length > 0 ? `Keep ${current.join(", ")}` : "Keep the target as it is", description: "current" };
  const describe = (arch: string): string => {
    const examples = cards.filter((card) => card.arch === arch).map((card) => card.name);
    return current.includes(arch) ? "in use" : examples.slice(0, 3).join(", ");
  };
  const picked = await window.showQuickPick<Entry>(
    [
      keep,
      ...clear.map(entryOf),
      separator("Architectures"),
      ...[...new Set([...current, ...archs])].map((arch) => ({ label: arch, description: describe(arch), wish: { arch } })),
      separator("Cards that the code runs on"),
      ...cards.map(({ name, arch }) => ({ label: name, description: arch, wish: { card: name } })).reverse(),
    ],
    { title: "CUDA Target", placeHolder: "Type an architecture or a card. The next step shows what would be written." },
  );
  if (!picked?.wish) {
    return picked?.change;
  }

  const { changes, reason } = await client.sendRequest(targetChangesRequest, { uri, ...picked.wish });
  if (reason) {
    void window.showInformationMessage(withoutLinks(`cuda-ls: ${reason}`));
    return undefined;
  }
  const entries = changes.map(entryOf);
  const confirmed = await window.showQuickPick(current.includes(picked.label) ? [keep, ...entries] : [...entries, keep], {
    title: `CUDA Target: ${picked.label}`,
    // A long note does not fit beside its entry.
    placeHolder: entries.length === 1 && entries[0]?.description ? entries[0].description : "Choose what to write",
  });
  return confirmed?.change;
}

export async function chooseTarget(client: LanguageClient): Promise<void> {
  const file = activeFile();
  const change = file && (await pickChange(client, file.toString()));
  if (change) {
    await client.sendRequest(ExecuteCommandRequest.type, { command: change.command, arguments: change.arguments });
  }
}
