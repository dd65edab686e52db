--- A patch in red and green, drawn over the buffer. The text itself is never changed here.

local lens = require("suture.lens")
local panels = require("suture.panels")
local repairs = require("suture.repairs")
local style = require("suture.style")

local M = {}

local function holds(buf, text)
  local function bare(source)
    return (source:gsub("^\239\187\191", ""):gsub("\r\n", "\n"):gsub("[\r\n]+$", ""))
  end
  return bare(table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), "\n")) == bare(text)
end

--- The bytes that two lines share at their start and at their end, in whole words.
local function shared_ends(old, new)
  local function words(line)
    return vim.fn.split(line, [[\v\W\zs|\ze\W]])
  end
  local a, b = words(old), words(new)
  local first, head, tail = 1, 0, 0
  while a[first] and a[first] == b[first] do
    head, first = head + #a[first], first + 1
  end
  while #a >= first and #b >= first and a[#a] == b[#b] do
    tail = tail + #table.remove(a)
    table.remove(b)
  end
  return head, tail
end

local function added_line(line, head, tail)
  return {
    { line:sub(1, head), "SutureAdded" },
    { line:sub(head + 1, #line - tail), "SutureAddedText" },
    { line:sub(#line - tail + 1) .. (" "):rep(vim.o.columns), "SutureAdded" },
  }
end

local function draw_hunk(buf, namespace, hunk, caption)
  local function mark(row, column, options)
    vim.api.nvim_buf_set_extmark(buf, namespace, row, column, options)
  end
  local removed = vim.api.nvim_buf_get_lines(buf, hunk.start, hunk["end"], false)
  if #removed > 0 then
    -- Not line_hl_group, which would hide the changed words' stronger colour.
    local red = { end_row = hunk.start + #removed, hl_group = "SutureRemoved", hl_eol = true }
    mark(hunk.start, 0, red)
  end
  local lines = {}
  for index, line in ipairs(hunk.lines) do
    local head, tail = #line, 0
    if #removed == #hunk.lines then
      head, tail = shared_ends(removed[index], line)
      local word = { end_col = #removed[index] - tail, hl_group = "SutureRemovedText" }
      mark(hunk.start + index - 1, head, vim.tbl_extend("error", word, { priority = 4097 }))
    end
    table.insert(lines, added_line(line, head, tail))
  end
  vim.list_extend(lines, caption)
  local row = math.min(hunk["end"], vim.api.nvim_buf_line_count(buf)) - 1
  mark(math.max(row, 0), 0, {
    virt_lines = lines,
    virt_lines_above = row < 0,
    virt_lines_overflow = "scroll",
  })
  if row < 0 then
    style.uncover_top(buf, #lines)
  end
end

local function caption_of(buf, sent, state)
  local notes, commands = { { sent.evidence, "SutureOk" } }, { "apply", "reject", "next" }
  if sent.partial then
    notes = { { "Partial attempt, not a repair: " .. sent.evidence, "SutureWarning" } }
    table.insert(notes, { state and state.message or "", "SutureLens" })
    commands = { "hide", "reject", "tree" }
  elseif sent.stale then
    table.insert(notes, { "Files have changed, so apply will test it again.", "SutureLens" })
  end
  for _, warning in ipairs(sent.partial and {} or sent.warnings) do
    table.insert(notes, { "Warning: " .. warning, "SutureWarning" })
  end
  return style.caption(buf, sent.range.start.line, notes, commands)
end

function M.draw(repair)
  local sent = repair.preview
  local buf = repairs.buffer(sent.uri)
  -- After typing, the marks have moved with the text, and the server is about to send new ones.
  if buf and not holds(buf, sent.oldText) then
    return
  end
  style.erase(repair.namespace)
  for index, hunk in ipairs(buf and sent.hunks or {}) do
    local caption = index == #sent.hunks and caption_of(buf, sent, repair.state) or {}
    draw_hunk(buf, repair.namespace, hunk, caption)
  end
end

--- Brings the change into view, opening its file if need be.
function M.reveal(repair)
  local sent = repair.preview
  local was_here = repairs.buffer(sent.uri) == vim.api.nvim_get_current_buf()
  panels.enter(sent.uri)
  local line = (sent.hunks[1] and sent.hunks[1].start or sent.range.start.line) + 1
  M.draw(repair)
  local last = math.min(line + 1, vim.fn.line("$"))
  local is_folded = vim.fn.foldclosed(line) ~= -1
  if was_here and not is_folded and vim.fn.line("w0") <= line and last <= vim.fn.line("w$") then
    return
  end
  vim.cmd("normal! m'")
  vim.fn.cursor(line, 1)
  vim.cmd("normal! ^zvzz")
end

function M.hide_all()
  for _, repair in ipairs(repairs.all()) do
    repair.preview = nil
    lens.draw(repair)
  end
end

return M
