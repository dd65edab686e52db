--- Starts one server for each project, and passes its messages to the parts that draw.

local options = require("suture.options")

local M = {}

-- Commands given while a server is still starting, by client id.
local waiting = {}

--- The repository comes first, so that one server sees every unsaved buffer in it.
local function root_of(buf)
  return vim.fs.root(buf, ".git")
    or vim.fs.root(buf, { "pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg", "setup.py" })
    or vim.fs.dirname(vim.api.nvim_buf_get_name(buf))
end

local function on_init(client)
  -- The plugin draws these itself: Neovim's switches for them turn on every server's at once.
  client.server_capabilities.codeLensProvider = nil
  client.server_capabilities.inlayHintProvider = nil
end

local function on_attach(client, buf)
  local sends = waiting[client.id] or {}
  waiting[client.id] = nil
  for _, send in ipairs(sends) do
    send()
  end
  require("suture.handlers").attached(client, buf)
end

local function on_exit(_, _, client_id)
  waiting[client_id] = nil
  vim.schedule(function()
    require("suture.handlers").exited(client_id)
  end)
end

function M.is_python_file(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  local is_file = vim.bo[buf].buftype == "" and name ~= "" and not name:find("^%a[%w+.-]+://")
  return is_file and vim.bo[buf].filetype == "python"
end

--- Returns the buffer's client, which may still be starting.
---@return vim.lsp.Client?
function M.attach(buf)
  if not M.is_python_file(buf) or options.missing_server() then
    return nil
  end
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.experimental = { suture = true }
  local id = vim.lsp.start({
    name = "suture",
    cmd = options.cmd,
    root_dir = root_of(buf),
    capabilities = capabilities,
    -- The channel that the server trusts with the model and the endpoint.
    init_options = next(options.settings) and options.settings or nil,
    handlers = require("suture.handlers").by_method,
    on_init = on_init,
    on_attach = on_attach,
    on_exit = on_exit,
  }, { bufnr = buf })
  return id and vim.lsp.get_client_by_id(id)
end

function M.enable()
  -- They were started with the previous options.
  for _, client in ipairs(vim.lsp.get_clients({ name = "suture", _uninitialized = true })) do
    client:stop()
  end
  vim.api.nvim_create_autocmd("FileType", {
    group = vim.api.nvim_create_augroup("suture.server", {}),
    pattern = "python",
    callback = function(event)
      M.attach(event.buf)
    end,
  })
  M.attach_all()
end

function M.attach_all()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buf) then
      M.attach(buf)
    end
  end
end

--- `target` is called once the client is ready, since only then is its encoding known.
---@param target fun(): table
function M.execute(client, command, target)
  local function send()
    client:request("workspace/executeCommand", { command = command, arguments = { target() } })
  end
  if client.initialized then
    return send()
  end
  waiting[client.id] = waiting[client.id] or {}
  -- Scheduled, so that every buffer has been opened on the server first.
  table.insert(waiting[client.id], vim.schedule_wrap(send))
end

return M
