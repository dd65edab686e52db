import * as vscode from "vscode";
import { withoutLinks } from "./text";

export const log = vscode.window.createOutputChannel("Suture", { log: true });

/** `buttons` maps titles to commands. */
export function showError(message: string, buttons: Record<string, string> = {}): void {
  log.error(message);
  const commands: Record<string, string> = { ...buttons, "Show Log": "suture.showLog" };
  const shown = vscode.window.showErrorMessage(withoutLinks(message), ...Object.keys(commands));
  void shown.then((choice) => {
    const command = choice && commands[choice];
    if (command) void vscode.commands.executeCommand(command);
  });
}
