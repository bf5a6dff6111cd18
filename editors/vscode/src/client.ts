// How the language client is set up.
import { type CodeLens, type LogOutputChannel, type TextDocument, window } from "vscode";
import {
  CancellationToken,
  type InitializeParams,
  LanguageClient,
  type Location,
  type MessageSignature,
  MessageType,
  ShowMessageNotification,
} from "vscode-languageclient/node";
import type { Colours } from "./colours";
import { applyTargetChange, refuseMisdecoded } from "./applying";
import { isPython, served } from "./documents";
import { withRenderedPages } from "./rules";
import { commandLine } from "./running";
import { isBesideCppServer, serverSettings } from "./settings";
import { withoutLinks } from "./text";

class Client extends LanguageClient {
  /** Hovers can show pictures here, which LSP has no way to say. */
  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { markdownImages: true };
  }

  /** A request that a restart cuts off is no failure to tell the user of. */
  override handleFailedRequest<Result>(
    type: MessageSignature,
    token: CancellationToken | undefined,
    error: unknown,
    fallback: Result,
    ...options: (boolean | undefined)[]
  ): Result {
    return this.isRunning() ? super.handleFailedRequest(type, token, error, fallback, ...options) : fallback;
  }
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
  const client: LanguageClient = new Client(
    "cuda-ls",
    "cuda-ls",
    commandLine(command, ["server"], { cwd }),
    {
      documentSelector: served,
      outputChannel: log,
      initializationOptions: serverSettings,
      uriConverters: { code2Protocol: (uri) => uri.toString(), protocol2Code: withRenderedPages },
      middleware: {
        async provideRenameEdits(document, position, name, token, next) {
          const edit = await next(document, position, name, token);
          const others = edit?.entries().map(([uri]) => uri) ?? [];
          await refuseMisdecoded(others.filter((uri) => uri.toString() !== document.uri.toString()));
          return edit;
        },
        provideCodeLenses: async (document, token, next) =>
          (await next(document, token))?.map((lens) => peekingLaunches(client, document, lens)),
        async provideDocumentSemanticTokens(document, token, next) {
          const version = document.version;
          const tokens = await next(document, token);
          const legend = client.initializeResult?.capabilities.semanticTokensProvider?.legend;
          const rest = tokens && legend && colours.paint(document, version, tokens, legend);
          // VS Code takes its tokens from one server only.
          return isBesideCppServer() || isPython(document) ? null : rest;
        },
        workspace: {
          configuration: ({ items }) => items.map(serverSettings),
          didChangeConfiguration: sendSettings,
          // Only a change of target has a label.
          handleApplyEdit(params, next) {
            const apply = async () => next(params, CancellationToken.None);
            return params.label ? applyTargetChange(params.label, params.edit, apply) : apply();
          },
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
