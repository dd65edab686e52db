/** The server's messages as notifications, each with the buttons that follow from it. */

import * as vscode from "vscode";
import { MessageType, type ShowMessageParams } from "vscode-languageclient";
import type { State } from "./protocol";
import { userSetting } from "./settings";
import { withoutLinks } from "./text";

export function isOutcome(message: string, state: State): boolean {
  return state.hasPatch
    ? message.startsWith(`Suture: A repair for ${state.function} `)
    : message === `Suture: ${state.message}`;
}

/** `state` is the repair whose outcome the message gives, if it gives one. */
export async function showMessage(
  { type, message }: ShowMessageParams,
  state?: State,
): Promise<void> {
  let show = vscode.window.showInformationMessage;
  if (type === MessageType.Error) show = vscode.window.showErrorMessage;
  if (type === MessageType.Warning) show = vscode.window.showWarningMessage;
  const choice = await show(withoutLinks(message), ...(state ? buttons(state) : []));
  if (choice) await vscode.commands.executeCommand(choice.command, { id: state?.id });
}

function buttons({ status, hasPatch, hasPartial }: State): { title: string; command: string }[] {
  const offered = [];
  if (hasPatch) offered.push({ title: "Preview", command: "suture.preview" });
  if (hasPartial) offered.push({ title: "Show Partial Attempt", command: "suture.preview" });
  if (status === "not-repaired" && !userSetting("model")) {
    offered.push({ title: "Choose Model", command: "suture.chooseModel" });
  }
  if (status === "error") offered.push({ title: "Show Log", command: "suture.showLog" });
  return offered;
}
