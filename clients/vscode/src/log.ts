import * as vscode from "vscode";
import { withoutLinks } from "./text";

export const log = vscode.window.createOutputChannel("Suture", { log: true });

export function showError(message: string): void {
  log.error(message);
  void vscode.window.showErrorMessage(withoutLinks(message), "Show Log").then((choice) => {
    if (choice) log.show();
  });
}
