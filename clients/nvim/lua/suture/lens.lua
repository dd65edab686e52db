--- The lines above a function that say how its repair is going, and what can be done next.

local repairs = require("suture.repairs")
local style = require("suture.style")

local M = {}

local COLOURS = {
  repaired = "SutureOk",
  passing = "SutureOk",
  ["not-repaired"] = "SutureWarning",
  failing = "SutureWarning",
  flaky = "SutureWarning",
  untested = "SutureWarning",
  error = "SutureError",
}

function M.colour(state)
  return COLOURS[state.status] or "SutureLens"
end

local function commands(repair)
  local state = repair.state
  local names = { "reject" }
  if repairs.is_active(state) then
    names = { "cancel" }
  elseif state.hasPatch then
    names = { "preview", "apply", "reject", "next" }
  elseif state.hasPartial then
    names = { "preview", "reject" }
  elseif state.status == "failing" then
    names = { "repair", "reject" }
  end
  if state.hasTests then
    table.insert(names, "review-tests")
  end
  if repair.nodes and #repair.nodes > 0 then
    table.insert(names, "tree")
  end
  return names
end

function M.draw(repair)
  local state = repair.state
  style.erase(repair.namespace)
  local buf = repairs.buffer(state.uri)
  if not buf then
    return
  end
  local row = math.min(state.range.start.line, vim.api.nvim_buf_line_count(buf) - 1)
  local notes = { { state.summary, M.colour(state) } }
  if state.status == "error" then
    notes[1][1] = state.message -- the summary is only its start
  elseif not state.hasPatch then
    table.insert(notes, { state.message, "SutureLens" })
  end
  local lines = style.caption(buf, row, notes, commands(repair))
  local mark = { virt_lines = lines, virt_lines_above = true }
  vim.api.nvim_buf_set_extmark(buf, repair.namespace, row, 0, mark)
  if row == 0 then
    style.uncover_top(buf, #lines)
  end
end

--- Whether the user can see the lens, or the preview that stands in for it.
function M.is_in_view(repair)
  local buf = repairs.buffer(repair.state.uri)
  local win = buf and vim.fn.bufwinid(buf) or -1
  if win == -1 then
    return false
  end
  local hunk = repair.preview and repair.preview.hunks[1]
  local line = (hunk and hunk.start or repair.state.range.start.line) + 1
  local top = vim.fn.line("w0", win)
  return (top == 1 or top < line) and line <= vim.fn.line("w$", win)
end

return M
