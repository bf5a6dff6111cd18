// The status-bar item: the active file's target, or the server's trouble.
import { Disposable, StatusBarAlignment, ThemeColor, Uri, window, workspace } from "vscode";
import { isServed } from "./documents";
import type { Target } from "./protocol";
import { withoutIcons } from "./text";

type State = "off" | "starting" | "running" | "failed";

function label({ cubin, ptx, source }: Target): string {
  const archs = cubin.length > 0 ? cubin : ptx;
  if (archs.length === 0) {
    return "CUDA arch unknown";
  }
  const text = archs.length > 3 ? [archs[0], archs.at(-1)].join("…") : archs.join(", ");
  return source ? `${text} (${source})` : text;
}

function details(target: Target): string {
  const rows: [string, string | null][] = [
    ["Built for", [...target.cubin, ...target.ptx].join(", ")],
    ["From", target.source],
    ["Unknown", target.reason],
    ["Runs on", target.gpu.join(", ")],
    ["Toolkit", target.toolkit],
    ["Platform", target.platform],
  ];
  const known = rows.flatMap(([name, value]) => (value ? [`${name}: ${value}`] : []));
  return [...known, "Click to choose an architecture or a card."].join("\n");
}

export class Status implements Disposable {
  private readonly item = window.createStatusBarItem("target", StatusBarAlignment.Right, 101);
  private readonly targets = new Map<string, Target>();
  private state: State = "off";
  private readonly resources = Disposable.from(
    this.item,
    window.onDidChangeActiveTextEditor(() => {
      this.draw();
    }),
    workspace.onDidCloseTextDocument(({ uri }) => this.targets.delete(uri.toString())),
  );

  constructor() {
    this.item.name = "CUDA Target";
  }

  setState(state: State): void {
    this.state = state;
    if (state !== "running") {
      this.targets.clear();
    }
    this.draw();
  }

  setTarget(target: Target): void {
    // Parsed, because the server may spell a drive letter or an escape differently.
    this.targets.set(Uri.parse(target.uri).toString(), target);
    this.draw();
  }

  private targetOf(uri: Uri): Target | undefined {
    return this.targets.get(uri.toString());
  }

  dispose(): void {
    this.resources.dispose();
  }

  private draw(): void {
    const document = window.activeTextEditor?.document;
    const target = document && this.targetOf(document.uri);
    const concernsUs = document && isServed(document);
    if (target) {
      this.show(`$(chip) ${withoutIcons(label(target))}`, withoutIcons(details(target)), "cuda-ls.chooseTarget");
    } else if (concernsUs && this.state === "starting") {
      this.show("$(loading~spin) cuda-ls", "Starting. Click for the log.", "cuda-ls.showLog");
    } else if (concernsUs && this.state === "failed") {
      this.show("$(error) cuda-ls", "Not running: nothing is checked. Click to try again.", "cuda-ls.restart");
    } else {
      this.item.hide();
    }
  }

  private show(text: string, tooltip: string, command: string): void {
    const backgroundColor = this.state === "failed" ? new ThemeColor("statusBarItem.errorBackground") : undefined;
    Object.assign(this.item, { text, tooltip, command, backgroundColor });
    this.item.show();
  }
}
