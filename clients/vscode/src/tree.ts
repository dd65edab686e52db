/** The live view of the repair tree. */

import * as vscode from "vscode";
import { isActive, type Tree, type TreeNode } from "./protocol";
import type { Repairs } from "./repairs";
import { oneLine } from "./text";

/** A candidate, or one thing that the model said about it. */
interface Row {
  repair: number;
  node: TreeNode;
  opinion?: Opinion;
}

interface Opinion {
  index: number;
  label: string;
  text: string;
}

export class RepairTree implements vscode.TreeDataProvider<Row> {
  private tree: Tree | undefined;
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("suture.repairTree", {
    treeDataProvider: this,
    showCollapseAll: true,
  });

  constructor(private readonly repairs: Repairs) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      this.view,
      this.repairs.onDidChange(() => this.describe()),
    );
  }

  update(tree: Tree | undefined): void {
    this.tree = tree;
    this.changed.fire(undefined);
    this.describe();
    if (tree?.reason === "requested")
      void vscode.commands.executeCommand("suture.repairTree.focus");
  }

  getChildren(row?: Row): Row[] {
    if (!this.tree || row?.opinion) return [];
    const { id: repair, nodes } = this.tree;
    const children = nodes.filter((node) => node.parent === (row?.node.id ?? null));
    return [
      ...(row ? opinions(row.node).map((opinion) => ({ ...row, opinion })) : []),
      ...children.map((node) => ({ repair, node })),
    ];
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { repair, node, opinion } = row;
    const item = opinion ? opinionItem(opinion) : nodeItem(node);
    const hasChildren = this.getChildren(row).length > 0;
    // VS Code remembers by id whether a row is expanded, and a leaf is not.
    item.id = [repair, node.id, opinion?.index, hasChildren].join("/");
    if (hasChildren) item.collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
    if (node.parent !== null) {
      item.command = { title: "Show Diff", command: "suture.showNode", arguments: [repair, node] };
    }
    return item;
  }

  private describe(): void {
    const state = this.tree && this.repairs.get(this.tree.id);
    const status = state && (isActive(state) ? state.summary : state.message || state.summary);
    const name = this.tree?.function;
    this.view.message = name && (status ? `${name}: ${status}` : name);
  }
}

function nodeItem(node: TreeNode): vscode.TreeItem {
  const isRoot = node.parent === null;
  const item = new vscode.TreeItem(isRoot ? "Your code" : `${node.id}. ${oneLine(node.origin)}`);
  const facts = [`${node.passed}/${node.total} pass`, `refined ${node.refined}×`];
  if (node.offered) facts.push("offered");
  if (node.summary) facts.push(oneLine(node.summary));
  item.description = facts.join(" · ");
  item.tooltip = node.summary || undefined;
  item.iconPath = icon(node);
  return item;
}

function icon({ offered, passed, total }: TreeNode): vscode.ThemeIcon {
  if (passed < total) {
    return new vscode.ThemeIcon("error", new vscode.ThemeColor("testing.iconFailed"));
  }
  const green = new vscode.ThemeColor("testing.iconPassed");
  return new vscode.ThemeIcon(offered ? "pass-filled" : "pass", green);
}

function opinionItem({ label, text }: Opinion): vscode.TreeItem {
  const item = new vscode.TreeItem(label);
  item.description = oneLine(text);
  item.tooltip = text;
  item.iconPath = new vscode.ThemeIcon("comment");
  return item;
}

function opinions({ verdicts, reflection, critique }: TreeNode): Opinion[] {
  return [
    ...verdicts.map((text) => ({ label: "Model's verdict", text })),
    { label: "Model's reflection", text: reflection },
    { label: "Model's critique", text: critique },
  ]
    .map((opinion, index) => ({ ...opinion, index }))
    .filter(({ text }) => text);
}
