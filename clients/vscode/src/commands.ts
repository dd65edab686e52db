/** The repair commands, from lenses, code actions, buttons and the palette alike. */

import * as vscode from "vscode";
import { nodePage } from "./pages";
import type { PreviewTab } from "./preview";
import { isActive, nodeDiff, type Target, type TreeNode } from "./protocol";
import type { Repairs } from "./repairs";
import type { Server } from "./server";
import { warnOfIgnoredSettings } from "./settings";

const STARTERS = ["repair", "explain", "writeTests"];
const DECISIONS = ["apply", "reject", "next", "addTests"];
const OTHERS = ["cancel", "preview", "tree", "reviewTests"];

export class Commands {
  private askedIn: { document: vscode.TextDocument; version: number } | undefined;

  constructor(
    private readonly server: Server,
    private readonly repairs: Repairs,
    private readonly tab: PreviewTab,
  ) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      ...[...STARTERS, ...DECISIONS, ...OTHERS].map((name) =>
        vscode.commands.registerCommand(`suture.${name}`, (given?: unknown) =>
          this.run(name, given),
        ),
      ),
      vscode.commands.registerCommand("suture.showNode", (id: number, node: TreeNode) =>
        this.showNode(id, node),
      ),
    );
  }

  /** Whether the user is still where they asked for a patch, and has not typed since. */
  isUserWaiting(): boolean {
    if (!this.askedIn) return false;
    const { document, version } = this.askedIn;
    return vscode.window.activeTextEditor?.document === document && document.version === version;
  }

  stopWaiting(): void {
    this.askedIn = undefined;
  }

  private async run(name: string, given: unknown): Promise<void> {
    const target = isTarget(given) ? given : this.implicitTarget(name);
    if (!target) {
      if (name === "tree") await vscode.commands.executeCommand("suture.repairTree.focus");
      else void vscode.window.showInformationMessage(noTargetMessage(name));
      return;
    }
    if (STARTERS.includes(name)) void warnOfIgnoredSettings();
    if (DECISIONS.includes(name)) await this.leavePreview();
    const document = vscode.window.activeTextEditor?.document;
    if (document && (STARTERS.includes(name) || name === "next")) {
      this.askedIn = { document, version: document.version };
    }
    await this.server.execute(`suture.${name}`, target);
  }

  private implicitTarget(name: string): Target | undefined {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.languageId === "python" && editor.document.uri.scheme === "file") {
      const { line, character } = editor.selection.active;
      return { uri: editor.document.uri.toString(), position: { line, character } };
    }
    if (STARTERS.includes(name)) return undefined;
    const running = name === "cancel" ? this.repairs.all().find(isActive) : undefined;
    const id = running?.id ?? this.tab.active?.repair ?? this.repairs.all().at(-1)?.id;
    return id === undefined ? undefined : { id };
  }

  /** Returns to the real file, so that the edit is seen and the next undo takes it back. */
  private async leavePreview(): Promise<void> {
    const page = this.tab.active;
    if (!page) return;
    if (page.kind !== "tests") {
      const beside = vscode.window.visibleTextEditors.find(
        ({ document }) => document.uri.toString() === page.file.toString(),
      );
      const options = { viewColumn: beside?.viewColumn };
      const editor = await vscode.window.showTextDocument(page.file, options);
      const change = new vscode.Range(page.line, 0, page.line, 0);
      editor.revealRange(change, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
    await this.tab.close();
  }

  private async showNode(id: number, node: TreeNode): Promise<void> {
    if (node.offered && this.repairs.get(id)?.hasPatch) {
      await this.server.execute("suture.preview", { id });
      return;
    }
    const client = await this.server.connection();
    const change = await client?.sendRequest(nodeDiff, { id, node: node.id });
    if (change) await this.tab.show(nodePage(change, id, node), { preserveFocus: true });
    else void vscode.window.showInformationMessage("That repair is over. Start a new one.");
  }
}

/** Title bar buttons pass the editor's own address, which is not a target. */
function isTarget(value: unknown): value is Target {
  return typeof value === "object" && value !== null && ("id" in value || "position" in value);
}

function noTargetMessage(name: string): string {
  return STARTERS.includes(name)
    ? "Put the cursor in a function or a test, in a Python file that has been saved at least once."
    : 'There is no repair yet. Choose "Repair this function" in a Python file.';
}
