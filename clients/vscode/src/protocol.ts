/** The server's custom messages. docs/protocol.md describes each field. */

import { NotificationType, type Position, type Range, RequestType } from "vscode-languageclient";

/** A command's argument: a place in a file, or a repair that the server has named. */
export type Target = { uri: string; position: Position } | { id: number };

export interface State {
  id: number;
  uri: string;
  range: Range;
  function: string;
  status: string;
  summary: string;
  message: string;
  hasPatch: boolean;
  hasPartial: boolean;
  hasTests: boolean;
  closed: boolean;
}

export interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

export interface Change {
  uri: string;
  function: string;
  oldText: string;
  newText: string;
  hunks: Hunk[];
}

export interface Preview extends Change {
  id: number;
  reason: "ready" | "requested" | "moved";
  range: Range;
  evidence: string;
  warnings: string[];
  partial: boolean;
  hasNext: boolean;
  stale: boolean;
}

export interface TreeNode {
  id: number;
  parent: number | null;
  origin: string;
  summary: string;
  passed: number;
  total: number;
  refined: number;
  verdicts: string[];
  reflection: string;
  critique: string;
  offered: boolean;
}

export interface Tree {
  id: number;
  reason: "changed" | "requested";
  function: string;
  nodes: TreeNode[];
}

export interface WrittenTests {
  id: number;
  reason: "ready" | "requested";
  uri: string;
  text: string;
}

export const stateChanged = new NotificationType<State>("suture/state");
export const previewSent = new NotificationType<Preview>("suture/preview");
export const treeSent = new NotificationType<Tree>("suture/tree");
export const testsSent = new NotificationType<WrittenTests>("suture/tests");
export const configure = new NotificationType<Record<string, unknown>>("suture/configure");
export const nodeDiff = new RequestType<{ id: number; node: number }, Change | null, void>(
  "suture/nodeDiff",
);

export function isActive(state: State): boolean {
  return state.status === "queued" || state.status === "running";
}
