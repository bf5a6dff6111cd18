// The server's additions to LSP.
import { NotificationType, RequestType } from "vscode-languageclient/node";

export interface Target {
  uri: string;
  cubin: string[];
  ptx: string[];
  gpu: string[];
  toolkit: string | null;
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
}

export const targetNotification = new NotificationType<Target>("cuda-ls/target");
export const targetChoicesRequest = new RequestType<{ uri: string }, TargetChoices, void>("cuda-ls/targetChoices");
export const rulesRequest = new RequestType<object, Rule[], void>("cuda-ls/rules");
