// What the walkthrough's buttons do.
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { type ExtensionContext, Uri, ViewColumn, window } from "vscode";

/** A fresh copy, so that it has its mistake again. */
export async function openExample(context: ExtensionContext): Promise<void> {
  const folder = join(context.globalStorageUri.fsPath, "examples");
  await cp(context.asAbsolutePath("examples"), folder, { recursive: true });
  await window.showTextDocument(Uri.file(join(folder, "blur.cu")), { viewColumn: ViewColumn.Beside });
}
