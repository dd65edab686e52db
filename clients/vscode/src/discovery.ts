/** Finds the server: the `suture.serverPath` setting, then PATH, then the extension's storage. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { CarriedServer } from "./install";
import { log } from "./log";
import { findOnPath, isExecutable } from "./programs";
import { expandHome, userSetting } from "./settings";
import { withoutLinks } from "./text";

/** Returns the program, or nothing once the user has been told what to do. */
export async function findServer(carried: CarriedServer): Promise<string | undefined> {
  const setting = userSetting("serverPath");
  if (setting) return fromSetting(expandHome(setting));

  const onPath = await findOnPath("suture");
  if (onPath) return found(onPath, "PATH");
  log.info("suture.serverPath is not set, and there is no suture on PATH");

  let stored = await carried.find();
  if (!stored && (await carried.wasInstalled())) {
    // The user agreed to an install before. The extension or their Python has changed since.
    stored = await carried.install();
  } else if (!stored) {
    void offerInstall();
  }
  return stored && found(stored, "the extension's storage");
}

async function fromSetting(setting: string): Promise<string | undefined> {
  const program = path.isAbsolute(setting) ? setting : await findOnPath(setting);
  if (program && (await isExecutable(program))) return found(program, "suture.serverPath");
  const message = `suture.serverPath is ${setting}, which is not a program. Correct it or clear it.`;
  log.error(message);
  void vscode.window.showErrorMessage(withoutLinks(message), "Open Setting").then((choice) => {
    if (choice) void openSetting();
  });
  return undefined;
}

async function offerInstall(): Promise<void> {
  const choice = await vscode.window.showInformationMessage(
    "Suture needs its server. Install it into the extension's own storage? pip will download " +
      "its dependencies, and your projects' environments are left alone.",
    "Install",
    "Use My Own",
  );
  if (choice === "Install") await vscode.commands.executeCommand("suture.installServer");
  else if (choice) await openSetting();
}

function openSetting(): Thenable<unknown> {
  return vscode.commands.executeCommand("workbench.action.openSettings", "suture.serverPath");
}

function found(program: string, source: string): string {
  log.info(`Using ${program}, from ${source}`);
  return program;
}
