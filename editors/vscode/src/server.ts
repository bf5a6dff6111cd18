// The server's life: started by a project or a document with CUDA, and again when the user asks.
import { mkdir } from "node:fs/promises";
import { commands, type ExtensionContext, type LogOutputChannel, window, workspace } from "vscode";
import { DidChangeConfigurationNotification, type LanguageClient, State } from "vscode-languageclient/node";
import { createClient } from "./client";
import type { Colours } from "./colours";
import { carriedServer } from "./install";
import { fromSetting } from "./programs";
import { targetNotification } from "./protocol";
import { onPath, runner } from "./running";
import { serverSettings } from "./settings";
import type { Status } from "./status";
import { messageOf } from "./text";

export class Server {
  private client: LanguageClient | undefined;
  /** The latest start. Each waits for the one before, so that two servers never run. */
  private starting: Promise<void> | undefined;

  constructor(
    private readonly context: ExtensionContext,
    private readonly log: LogOutputChannel,
    private readonly status: Status,
    private readonly colours: Colours,
  ) {}

  get isWanted(): boolean {
    return this.starting !== undefined;
  }

  /** So that the project's problems show before any file is opened. Installed packages are not the project. */
  async startForProject(): Promise<void> {
    const sources = await workspace.findFiles("**/*.cu", "**/{.venv,venv,site-packages,node_modules}/**", 1);
    if (sources.length > 0 && !this.isWanted) {
      await this.restart();
    }
  }

  restart(): Promise<void> {
    this.starting = (this.starting ?? Promise.resolve())
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => void this.reportFailure(error));
    return this.starting;
  }

  /** For a command: the client, or else the user is told why not. */
  async running(): Promise<LanguageClient | undefined> {
    await (this.starting ?? this.restart());
    if (this.client?.isRunning()) {
      return this.client;
    }
    void window.showWarningMessage(
      isEnabled() ? "cuda-ls is not running. Try “cuda-ls: Restart Server”." : "The setting cuda-ls.enable is off.",
    );
    return undefined;
  }

  /** In turn with restarts, which the same change may cause: sending to a client that is stopping is an error. */
  async sendSettings(): Promise<void> {
    this.starting = this.starting
      ?.then(async () => {
        if (this.client?.isRunning()) {
          const settings = { "cuda-ls": serverSettings() };
          await this.client.sendNotification(DidChangeConfigurationNotification.type, { settings });
        }
      })
      .catch((error: unknown) => {
        this.log.warn(messageOf(error));
      });
    await this.starting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    this.status.setState("off");
    this.colours.clear();
    // A server that hangs or has crashed must not prevent the next one.
    await client?.dispose().catch((error: unknown) => {
      this.log.warn(messageOf(error));
    });
  }

  private async start(): Promise<void> {
    if (!isEnabled()) {
      return;
    }
    this.status.setState("starting");
    // The server runs here, outside the workspace, whose files could steer a launcher such as pyenv's.
    const storage = this.context.globalStorageUri.fsPath;
    await mkdir(storage, { recursive: true });
    const command =
      (await fromSetting("path")) ?? (await this.workingOnPath(storage)) ?? (await carriedServer(this.context, this.log));
    this.log.info(`Starting ${command}`);

    const client = createClient(command, storage, this.log, this.colours, () => this.sendSettings());
    client.onNotification(targetNotification, (target) => {
      this.status.setTarget(target);
    });
    client.onDidChangeState(({ newState }) => {
      if (client === this.client) {
        this.status.setState(newState === State.Running ? "running" : newState === State.Starting ? "starting" : "failed");
      }
    });
    this.client = client;
    await client.start();
  }

  /** A shim is on PATH even while the Python that has cuda-ls is not the chosen one. */
  private async workingOnPath(cwd: string): Promise<string | null> {
    const program = await onPath("cuda-ls");
    const run = runner({ cwd }, this.log.info.bind(this.log));
    return program && (await run(program, ["--version"])) !== null ? program : null;
  }

  private async reportFailure(error: unknown): Promise<void> {
    this.log.error(messageOf(error));
    this.status.setState("failed");
    const choice = await window.showErrorMessage(messageOf(error), "Retry", "Show Log", "Settings");
    if (choice === "Retry") {
      await this.restart();
    } else if (choice === "Show Log") {
      this.log.show();
    } else if (choice === "Settings") {
      await commands.executeCommand("workbench.action.openSettings", `@ext:${this.context.extension.id}`);
    }
  }
}

function isEnabled(): boolean {
  return workspace.getConfiguration("cuda-ls").get("enable", true);
}
