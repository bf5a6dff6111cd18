// Show PTX: the kernel under the cursor, compiled, in a read-only editor beside its source.
import { EventEmitter, type TextDocumentContentProvider, Uri, ViewColumn, window, workspace } from "vscode";
import { type LanguageClient, RequestType, ResponseError } from "vscode-languageclient/node";
import { withoutLinks } from "./text";

export const PTX_SCHEME = "cuda-ls-ptx";

const ptxRequest = new RequestType<{ uri: string; line: number }, { kernel: string; text: string }, void>("cuda-ls/ptx");
const texts = new Map<string, string>();
const changes = new EventEmitter<Uri>();

export const ptxDocuments: TextDocumentContentProvider = {
  onDidChange: changes.event,
  provideTextDocumentContent: (uri) => texts.get(uri.toString()),
};

export async function showPtx(client: LanguageClient): Promise<void> {
  const editor = window.activeTextEditor;
  if (!editor) {
    return;
  }
  if (!workspace.isTrusted) {
    void window.showWarningMessage("cuda-ls compiles only in a workspace that you trust.");
    return;
  }
  const source = editor.document.uri.toString();
  const compiled = client.sendRequest(ptxRequest, { uri: source, line: editor.selection.active.line });
  window.setStatusBarMessage("$(sync~spin) Compiling to PTX", compiled);
  try {
    const { kernel, text } = await compiled;
    const uri = Uri.from({ scheme: PTX_SCHEME, path: `/${kernel}.ptx`, query: source });
    texts.set(uri.toString(), text);
    changes.fire(uri);
    await window.showTextDocument(uri, { viewColumn: ViewColumn.Beside, preserveFocus: true });
  } catch (error) {
    if (!(error instanceof ResponseError)) {
      throw error;
    }
    void window.showErrorMessage(withoutLinks(`cuda-ls: ${error.message}`));
  }
}
