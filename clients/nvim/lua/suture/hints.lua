--- The values observed at each marked block, at the end of its line.

local style = require("suture.style")

local M = {}

local function namespace_of(client_id)
  return vim.api.nvim_create_namespace("suture.hints." .. client_id)
end

local function label(hint)
  if type(hint.label) == "string" then
    return hint.label
  end
  return vim.iter(hint.label):fold("", function(text, part)
    return text .. part.value
  end)
end

function M.refresh(client, buf)
  if not vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  local namespace, tick = namespace_of(client.id), vim.b[buf].changedtick
  local after_last = { line = vim.api.nvim_buf_line_count(buf), character = 0 }
  client:request("textDocument/inlayHint", {
    textDocument = { uri = vim.uri_from_bufnr(buf) },
    range = { start = { line = 0, character = 0 }, ["end"] = after_last },
  }, function(_, hints)
    if not vim.api.nvim_buf_is_loaded(buf) then
      return
    elseif vim.b[buf].changedtick ~= tick then
      return M.refresh(client, buf)
    end
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    for _, hint in ipairs(hints or {}) do
      vim.api.nvim_buf_set_extmark(buf, namespace, hint.position.line, 0, {
        virt_text = { { " " .. label(hint), "SutureValues" } },
        hl_mode = "combine",
        strict = false,
      })
    end
  end, buf)
end

function M.erase(client_id)
  style.erase(namespace_of(client_id))
end

return M
