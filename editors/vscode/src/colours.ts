// Draws the server's semantic tokens as decorations. Tokens themselves cannot dim text, themes have no colours for
// CUDA's modifiers, and VS Code takes tokens from one extension only, so ours would displace those of clangd.
import {
  type DecorationRenderOptions,
  DecorationRangeBehavior,
  Disposable,
  Range,
  type SemanticTokens,
  SemanticTokensBuilder,
  type TextDocument,
  ThemeColor,
  window,
} from "vscode";
import type { SemanticTokensLegend } from "vscode-languageclient/node";

const SPACES = ["device", "shared", "constant", "managed", "pinned"];
const STYLES: Record<string, DecorationRenderOptions> = {
  dead: { opacity: "0.45" },
  kernel: { fontWeight: "bold" },
  deviceFunction: { fontStyle: "italic" },
  ...Object.fromEntries(SPACES.map((space) => [space, { color: new ThemeColor(`cudaLs.${space}Memory`) }])),
};

function styleOf(type: string | undefined, modifiers: string[]): string | undefined {
  if (type === "comment") {
    return "dead";
  }
  if (type === "function" || type === "method") {
    return modifiers.includes("kernel") ? "kernel" : "deviceFunction";
  }
  // `threadIdx` and its kin belong to the device without being memory.
  return modifiers.includes("defaultLibrary") ? undefined : SPACES.find((space) => modifiers.includes(space));
}

export class Colours implements Disposable {
  private readonly types = Object.entries(STYLES).map(([style, options]) => ({
    style,
    type: window.createTextEditorDecorationType({ ...options, rangeBehavior: DecorationRangeBehavior.ClosedClosed }),
  }));
  private ranges = new WeakMap<TextDocument, { range: Range; style: string | undefined }[]>();
  private readonly listener = window.onDidChangeVisibleTextEditors(() => {
    this.draw();
  });

  /** Returns the tokens that are left for the theme: all but those of dead branches, which keep their colours. */
  paint(document: TextDocument, version: number, { data }: SemanticTokens, legend: SemanticTokensLegend): SemanticTokens {
    const rest = new SemanticTokensBuilder();
    const ranges = [];
    for (let at = 0, line = 0, column = 0; at < data.length; at += 5) {
      const [down = 0, right = 0, length = 0, type = 0, bits = 0] = data.subarray(at, at + 5);
      line += down;
      column = down > 0 ? right : column + right;
      const style = styleOf(legend.tokenTypes[type], legend.tokenModifiers.filter((_, bit) => bits & (1 << bit)));
      ranges.push({ range: new Range(line, column, line, column + length), style });
      if (style !== "dead") {
        rest.push(line, column, length, type, bits);
      }
    }
    // After a later edit, the decorations that moved with the text are nearer the truth.
    if (version === document.version) {
      this.ranges.set(document, ranges);
      this.draw(document);
    }
    return rest.build();
  }

  clear(): void {
    this.ranges = new WeakMap();
    this.draw();
  }

  dispose(): void {
    Disposable.from(this.listener, ...this.types.map(({ type }) => type)).dispose();
  }

  private draw(only?: TextDocument): void {
    for (const editor of window.visibleTextEditors.filter(({ document }) => document === (only ?? document))) {
      const ranges = this.ranges.get(editor.document) ?? [];
      for (const { style, type } of this.types) {
        editor.setDecorations(type, ranges.filter((each) => each.style === style));
      }
    }
  }
}
