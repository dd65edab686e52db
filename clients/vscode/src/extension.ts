/** Wires the parts together. The server decides everything; the extension starts it and draws. */

import * as vscode from "vscode";
import { type LanguageClient, ShowMessageNotification } from "vscode-languageclient/node";
import { Commands } from "./commands";
import { CarriedServer } from "./install";
import { log } from "./log";
import { isOutcome, showMessage } from "./messages";
import { chooseModel } from "./model";
import { type Page, patchPage, testsPage } from "./pages";
import { PreviewTab } from "./preview";
import { previewSent, stateChanged, testsSent, treeSent } from "./protocol";
import { Repairs } from "./repairs";
import { Server } from "./server";
import { warnOfIgnoredSettings } from "./settings";
import { createStatusItem } from "./status";
import { RepairTree } from "./tree";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const repairs = new Repairs();
  const tab = new PreviewTab(repairs);
  const tree = new RepairTree(repairs);
  const server = new Server(new CarriedServer(context), context.secrets, listen);
  const commands = new Commands(server, repairs, tab);

  function listen(client: LanguageClient): void {
    client.onNotification(stateChanged, (state) => repairs.update(state));
    client.onNotification(treeSent, (sent) => tree.update(sent));
    client.onNotification(previewSent, (sent) => offer(patchPage(sent), sent.reason));
    client.onNotification(testsSent, (sent) => offer(testsPage(sent), sent.reason));
    client.onNotification(ShowMessageNotification.type, (sent) => {
      const state = repairs.all().findLast((state) => isOutcome(sent.message, state));
      // The preview says the same, and more.
      if (state?.hasPatch && tab.shows(state.id)) return;
      void showMessage(sent, state);
    });
  }

  function offer(page: Page, reason: "ready" | "requested" | "moved"): void {
    const isWanted = vscode.workspace.getConfiguration("suture").get<boolean>("autoPreview");
    if (reason === "requested" || (reason === "ready" && isWanted && commands.isUserWaiting())) {
      commands.stopWaiting();
      void tab.show(page);
    } else {
      tab.refresh(page);
    }
  }

  context.subscriptions.push(
    log,
    tab.register(),
    tree.register(),
    commands.register(),
    createStatusItem(server, repairs),
    vscode.commands.registerCommand("suture.chooseModel", () => chooseModel(context.secrets)),
    vscode.commands.registerCommand("suture.installServer", () => server.install()),
    vscode.commands.registerCommand("suture.restart", () => server.restart()),
    vscode.commands.registerCommand("suture.showLog", () => log.show()),
    server.onDidChangeHealth((health) => {
      if (health === "ready") return;
      repairs.clear();
      tree.update(undefined);
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("suture.serverPath")) void server.restart();
    }),
    vscode.workspace.onDidSaveTextDocument(({ uri }) => {
      if (/\/\.vscode\/settings\.json$|\.code-workspace$/.test(uri.path))
        void warnOfIgnoredSettings();
    }),
  );
  running = server;
  void server.restart();
  void warnOfIgnoredSettings();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
