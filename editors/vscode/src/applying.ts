// Edits to files that the user is not looking at.
import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { Range, type TextDocument, Uri, ViewColumn, window, workspace, WorkspaceEdit } from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { messageOf, withoutLinks } from "./text";

interface Before {
  uri: Uri;
  line: number;
  /** Undefined for a file that the edit creates. */
  text?: string;
  isDirty: boolean;
}

/** Saving a GBK or Latin-1 file that VS Code has read as UTF-8 destroys every character that it could not decode. */
export async function refuseMisdecoded(uris: Uri[]): Promise<void> {
  for (const uri of uris.filter(({ fsPath }) => existsSync(fsPath))) {
    if (!isUtf8(await workspace.fs.readFile(uri)) && (await workspace.openTextDocument(uri)).getText().includes("\uFFFD")) {
      throw new Error(
        `${basename(uri.fsPath)} is not UTF-8, and saving it as that would damage it. Set files.encoding to its encoding, and try again.`,
      );
    }
  }
}

async function filesBefore(edit: lsp.WorkspaceEdit): Promise<Before[]> {
  const changes = (edit.documentChanges ?? []).filter((change) => "textDocument" in change);
  return Promise.all(
    changes.map(async ({ textDocument, edits }) => {
      const uri = Uri.parse(textDocument.uri);
      const document = existsSync(uri.fsPath) ? await workspace.openTextDocument(uri) : undefined;
      return { uri, line: edits[0]?.range.start.line ?? 0, text: document?.getText(), isDirty: document?.isDirty ?? false };
    }),
  );
}

type Edited = Before & { document: TextDocument; written: string };

async function undo(files: Edited[]): Promise<void> {
  const edit = new WorkspaceEdit();
  for (const file of files) {
    const document = (file.document = await workspace.openTextDocument(file.uri));
    if (document.getText() !== file.written) {
      void window.showWarningMessage(withoutLinks(`cuda-ls: ${basename(file.uri.fsPath)} has changed since, so nothing was undone.`));
      return;
    }
    if (file.text === undefined) {
      edit.deleteFile(file.uri);
    } else {
      edit.replace(file.uri, new Range(document.positionAt(0), document.positionAt(file.written.length)), file.text);
    }
  }
  if (await workspace.applyEdit(edit)) {
    await Promise.all(files.filter(({ text, isDirty }) => text !== undefined && !isDirty).map(({ document }) => document.save()));
  }
}

/** Shows each edited line and saves it: left unsaved, it would show one target and build another. The user's own changes stay unsaved. */
export async function applyTargetChange<Result extends lsp.ApplyWorkspaceEditResult | Error>(
  label: string,
  edit: lsp.WorkspaceEdit,
  apply: () => Promise<Result>,
): Promise<Result | lsp.ApplyWorkspaceEditResult> {
  const before = await filesBefore(edit);
  try {
    await refuseMisdecoded(before.map(({ uri }) => uri));
  } catch (error) {
    return { applied: false, failureReason: messageOf(error) };
  }
  const result = await apply();
  if (result instanceof Error || !result.applied) {
    return result;
  }
  const edited: Edited[] = [];
  for (const file of before) {
    const document = await workspace.openTextDocument(file.uri);
    if (!file.isDirty) {
      await document.save();
    }
    const selection = document.lineAt(Math.min(file.line, document.lineCount - 1)).range;
    await window.showTextDocument(document, { viewColumn: ViewColumn.Beside, preserveFocus: true, preview: false, selection });
    edited.push({ ...file, document, written: document.getText() });
  }
  void window.showInformationMessage(withoutLinks(`cuda-ls: ${label}`), "Undo").then((answer) => answer && undo(edited));
  return result;
}
