/** The "Choose Model" command. Nothing is stored until every question is answered. */

import * as vscode from "vscode";
import { log } from "./log";
import { secretName, userSetting } from "./settings";
import { describeError, oneLine, withoutLinks } from "./text";

interface Preset extends vscode.QuickPickItem {
  baseUrl?: string;
}

const TITLE = "Suture: Choose Model";
const LIST_TIMEOUT_MS = 10_000;
const OPENAI = preset("OpenAI", "https://api.openai.com/v1");
const CUSTOM: Preset = { label: "Custom URL…", description: "Any OpenAI-compatible endpoint" };
const NONE: Preset = { label: "No model", description: "Built-in edits only" };
const PRESETS = [
  OPENAI,
  preset("Ollama", "http://localhost:11434/v1"),
  preset("LM Studio", "http://localhost:1234/v1"),
  preset("llama.cpp", "http://localhost:8080/v1"),
  CUSTOM,
  NONE,
];

export async function chooseModel(secrets: vscode.SecretStorage): Promise<void> {
  const choice = await vscode.window.showQuickPick(PRESETS, {
    title: TITLE,
    placeHolder: "Where should your code and the values seen in tests be sent?",
  });
  if (!choice) return;
  if (choice === NONE) {
    await store(undefined, undefined);
    void vscode.window.showInformationMessage(
      "Suture will use built-in edits only, unless SUTURE_MODEL or its config file names a model.",
    );
    return;
  }
  const baseUrl = choice.baseUrl ?? (await askUrl());
  if (!baseUrl) return;
  const saved = await secrets.get(secretName(baseUrl));
  const key = choice === OPENAI || choice === CUSTOM ? await askKey(saved) : (saved ?? "");
  if (key === undefined) return;
  const model = await askModel(baseUrl, key);
  if (!model) return;

  await (key ? secrets.store(secretName(baseUrl), key) : secrets.delete(secretName(baseUrl)));
  await store(model, baseUrl);
  void vscode.window.showInformationMessage(
    withoutLinks(`Suture will use ${model} at ${baseUrl}.`),
  );
}

function preset(label: string, baseUrl: string): Preset {
  return { label, baseUrl, description: baseUrl };
}

async function store(model: string | undefined, baseUrl: string | undefined): Promise<void> {
  const configuration = vscode.workspace.getConfiguration("suture");
  // The model goes first and comes back last, so it is never paired with the wrong endpoint.
  await configuration.update("model", undefined, vscode.ConfigurationTarget.Global);
  await configuration.update("baseUrl", baseUrl, vscode.ConfigurationTarget.Global);
  await configuration.update("model", model, vscode.ConfigurationTarget.Global);
}

async function askUrl(): Promise<string | undefined> {
  const answer = await ask({
    prompt: "The endpoint's base URL, which usually ends in /v1",
    value: userSetting("baseUrl"),
    validateInput: (text) =>
      /^https?:\/\//.test(text.trim()) && URL.canParse(text)
        ? undefined
        : "Enter a URL that starts with http:// or https://",
  });
  return answer?.replace(/\/+$/, "");
}

function askKey(saved: string | undefined): Promise<string | undefined> {
  return ask({
    prompt:
      "The API key, which is kept in VS Code's secret storage. Leave it empty if the endpoint " +
      "needs none, or to use SUTURE_API_KEY or OPENAI_API_KEY",
    password: true,
    value: saved,
    // Checked here, because fetch would quote a malformed key in its error.
    validateInput: (text) =>
      /^[!-~]*$/.test(text.trim()) ? undefined : "A key has only ASCII characters, and no spaces",
  });
}

async function askModel(baseUrl: string, key: string): Promise<string | undefined> {
  let prompt = "The model's name";
  try {
    const names = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Listing models" },
      () => listModels(baseUrl, key),
    );
    const other = { label: "Another name…", name: undefined, alwaysShow: true };
    const items = names.map((name) => ({ label: oneLine(name), name }));
    const options = { title: TITLE, placeHolder: "Which model?", ignoreFocusOut: true };
    const picked = await vscode.window.showQuickPick([...items, other], options);
    if (picked !== other) return picked?.name;
  } catch (error) {
    log.warn(`Listing the models at ${baseUrl} failed: ${describeError(error)}`);
    prompt = `No models were listed at ${baseUrl}: ${describeError(error)}. Type the model's name`;
  }
  return ask({ prompt: withoutLinks(prompt) });
}

async function listModels(baseUrl: string, key: string): Promise<string[]> {
  const response = await fetch(`${baseUrl}/models`, {
    headers: key ? { authorization: `Bearer ${key}` } : {},
    signal: AbortSignal.timeout(LIST_TIMEOUT_MS),
  }).catch(() => {
    throw new Error("nothing answered there");
  });
  if (response.status === 401) throw new Error(key ? "it refused the key" : "it needs a key");
  if (!response.ok) throw new Error(`it answered with status ${response.status}`);
  const body = (await response.json().catch(() => null)) as { data?: unknown } | null;
  const entries = Array.isArray(body?.data) ? (body.data as ({ id?: unknown } | null)[]) : [];
  const names = entries.map((entry) => entry?.id).filter((id) => typeof id === "string");
  if (names.length === 0) throw new Error("its answer named none");
  return names.sort();
}

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  const answer = await vscode.window.showInputBox({
    title: TITLE,
    ignoreFocusOut: true,
    ...options,
  });
  return answer?.trim();
}
