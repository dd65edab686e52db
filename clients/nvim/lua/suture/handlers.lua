--- What each of the server's messages does. docs/protocol.md describes them.

local hints = require("suture.hints")
local lens = require("suture.lens")
local panels = require("suture.panels")
local preview = require("suture.preview")
local repairs = require("suture.repairs")
local style = require("suture.style")
local tree = require("suture.tree")

local M = { by_method = {} }

local function draw(repair)
  if repair.preview then
    preview.draw(repair)
  else
    lens.draw(repair)
  end
end

local function close(repair)
  style.erase(repair.namespace)
  panels.close_of(repair, "diff")
  panels.close_of(repair, "tests")
  repairs.forget(repair)
end

local function here()
  return { buf = vim.api.nvim_get_current_buf(), tick = vim.b.changedtick }
end

--- Whether the user is still where they asked, and has not typed since.
local function is_waiting(repair)
  return vim.deep_equal(repair.asked_in, here()) and vim.api.nvim_get_mode().mode == "n"
end

local function on(method, handle)
  M.by_method[method] = function(_, sent, context)
    local client = vim.lsp.get_client_by_id(context.client_id)
    if client then
      handle(repairs.get(client, sent.id), sent)
    end
  end
end

on("suture/state", function(repair, state)
  if repairs.is_active(state) and not repairs.is_active(repair.state) then
    repair.asked_in = here()
  end
  repair.state = state
  if not (state.hasPatch or state.hasPartial) then
    repair.preview = nil
  end
  if not state.hasTests then
    panels.close_of(repair, "tests")
  end
  tree.refresh(repair)
  if state.closed then
    close(repair)
  else
    draw(repair)
  end
end)

on("suture/preview", function(repair, sent)
  if sent.reason == "moved" and not repair.preview then
    return
  end
  repair.preview = sent
  if sent.reason == "requested" or (sent.reason == "ready" and is_waiting(repair)) then
    preview.reveal(repair)
  end
  draw(repair)
end)

on("suture/tree", function(repair, sent)
  repair.nodes = sent.nodes
  if sent.reason == "requested" then
    tree.open(repair)
  else
    tree.refresh(repair)
  end
end)

on("suture/tests", function(repair, sent)
  if sent.reason == "requested" or is_waiting(repair) then
    panels.show_tests(repair, sent)
  end
end)

local function is_outcome(message, state)
  if state.hasPatch then
    return vim.startswith(message, "Suture: A repair for " .. state["function"] .. " ")
  end
  return message == "Suture: " .. state.message
end

M.by_method["window/showMessage"] = function(_, sent)
  -- A long message stops typing until Enter is pressed, so an outcome in view is not repeated.
  for _, repair in ipairs(repairs.all()) do
    if is_outcome(sent.message, repair.state) and lens.is_in_view(repair) then
      return
    end
  end
  local level = ({ vim.log.levels.ERROR, vim.log.levels.WARN })[sent.type] or vim.log.levels.INFO
  local function show()
    vim.notify(sent.message, level)
  end
  if vim.api.nvim_get_mode().mode:find("^[iR]") then
    vim.api.nvim_create_autocmd("InsertLeave", { once = true, callback = vim.schedule_wrap(show) })
  else
    show()
  end
end

M.by_method["workspace/inlayHint/refresh"] = function(_, _, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  for buf in pairs(client and client.attached_buffers or {}) do
    hints.refresh(client, buf)
  end
  return vim.NIL
end

M.by_method["workspace/codeLens/refresh"] = function()
  return vim.NIL
end

M.by_method["workspace/applyEdit"] = function(_, sent, context)
  -- Setting 'undolevels' ends an undo step, so the edit never shares one with what is being typed.
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  vim.go.undolevels = vim.go.undolevels
  vim.lsp.util.apply_workspace_edit(sent.edit, client.offset_encoding)
  vim.go.undolevels = vim.go.undolevels
  -- A change to a hidden buffer would be neither seen nor saved.
  for _, change in ipairs(sent.edit.documentChanges or {}) do
    if change.textDocument and vim.api.nvim_get_mode().mode == "n" then
      panels.enter(change.textDocument.uri)
    end
  end
  return { applied = true }
end

function M.attached(client, buf)
  for _, repair in ipairs(repairs.all()) do
    if repair.client == client and repairs.buffer(repair.state.uri) == buf then
      draw(repair)
      hints.refresh(client, buf)
    end
  end
end

function M.exited(client_id)
  hints.erase(client_id)
  for _, repair in ipairs(repairs.all()) do
    if repair.client.id == client_id then
      close(repair)
    end
  end
end

-- Virtual lines don't wrap, so they are broken to fit the window.
vim.api.nvim_create_autocmd({ "WinResized", "BufWinEnter" }, {
  group = vim.api.nvim_create_augroup("suture.handlers", {}),
  callback = function()
    vim.iter(repairs.all()):each(draw)
  end,
})

return M
