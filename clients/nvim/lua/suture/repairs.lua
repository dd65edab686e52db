--- The servers' repairs as last reported. Everything that draws reads them here.

local M = {}

---@class suture.Repair
---@field key string
---@field client vim.lsp.Client
---@field id integer
---@field serial integer Larger for a later repair
---@field namespace integer Holds its lens and its preview
---@field state? table The last `suture/state`
---@field preview? table The `suture/preview` that is open
---@field nodes? table[] The last `suture/tree`
---@field asked_in? { buf: integer, tick: integer } Where the user was when it started

---@type table<string, suture.Repair>
local known = {}
local count = 0

---@return suture.Repair
function M.get(client, id)
  local key = client.id .. ":" .. id
  if not known[key] then
    count = count + 1
    local namespace = vim.api.nvim_create_namespace("")
    known[key] = { key = key, client = client, id = id, serial = count, namespace = namespace }
  end
  return known[key]
end

function M.forget(repair)
  known[repair.key] = nil
end

--- Oldest first.
---@return suture.Repair[]
function M.all()
  local all = vim.tbl_filter(function(repair)
    return repair.state ~= nil
  end, vim.tbl_values(known))
  table.sort(all, function(a, b)
    return a.serial < b.serial
  end)
  return all
end

function M.latest()
  return table.remove(M.all())
end

function M.shown_in_panel()
  return known[vim.b.suture_repair]
end

function M.is_active(state)
  return state ~= nil and (state.status == "queued" or state.status == "running")
end

--- The loaded buffer of a file. Unlike `vim.uri_to_bufnr`, this never adds one.
---@return integer?
function M.buffer(uri)
  local name = vim.uri_to_fname(uri)
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buf)
    return vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) == name
  end)
end

return M
