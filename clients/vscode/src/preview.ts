/**
 * The preview tab, which shows one page at a time. Its documents are read-only and have a language
 * of their own, whose defaults in the manifest make the diff inline and give it lenses.
 */

import * as vscode from "vscode";
import type { Page } from "./pages";
import { type Repairs, setContext } from "./repairs";

const SCHEME = "suture-preview";
const LANGUAGE = "suture-preview";

export class PreviewTab implements vscode.TextDocumentContentProvider, vscode.CodeLensProvider {
  private page: Page | undefined;
  // Each page has new addresses, so that VS Code never shows one that it cached.
  private serial = 0;
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  readonly onDidChange = this.textChanged.event;
  readonly onDidChangeCodeLenses = this.lensesChanged.event;

  constructor(private readonly repairs: Repairs) {}

  register(): vscode.Disposable {
    // A tab restored from an earlier window has no repair behind it.
    void this.close();
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.languages.registerCodeLensProvider({ scheme: SCHEME }, this),
      this.repairs.onDidChange(() => {
        if (this.page && !this.isCurrent(this.page)) void this.close();
      }),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        const showsPage = (tab: vscode.Tab) => shownUri(tab)?.query === this.query("new");
        // A tab that is moved to another group is reported as closed.
        if (closed.some(showsPage) && !allTabs().some(showsPage)) void this.close();
      }),
      vscode.commands.registerCommand("suture.closePreview", () => this.close()),
      vscode.commands.registerCommand("suture.showWarnings", (warnings: string[]) =>
        vscode.window.showWarningMessage("Before you accept this repair", {
          modal: true,
          detail: warnings.join("\n\n"),
        }),
      ),
    );
  }

  /** The page, if its tab is the one that the user is looking at. */
  get active(): Page | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && shownUri(tab) ? this.page : undefined;
  }

  shows(repair: number): boolean {
    return this.page?.repair === repair;
  }

  async show(page: Page, { preserveFocus = false } = {}): Promise<void> {
    const serial = ++this.serial;
    this.page = page;
    setContext("previewingPatch", page.kind === "patch");
    const [before, after] = [this.address(page, "old"), this.address(page, "new")];
    for (const uri of [before, after]) {
      const document = await vscode.workspace.openTextDocument(uri);
      await vscode.languages.setTextDocumentLanguage(document, LANGUAGE);
    }
    if (serial !== this.serial) return;
    const selection = new vscode.Range(page.line, 0, page.line, 0);
    // As a "preview" editor it would take the place of the user's own file, if that is one too.
    const options = { preview: false, preserveFocus, selection };
    await (page.oldText === undefined
      ? vscode.commands.executeCommand("vscode.open", after, options, page.title)
      : vscode.commands.executeCommand("vscode.diff", before, after, page.title, options));
    await this.closeOutdatedTabs();
  }

  /** Redraws the page if it is the one shown, and opens nothing. */
  refresh(page: Page): void {
    if (this.page?.repair !== page.repair || this.page.kind !== page.kind) return;
    this.page = page;
    this.textChanged.fire(this.address(page, "old"));
    this.textChanged.fire(this.address(page, "new"));
    this.lensesChanged.fire();
  }

  async close(): Promise<void> {
    this.serial++;
    this.page = undefined;
    setContext("previewingPatch", false);
    await this.closeOutdatedTabs();
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    if (uri.query === this.query("old")) return this.page?.oldText ?? "";
    return uri.query === this.query("new") ? (this.page?.newText ?? "") : "";
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    return uri.query === this.query("new") ? (this.page?.lenses ?? []) : [];
  }

  private isCurrent({ kind, repair }: Page): boolean {
    const state = this.repairs.get(repair);
    if (!state) return false;
    return { patch: state.hasPatch, partial: state.hasPartial, tests: state.hasTests, node: true }[
      kind
    ];
  }

  private async closeOutdatedTabs(): Promise<void> {
    const { tabGroups } = vscode.window;
    const outdated = allTabs().filter((tab) => {
      const uri = shownUri(tab);
      return uri && uri.query !== this.query("new");
    });
    // A tab can go while we ask, which is no failure.
    if (outdated.length > 0) await tabGroups.close(outdated, true).then(undefined, () => false);
  }

  private address(page: Page, side: "old" | "new"): vscode.Uri {
    return page.file.with({ scheme: SCHEME, query: this.query(side) });
  }

  private query(side: "old" | "new"): string {
    return `${side}-${this.serial}`;
  }
}

function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

function shownUri({ input }: vscode.Tab): vscode.Uri | undefined {
  let uri: vscode.Uri | undefined;
  if (input instanceof vscode.TabInputTextDiff) uri = input.modified;
  else if (input instanceof vscode.TabInputText) uri = input.uri;
  return uri?.scheme === SCHEME ? uri : undefined;
}
