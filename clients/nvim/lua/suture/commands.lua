--- `:Suture {name}`.

local M = {}

local STARTERS = {
  repair = "suture.repair",
  explain = "suture.explain",
  ["write-tests"] = "suture.writeTests",
}
local FOLLOWERS = {
  cancel = "suture.cancel",
  preview = "suture.preview",
  apply = "suture.apply",
  reject = "suture.reject",
  next = "suture.next",
  tree = "suture.tree",
  ["review-tests"] = "suture.reviewTests",
  ["add-tests"] = "suture.addTests",
}

function M.names()
  local names = vim.list_extend(vim.tbl_keys(STARTERS), vim.tbl_keys(FOLLOWERS))
  table.insert(names, "hide")
  table.sort(names)
  return names
end

local function refuse(message)
  vim.notify("Suture: " .. message, vim.log.levels.WARN)
end

local function at_cursor(command)
  local server = require("suture.server")
  local buf = vim.api.nvim_get_current_buf()
  local missing = require("suture.options").missing_server()
  if missing then
    return refuse(missing)
  end
  -- After a crash, the new server must learn of every unsaved buffer.
  server.attach_all()
  local client = server.attach(buf)
  if not client then
    return refuse("The server did not start. Run :checkhealth suture")
  end
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local uri, line = vim.uri_from_bufnr(buf), vim.api.nvim_get_current_line()
  server.execute(client, command, function()
    local character = vim.str_utfindex(line, client.offset_encoding, column, false)
    return { uri = uri, position = { line = row - 1, character = character } }
  end)
end

function M.run(name)
  local server, repairs = require("suture.server"), require("suture.repairs")
  local command = STARTERS[name] or FOLLOWERS[name]
  if name == "hide" then
    return require("suture.preview").hide_all()
  elseif not command then
    return refuse(("There is no command %q. See :help :Suture"):format(name))
  elseif server.is_python_file(0) then
    return at_cursor(command)
  elseif STARTERS[name] then
    return refuse("Put the cursor in a function or a test, in a Python file.")
  end
  local repair = repairs.shown_in_panel() or repairs.latest()
  if not repair then
    return refuse("There is no repair yet. Run :Suture repair in a Python function.")
  end
  server.execute(repair.client, command, function()
    return { id = repair.id }
  end)
end

return M
