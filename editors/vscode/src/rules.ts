// Rules' pages, shown as Markdown previews.
import { commands, languages, type TextDocumentContentProvider, Uri, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { rulesRequest } from "./protocol";
import type { Server } from "./server";

export const RULE_SCHEME = "cuda-ls-rule";
export const SHOW_RULE = "cuda-ls.showRule";

export async function showRule(name: string): Promise<void> {
  await commands.executeCommand("markdown.showPreviewToSide", Uri.from({ scheme: RULE_SCHEME, path: `/${name}.md` }));
}

/** A finding links to its rule's Markdown file, which VS Code would open as text. */
export function withRenderedPages(uri: string): Uri {
  const name = /\/rules\/([\w-]+)\.md$/.exec(uri)?.[1];
  return name ? Uri.from({ scheme: "command", path: SHOW_RULE, query: JSON.stringify([name]) }) : Uri.parse(uri);
}

export function rulePages(server: Server): TextDocumentContentProvider {
  return {
    async provideTextDocumentContent(uri) {
      const rules = await (await server.running())?.sendRequest(rulesRequest, {});
      // The preview has no colours for CUDA.
      return rules?.find((rule) => uri.path === `/${rule.name}.md`)?.page.replaceAll("```cuda", "```cpp");
    },
  };
}

function rulesOnCursorLine(): unknown[] {
  const editor = window.activeTextEditor;
  if (!editor) {
    return [];
  }
  const line = editor.document.lineAt(editor.selection.active).range;
  return languages
    .getDiagnostics(editor.document.uri)
    .filter((finding) => finding.source === "cuda-ls" && finding.range.intersection(line))
    .map(({ code }) => (typeof code === "object" ? code.value : code));
}

/** The rule reported on the cursor's line; asks unless there is just one. */
export async function explainRule(client: LanguageClient): Promise<void> {
  const reported = rulesOnCursorLine();
  const rules = await client.sendRequest(rulesRequest, {});
  const items = rules
    .filter((rule) => reported.length === 0 || reported.includes(rule.name))
    .map((rule) => ({ label: rule.name, description: rule.severity, detail: rule.summary.replaceAll("`", "") }));
  const picked =
    items.length === 1 ? items[0] : await window.showQuickPick(items, { title: "Explain a Rule", matchOnDetail: true });
  if (picked) {
    await showRule(picked.label);
  }
}
