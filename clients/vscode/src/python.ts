/** The interpreter that the user picked in the Python extension, when that is installed. */

import * as vscode from "vscode";
import { log } from "./log";
import { describeError } from "./text";

interface PythonApi {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(path: {
      path: string;
    }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  };
}

export async function editorPython(resource?: vscode.Uri): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonApi>("ms-python.python");
  if (!extension) return undefined;
  try {
    const { environments } = await extension.activate();
    const active = environments.getActiveEnvironmentPath(resource);
    // The bare word is its placeholder for "nothing chosen", and must not beat a nearby .venv.
    if (active.path === "python") return undefined;
    return (await environments.resolveEnvironment(active))?.executable.uri?.fsPath;
  } catch (error) {
    log.warn(`The Python extension gave no interpreter: ${describeError(error)}`);
    return undefined;
  }
}
