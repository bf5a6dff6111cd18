import { commands, type ExtensionContext, type TextDocument, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { Colours } from "./colours";
import { mentionsCuda } from "./documents";
import { chooseTarget, fixAll } from "./edits";
import { PTX_SCHEME, ptxDocuments, showPtx } from "./ptx";
import { explainRule, RULE_SCHEME, rulePages, SHOW_RULE, showRule } from "./rules";
import { Server } from "./server";
import { onDidChangeSurroundings } from "./settings";
import { Status } from "./status";
import { openExample } from "./walkthrough";

const LAUNCH_SETTINGS = ["cuda-ls.enable", "cuda-ls.path", "cuda-ls.interpreter"];

let active: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel("cuda-ls", { log: true });
  const status = new Status();
  const colours = new Colours();
  const server = new Server(context, log, status, colours);
  active = server;

  const startFor = (document: TextDocument) => {
    if (!server.isWanted && mentionsCuda(document)) {
      void server.restart();
    }
  };
  const restartIf = (condition: boolean) => {
    if (condition && server.isWanted) {
      void server.restart();
    }
  };
  const withClient = (action: (client: LanguageClient) => Promise<void>) => async () => {
    const client = await server.running();
    if (client) {
      await action(client);
    }
  };

  context.subscriptions.push(
    log,
    status,
    colours,
    commands.registerCommand("cuda-ls.chooseTarget", withClient(chooseTarget)),
    commands.registerCommand("cuda-ls.fixAll", withClient(fixAll)),
    commands.registerCommand("cuda-ls.explainRule", withClient(explainRule)),
    commands.registerCommand("cuda-ls.showPtx", withClient(showPtx)),
    commands.registerCommand(SHOW_RULE, showRule),
    commands.registerCommand("cuda-ls.openExample", () => openExample(context)),
    commands.registerCommand("cuda-ls.restart", () => server.restart()),
    commands.registerCommand("cuda-ls.showLog", () => {
      log.show();
    }),
    workspace.registerTextDocumentContentProvider(RULE_SCHEME, rulePages(server)),
    workspace.registerTextDocumentContentProvider(PTX_SCHEME, ptxDocuments),
    workspace.onDidOpenTextDocument(startFor),
    workspace.onDidSaveTextDocument(startFor),
    // A notebook may be worked in for hours before it is saved.
    workspace.onDidChangeTextDocument(({ document }) => {
      if (document.uri.scheme === "vscode-notebook-cell") {
        startFor(document);
      }
    }),
    workspace.onDidChangeWorkspaceFolders(() => server.startForProject()),
    workspace.onDidChangeConfiguration((change) => {
      restartIf(LAUNCH_SETTINGS.some((key) => change.affectsConfiguration(key)));
    }),
    onDidChangeSurroundings(() => void server.sendSettings()),
    workspace.onDidGrantWorkspaceTrust(() => {
      restartIf(workspace.getConfiguration("cuda-ls").get<string>("path", "") !== "");
    }),
  );
  workspace.textDocuments.forEach(startFor);
  void server.startForProject();
}

export function deactivate(): Promise<void> | undefined {
  return active?.stop();
}
