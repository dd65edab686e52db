/** What the preview tab shows for a patch, a node of the tree, or written tests. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Change, Preview, TreeNode, WrittenTests } from "./protocol";
import { oneLine } from "./text";

export interface Page {
  kind: "patch" | "partial" | "node" | "tests";
  repair: number;
  file: vscode.Uri;
  title: string;
  /** With no old text, the new text is shown alone. */
  oldText?: string;
  newText: string;
  /** The line of the new text to scroll to. */
  line: number;
  lenses: vscode.CodeLens[];
}

// A lens drops a plain space after its icon, so the titles have no-break spaces there.

// Further from the change than this, the function's first line may be off the screen.
const NEARBY_LINES = 10;
const LENS_LENGTH = 90;

export function patchPage(preview: Preview): Page {
  const { id, partial } = preview;
  const warnings = partial ? [] : preview.warnings;
  const page = diffPage(preview, id);
  const top = headingLine(preview, preview.range.start.line);
  const evidence = oneLine(preview.evidence);
  const lenses = partial
    ? [
        lens(top, "$(warning)\u00a0Partial attempt, not a repair"),
        lens(top, evidence),
        lens(top, "Close", "suture.closePreview"),
      ]
    : [
        lens(top, "$(check)\u00a0Accept", "suture.apply", { id }),
        lens(top, "$(discard)\u00a0Reject", "suture.reject", { id }),
        lens(top, "$(arrow-right)\u00a0Next candidate", "suture.next", { id }),
        lens(
          top,
          `$(beaker)\u00a0${evidence}${preview.stale ? " (Accept will test it again)" : ""}`,
        ),
      ];
  // Lenses on one line share a row and don't wrap, so each warning gets a line under the change.
  const below = page.line + (preview.hunks[0]?.lines.length ?? 0);
  const last = preview.newText.split(/\r\n|\r|\n/).length - 1;
  for (const [index, warning] of warnings.entries()) {
    const title = `$(warning)\u00a0${shortened(oneLine(warning))}`;
    const line = Math.min(below + index, last);
    const range = new vscode.Range(line, 0, line, 0);
    const command = { title, tooltip: warning, command: "suture.showWarnings" };
    lenses.push(new vscode.CodeLens(range, { ...command, arguments: [warnings] }));
  }
  const title = `${partial ? "Partial attempt at" : "Repair of"} ${preview.function}`;
  return { ...page, kind: partial ? "partial" : "patch", title, lenses };
}

export function nodePage(change: Change, repair: number, node: TreeNode): Page {
  const top = headingLine(change, definitionLine(change));
  return {
    ...diffPage(change, repair),
    kind: "node",
    title: `Candidate ${node.id} for ${change.function}`,
    lenses: [
      lens(top, `Candidate ${node.id} (${oneLine(node.origin)}), not offered`),
      lens(top, `${node.passed} of ${node.total} tests pass`),
      lens(top, "Close", "suture.closePreview"),
    ],
  };
}

export function testsPage({ id, uri, text }: WrittenTests): Page {
  const file = vscode.Uri.parse(uri);
  const name = oneLine(vscode.workspace.asRelativePath(file));
  return {
    kind: "tests",
    repair: id,
    file,
    title: path.basename(file.fsPath),
    newText: text,
    line: 0,
    lenses: [
      lens(0, `$(add)\u00a0Add as ${name}`, "suture.addTests", { id }),
      lens(0, "Close", "suture.closePreview"),
      lens(0, "$(warning)\u00a0A model wrote these tests. Check that they say what you mean"),
    ],
  };
}

function diffPage({ uri, oldText, newText, hunks }: Change, repair: number) {
  return { repair, file: vscode.Uri.parse(uri), oldText, newText, line: hunks[0]?.start ?? 0 };
}

function shortened(text: string): string {
  if (text.length <= LENS_LENGTH) return text;
  return `${text.slice(0, LENS_LENGTH).replace(/\s+\S*$/, "")}… Read more`;
}

function definitionLine({ oldText, hunks }: Change): number {
  const above = oldText.split(/\r\n|\r|\n/).slice(0, hunks[0]?.start);
  const found = above.findLastIndex((line) => /^\s*(async\s+)?def\s/.test(line));
  return found < 0 ? Infinity : found;
}

/** Above the first change, and not between its red and green lines. */
function headingLine({ hunks }: Change, functionStart: number): number {
  const change = hunks[0]?.start ?? 0;
  const isNearby = functionStart <= change && change - functionStart <= NEARBY_LINES;
  return isNearby ? functionStart : Math.max(change - 1, 0);
}

function lens(line: number, title: string, command = "", ...args: unknown[]): vscode.CodeLens {
  return new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
    title,
    command,
    arguments: args,
  });
}
