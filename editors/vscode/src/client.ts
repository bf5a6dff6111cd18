// How the language client is set up.
import { type LogOutputChannel, Uri, window, workspace } from "vscode";
import {
  CancellationToken,
  LanguageClient,
  MessageType,
  ShowMessageNotification,
  type WorkspaceEdit,
} from "vscode-languageclient/node";
import { isBuildFile, served } from "./documents";
import { withoutLinks } from "./text";

function editedUris(edit: WorkspaceEdit): Uri[] {
  const changes = (edit.documentChanges ?? []).flatMap((change) => ("textDocument" in change ? [change.textDocument.uri] : []));
  return [...Object.keys(edit.changes ?? {}), ...changes].map((uri) => Uri.parse(uri));
}

/** A build file left unsaved would show one target and build another. The user's own changes stay unsaved. */
async function savingBuildFiles<Result>(edit: WorkspaceEdit, apply: () => Thenable<Result> | Result): Promise<Result> {
  const dirty = workspace.textDocuments.filter((document) => document.isDirty);
  const result = await apply();
  for (const uri of editedUris(edit)) {
    const document = await workspace.openTextDocument(uri);
    if (isBuildFile(document) && !dirty.includes(document)) {
      await document.save();
    }
  }
  return result;
}

export function createClient(command: string, cwd: string, log: LogOutputChannel): LanguageClient {
  const client = new LanguageClient(
    "cuda-ls",
    "cuda-ls",
    { command, args: ["server"], options: { cwd } },
    {
      documentSelector: served,
      outputChannel: log,
      initializationOptions: () => workspace.getConfiguration().get<unknown>("cuda-ls"),
      middleware: {
        workspace: {
          handleApplyEdit: (params, next) => savingBuildFiles(params.edit, () => next(params, CancellationToken.None)),
        },
      },
    },
  );
  client.onNotification(ShowMessageNotification.type, ({ type, message }) => {
    const text = withoutLinks(message);
    if (type === MessageType.Error) {
      void window.showErrorMessage(text);
    } else if (type === MessageType.Warning) {
      void window.showWarningMessage(text);
    } else {
      void window.showInformationMessage(text);
    }
  });
  return client;
}
