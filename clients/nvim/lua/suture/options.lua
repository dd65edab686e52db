--- What `setup` was given.

local DEFAULT_CMD = { "suture", "serve" }

local M = { cmd = DEFAULT_CMD, settings = {} }

local function is_command(cmd)
  return vim.islist(cmd)
    and #cmd > 0
    and vim.iter(cmd):all(function(word)
      return type(word) == "string"
    end)
end

--- Returns what is wrong with the options, and then keeps none of them.
---@return string?
function M.set(options)
  if type(options) ~= "table" then
    return "setup takes a table."
  end
  for key in pairs(options) do
    if key ~= "cmd" and key ~= "settings" then
      return ("setup takes only cmd and settings. Does %s belong inside settings?"):format(key)
    end
  end
  local cmd, settings = options.cmd or DEFAULT_CMD, options.settings or {}
  if not is_command(cmd) then
    return 'cmd must be a list, such as { "suture", "serve" }.'
  end
  if type(settings) ~= "table" or settings[1] ~= nil then
    return "settings must be a table, such as { timeout = 60 }."
  end
  M.cmd = vim.deepcopy(cmd)
  if vim.startswith(cmd[1], "~") then
    M.cmd[1] = vim.fs.normalize(cmd[1])
  end
  M.settings = settings.suture or settings
end

--- Why the server can't be started, and what to do about it.
---@return string?
function M.missing_server()
  if vim.fn.executable(M.cmd[1]) == 0 then
    local advice = "Install the server or set cmd; see :help suture-install"
    return ("%s is not a program. %s"):format(M.cmd[1], advice)
  end
end

return M
