// How the language client is set up.
import { type CodeLens, type LogOutputChannel, type TextDocument, Uri, window, workspace } from "vscode";
import {
  CancellationToken,
  LanguageClient,
  type Location,
  MessageType,
  ShowMessageNotification,
  type WorkspaceEdit,
} from "vscode-languageclient/node";
import type { Colours } from "./colours";
import { isBuildFile, served } from "./documents";
import { isBesideCppServer, serverSettings } from "./settings";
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

/** Launches open in a peek view below the kernel, where the server would ask with a notification. */
function peekingLaunches(client: LanguageClient, document: TextDocument, lens: CodeLens): CodeLens {
  if (lens.command?.command === "cuda-ls.server.showLaunches") {
    const places = (lens.command.arguments?.[1] as Location[]).map((place) => client.protocol2CodeConverter.asLocation(place));
    lens.command.command = "editor.action.goToLocations";
    lens.command.arguments = [document.uri, lens.range.start, places, "peek"];
  }
  return lens;
}

export function createClient(
  command: string,
  cwd: string,
  log: LogOutputChannel,
  colours: Colours,
  sendSettings: () => Promise<void>,
): LanguageClient {
  const client: LanguageClient = new LanguageClient(
    "cuda-ls",
    "cuda-ls",
    { command, args: ["server"], options: { cwd } },
    {
      documentSelector: served,
      outputChannel: log,
      initializationOptions: serverSettings,
      middleware: {
        provideCodeLenses: async (document, token, next) =>
          (await next(document, token))?.map((lens) => peekingLaunches(client, document, lens)),
        async provideDocumentSemanticTokens(document, token, next) {
          const version = document.version;
          const tokens = await next(document, token);
          const legend = client.initializeResult?.capabilities.semanticTokensProvider?.legend;
          const rest = tokens && legend && colours.paint(document, version, tokens, legend);
          return isBesideCppServer() ? null : rest;
        },
        workspace: {
          configuration: ({ items }) => items.map(serverSettings),
          didChangeConfiguration: sendSettings,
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
