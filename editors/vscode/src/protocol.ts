// The server's additions to LSP.
import { NotificationType, RequestType } from "vscode-languageclient/node";

export interface Target {
  uri: string;
  cubin: string[];
  ptx: string[];
  gpu: string[];
  toolkit: string | null;
  platform: string;
  source: string | null;
  reason: string | null;
}

export interface Rule {
  name: string;
  severity: string;
  summary: string;
  page: string;
}

interface TargetChoices {
  archs: string[];
  cards: { name: string; arch: string }[];
  current: string[];
  clear: TargetChange[];
}

export interface TargetChange {
  title: string;
  note: string;
  writes: string[];
  command: string;
  arguments: string[];
}

export type TargetWish = { arch: string } | { card: string };

export const targetNotification = new NotificationType<Target>("cuda-ls/target");
export const targetChoicesRequest = new RequestType<{ uri: string }, TargetChoices, void>("cuda-ls/targetChoices");
export const targetChangesRequest = new RequestType<
  { uri: string } & TargetWish,
  { changes: TargetChange[]; reason: string | null },
  void
>("cuda-ls/targetChanges");
export const rulesRequest = new RequestType<object, Rule[], void>("cuda-ls/rules");
